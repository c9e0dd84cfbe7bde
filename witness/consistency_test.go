package witness_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/torchwood"
	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/tiles"
)

// A testLog makes heads and proofs with another library's tree.
type testLog struct {
	text string
	tree *testonly.Tree
}

func newTestLog(text string) testLog {
	l := testLog{text, testonly.New(rfc6962.DefaultHasher)}
	for line := range strings.Lines(text) {
		l.tree.AppendData([]byte(strings.TrimSuffix(line, "\n")))
	}
	return l
}

func (l testLog) claim(size uint64) anchor.Claim {
	p := must(anchor.BuiltIn(anchor.LogLines))
	p.LeafCount = size
	return anchor.Claim{Source: "app", Series: "log", Root: digest.Digest(l.tree.HashAt(size)), Passport: p}
}

func (l testLog) proof(from, to uint64) nostr.Tag {
	proof := anchor.Consistency{LeafCount: from, Root: digest.Digest(l.tree.HashAt(from))}
	for _, hash := range must(l.tree.ConsistencyProof(from, to)) {
		proof.Path = append(proof.Path, digest.Digest(hash))
	}
	return proof.Tag()
}

func (l testLog) head(size uint64, from ...uint64) *nostr.Event {
	var tags []nostr.Tag
	for _, earlier := range from {
		tags = append(tags, l.proof(earlier, size))
	}
	return withTags(l.claim(size), tags...)
}

func withTags(c anchor.Claim, tags ...nostr.Tag) *nostr.Event {
	ev := sign(c)
	ev.Tags = append(ev.Tags, tags...)
	return must(ev, signer.Sign(ev))
}

// tiles writes the log's one partial tile.
func (l testLog) tiles(t *testing.T) *tiles.Log {
	t.Helper()
	var hashes []byte
	for i := range l.tree.Size() {
		hashes = append(hashes, l.tree.LeafHash(i)...)
	}
	dir := t.TempDir()
	name := filepath.Join(dir, torchwood.TilePath(tlog.Tile{H: torchwood.TileHeight, W: int(l.tree.Size())}))
	must(0, os.MkdirAll(filepath.Dir(name), 0o700))
	must(0, os.WriteFile(name, hashes, 0o600))
	return must(tiles.Open(dir))
}

var (
	trueLog = newTestLog(logOf(9))
	// forkedLog has the same first five lines.
	forkedLog = newTestLog(strings.Replace(logOf(9), "entry 6", "other", 1))
)

func ofSeries(t *testing.T, heads ...*nostr.Event) witness.Query {
	t.Helper()
	q := byRoot(honest(t, heads...))
	q.Target = witness.SeriesTarget("log")
	return q
}

func TestConsistencyFromRelaysAlone(t *testing.T) {
	type heads = []*nostr.Event
	l, fork := trueLog, forkedLog
	replacement := fork.claim(8)
	replacement.Supersedes = new(must(l.claim(8).ID()))
	for name, c := range map[string]struct {
		heads           heads
		status, outcome witness.Status
		detail          string
	}{
		"a chain":          {heads{l.head(5), l.head(8, 5), l.head(9, 8)}, witness.Pass, witness.Pass, "All 3 heads"},
		"a mended gap":     {heads{l.head(5), l.head(8), l.head(9, 5, 8)}, witness.Pass, witness.Pass, "All 3 heads"},
		"an absent head":   {heads{l.head(8, 5), l.head(9, 8)}, witness.Pass, witness.Pass, "at 5 steps, which these relays do not have"},
		"no proof":         {heads{l.head(5), fork.head(8), l.head(9)}, witness.Unchecked, witness.Pass, "No head has"},
		"two from one":     {heads{l.head(5), fork.head(8, 5), l.head(9, 5)}, witness.Unknown, witness.Unknown, "extends the one at 8 steps"},
		"an unsigned link": {heads{l.head(3), l.head(9, 5)}, witness.Unknown, witness.Unknown, "extends the one at 3 steps"},
		"a false proof":    {heads{l.head(8), withTags(fork.claim(9), l.proof(8, 9))}, witness.Fail, witness.Fail, "does not hold"},
		"a malformed tag":  {heads{withTags(l.claim(9), nostr.Tag{"consistency", "eight"})}, witness.Fail, witness.Fail, "not a consistency proof"},
		"another start":    {heads{l.head(8), fork.head(9, 8)}, witness.Fail, witness.Fail, "cannot be one log: at 8 steps"},
		"two other starts": {heads{l.head(8, 7), fork.head(9, 7)}, witness.Fail, witness.Fail, "cannot be one log: at 7 steps"},
		"a successor":      {heads{l.head(8), sign(replacement)}, witness.Fail, witness.Fail, "cannot be one log: at 8 steps"},
	} {
		t.Run(name, func(t *testing.T) {
			r := check(t, ofSeries(t, c.heads...))
			says(t, r, witness.Consistency, c.status, c.detail)
			if r.Meets() != c.outcome || unproven(r, "fits one log") == (c.status == witness.Pass) {
				t.Errorf("the outcome is %s, and not established is %q", r.Meets(), r.NotEstablished)
			}
			offline := fromFile(bundleFile(r, false))
			offline.Target = offline.Target.WithSeries("log")
			again := check(t, offline).Findings[witness.Consistency]
			if again.Status == witness.Pass || (again.Status == witness.Fail) != (c.status == witness.Fail) {
				t.Errorf("from the bundle: %v", again)
			}
		})
	}
}

func TestAReplacedHeadWithNothingToGoByFailsNothing(t *testing.T) {
	replaced := head("a mistake\n", 1)
	c := must(anchor.ReadEvent(head(logOf(1), 1)))
	c.Supersedes = new(anchor.IDOf(replaced))
	q := ofSeries(t, replaced, sign(c))
	r := check(t, q)
	says(t, r, witness.Consistency, witness.Unchecked, "cannot be one log")
	if r.Meets() != witness.Pass {
		t.Errorf("the outcome is %s", r.Meets())
	}
	q.Manifest = read(logOf(1))
	says(t, check(t, q), witness.Consistency, witness.Fail, "cannot be one log")
}

func TestOneHeadIsHeldToItsOwnProofs(t *testing.T) {
	q := ofSeries(t)
	q.Target = witness.EventTarget(trueLog.head(9, 8))
	says(t, check(t, q), witness.Consistency, witness.Unknown, "did not ask about the series")
	q.Target = witness.EventTarget(withTags(forkedLog.claim(9), trueLog.proof(8, 9)))
	says(t, check(t, q), witness.Consistency, witness.Fail, "does not hold")
}

func TestConsistencyFromALog(t *testing.T) {
	q := ofSeries(t, trueLog.head(5), forkedLog.head(8), trueLog.head(9))
	q.Manifest = read(trueLog.text)
	says(t, check(t, q), witness.Consistency, witness.Fail, "and not the one at 8")

	// A log that was edited shows nothing against the heads.
	q = ofSeries(t, trueLog.head(5), trueLog.head(9))
	q.Manifest = read(forkedLog.text)
	says(t, check(t, q), witness.Consistency, witness.Unknown, "extends the one at 5 steps")
	q.Manifest = read(trueLog.text)
	says(t, check(t, q), witness.Consistency, witness.Pass, "All 2 heads")
}

func TestConsistencyFromTiles(t *testing.T) {
	q := ofSeries(t, trueLog.head(5), trueLog.head(8), trueLog.head(9))
	q.Tiles = trueLog.tiles(t)
	says(t, check(t, q), witness.Consistency, witness.Pass, "All 3 heads")

	for _, q.Tiles = range []*tiles.Log{forkedLog.tiles(t), must(tiles.Open(t.TempDir()))} {
		r := check(t, q)
		says(t, r, witness.Consistency, witness.Unknown, "The tiles gave no proof")
		if r.Meets() != witness.Unknown {
			t.Errorf("the outcome is %s", r.Meets())
		}
	}

	q = ofSeries(t, trueLog.head(5), forkedLog.head(8), trueLog.head(9))
	q.Tiles = trueLog.tiles(t)
	r := check(t, q)
	says(t, r, witness.Consistency, witness.Fail, "cannot be one log: at 8 steps")
	file := bundleFile(r, false)
	says(t, check(t, fromFile(file)), witness.Consistency, witness.Fail, "cannot be one log: at 8 steps")
	edited := strings.Replace(file, `"from":{"leaf_count":8`, `"from":{"leaf_count":5`, 1)
	says(t, check(t, fromFile(edited)), witness.Consistency, witness.Unchecked, "No head has")
}

func TestAPolicyNamesLogsAndConsistency(t *testing.T) {
	const lines = "constructions = [\"log/lines-v1\"]\nrequire = [\"consistency\"]"
	q := witness.Query{Target: witness.SeriesTarget("log"), Policy: policyWith(lines, "", honest(t, trueLog.head(5), trueLog.head(9, 5)))}
	if r := check(t, q); r.Meets() != witness.Pass {
		t.Errorf("the findings are %v", r.Findings)
	}
	q.Policy = policyWith(lines, "", honest(t, trueLog.head(5), trueLog.head(9)))
	if r := refused(t, q); r.Meets() != witness.Unknown {
		t.Errorf("the findings are %v", r.Findings)
	}
	q.Policy = policyWith(lines, "", honest(t, head(logOf(2), 2)))
	says(t, check(t, q), witness.Construction, witness.Fail, "allows only [log/lines-v1], and the event names rfc6962")
}

func TestALargeLogIsReadAsAStream(t *testing.T) {
	padding := strings.Repeat("x", 1<<20)
	l := newTestLog("{not JSON\r\n\n\xff\n" + padding + "\nlast\n")
	q := ofSeries(t, l.head(2), l.head(4))
	checkFile := func(text string, keepLines bool) *witness.Report {
		name := filepath.Join(t.TempDir(), "app.json")
		must(0, os.WriteFile(name, []byte(text), 0o600))
		file := must(os.Open(name))
		defer func() { _ = file.Close() }()
		q.ManifestFile = &witness.ManifestFile{File: file, Name: name, Format: manifest.Detect, KeepLines: keepLines}
		return check(t, q)
	}
	streamed := checkFile(l.text+"half", false)
	says(t, streamed, witness.Root, witness.Pass, "the last 1 step. The log has 4 bytes after its last line feed")
	says(t, streamed, witness.Consistency, witness.Pass, "All 2 heads")
	if _, err := json.Marshal(must(streamed.Bundle(true))); err == nil {
		t.Error("a bundle was written with lines that were not kept")
	}
	kept := checkFile(l.text, true)
	if !slices.Equal(kept.Evidence, streamed.Evidence) {
		t.Errorf("it is cited as %v when kept, and as %v when not", kept.Evidence, streamed.Evidence)
	}
	says(t, check(t, fromFile(bundleFile(kept, true))), witness.Root, witness.Pass, "Every head that was found fits")
	says(t, checkFile(strings.Replace(l.text, "x", "y", 1), false), witness.Root, witness.Fail, "The head at 2 steps still fits")
	says(t, checkFile(padding+padding+"\n", false), witness.Root, witness.Fail, "it was shortened")
}
