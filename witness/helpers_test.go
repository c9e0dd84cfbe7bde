package witness_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

func check(t *testing.T, q witness.Query) *witness.Report {
	t.Helper()
	q.Timeout = cmp.Or(q.Timeout, time.Minute)
	r := must(witness.Check(t.Context(), q))
	// An auditor must be able to quote any detail.
	for question, f := range r.Findings {
		if !wholeSentences.MatchString(f.Detail) {
			t.Errorf("the detail of %s is no whole sentence: %q", question, f.Detail)
		}
	}
	return r
}

var wholeSentences = regexp.MustCompile(`^[A-Z][a-z]* .*[^.]\.$`)

// unproven reports whether a line under "Not established" holds the text.
func unproven(r *witness.Report, text string) bool {
	return slices.ContainsFunc(r.NotEstablished, func(line string) bool { return strings.Contains(line, text) })
}

// offline checks the evidence in q against the claim, signed and in hand.
func offline(t *testing.T, c anchor.Claim, q witness.Query) *witness.Report {
	t.Helper()
	q.Target, q.Offline, q.Signers = witness.EventTarget(sign(c)), true, []relay.PublicKey{signer.Public()}
	return check(t, q)
}

func says(t *testing.T, r *witness.Report, q witness.Question, status witness.Status, detail string) {
	t.Helper()
	if f := r.Findings[q]; f.Status != status || !strings.Contains(f.Detail, detail) {
		t.Errorf("%s is %s: %s\nwant %s: …%s…", q, f.Status, f.Detail, status, detail)
	}
}

func claimOf(m *manifest.Manifest, name anchor.Construction) anchor.Claim {
	p := must(anchor.BuiltIn(name))
	p.LeafCount = m.Len()
	return anchor.Claim{Source: "app", Root: must(m.Root(p)), Passport: p}
}

func readFile(name string) string { return string(must(os.ReadFile(name))) }

// folder takes names and contents in turn.
func folder(files ...string) fstest.MapFS {
	dir := fstest.MapFS{}
	for file := range slices.Chunk(files, 2) {
		dir[file[0]] = &fstest.MapFile{Data: []byte(file[1])}
	}
	return dir
}

func signed(key *relay.Key, kind int, at time.Time, tags ...nostr.Tag) *nostr.Event {
	ev := &nostr.Event{Kind: kind, CreatedAt: nostr.Timestamp(at.Unix()), Tags: tags}
	return must(ev, key.Sign(ev))
}

func readPolicy(format string, args ...any) *policy.Policy {
	return must(policy.Read(strings.NewReader(fmt.Sprintf(format, args...))))
}
