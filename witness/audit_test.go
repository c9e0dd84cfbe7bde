package witness_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

const day = 24 * time.Hour

// runOf returns a claim of the source "app", whose root is made from a word.
func runOf(scope, root string, supersedes ...anchor.Claim) anchor.Claim {
	c := variant(root, supersedes...)
	c.Scope = scope
	return c
}

func signAt(c anchor.Claim, after time.Duration) *nostr.Event {
	return must(c.Sign(signer, epoch.Add(after)))
}

func deletionOf(ev *nostr.Event) *nostr.Event {
	return signed(signer, nostr.KindDeletion, epoch, nostr.Tag{"e", ev.ID})
}

// firstDay returns an audit of the day from epoch, that trusts the first watcher.
func firstDay(t *testing.T, list string, relays ...relay.URL) witness.AuditQuery {
	t.Helper()
	p := &policy.Policy{Signers: []policy.Signer{{Key: signer.Public()}}, Watchers: []relay.PublicKey{watchers[0].Public()}}
	for _, url := range relays {
		p.Relays = append(p.Relays, policy.Relay{URL: url})
	}
	q := witness.AuditQuery{Policy: p, Since: epoch, Until: epoch.Add(day), Timeout: time.Minute}
	if list != "" {
		q.Expected = must(witness.ReadExpected(strings.NewReader(list), "", ""))
	}
	return q
}

func papersOf(r *witness.AuditReport) []byte {
	var zip bytes.Buffer
	must(0, r.WritePapers(&zip, "a test", nil))
	return zip.Bytes()
}

func repeat(t *testing.T, zip []byte, p *policy.Policy) (*witness.AuditReport, error) {
	t.Helper()
	return witness.RepeatAudit(t.Context(), bytes.NewReader(zip), int64(len(zip)), p, nil)
}

func outcomesOf(r *witness.AuditReport) string {
	var parts []string
	for _, row := range r.Rows {
		name := row.Scope
		if name == "" {
			name = fmt.Sprint(row.Series, "@", row.LeafCount)
		}
		parts = append(parts, name+"="+string(row.Outcome))
	}
	return fmt.Sprint(strings.Join(parts, " "), "; coverage ", r.Coverage.Status, "; ", r.Opinion())
}

// audited runs an audit, and holds its rows and those of its papers to what is wanted.
func audited(t *testing.T, q witness.AuditQuery, want string) *witness.AuditReport {
	t.Helper()
	r := must(witness.Audit(t.Context(), q))
	if got := outcomesOf(r); got != want {
		t.Fatalf("\ngot  %s\nwant %s\n%+v", got, want, r.Report)
	}
	for _, row := range r.Rows {
		if !wholeSentences.MatchString(row.Detail) {
			t.Errorf("a detail is no whole sentence: %q", row.Detail)
		}
	}
	again := must(repeat(t, papersOf(r), q.Policy))
	if !reflect.DeepEqual(again.Rows, r.Rows) || outcomesOf(again) != want {
		t.Errorf("the papers give\n%+v\nand the audit gave\n%+v", again.Report, r.Report)
	}
	return r
}

func mentions(t *testing.T, detail, want string) {
	t.Helper()
	if !strings.Contains(detail, want) {
		t.Errorf("%q lacks %q", detail, want)
	}
}

func TestEachOutcomeOfAnAudit(t *testing.T) {
	t.Parallel()
	var events []*nostr.Event
	for i, scope := range []string{"met", "doubled", "deleted", "changed", "late", "undated", "extra"} {
		events = append(events, signAt(runOf(scope, scope), time.Duration(i)*time.Second))
	}
	rival, old := signAt(runOf("doubled", "other"), -400*day), signAt(runOf("old", "old"), -400*day)
	events = append(events, rival, old, deletionOf(events[2]), saw(watchers[0], events[0], time.Minute), saw(watchers[0], events[4], 2*time.Hour))
	due, root := epoch.Add(time.Hour).Format(time.RFC3339), runOf("", "met").Root
	list := fmt.Sprintf("scope,root,due\nmet,%s,%s\ndoubled\ndeleted\nforgotten\nchanged,%[1]s\nlate,,%[2]s\nundated,,%[2]s\n", root, due)

	const rows = "met=met doubled=rival doubled=rival deleted=deleted forgotten=missing changed=failed late=late undated=unsettled extra=unexpected"
	r := audited(t, firstDay(t, list, honest(t, events...)), rows+"; coverage pass; fail")
	if r.Outside != 1 || *r.Expected != 7 || r.Counts[witness.RowRival] != 2 {
		t.Errorf("got %+v", r.Report)
	}
	// With no list, the rival outside the period still spoils the row inside it.
	audited(t, firstDay(t, "", honest(t, events...)), "met=met doubled=rival deleted=deleted changed=met late=met undated=met extra=met; coverage pass; fail")
	audited(t, firstDay(t, "", honest(t, events[0])), "met=met; coverage pass; pass")
	audited(t, firstDay(t, "", honest(t, old)), "; coverage pass; unknown")
}

func TestNothingIsMissingAfterAnIncompleteSearch(t *testing.T) {
	t.Parallel()
	good, gone := sign(runOf("a", "a")), sign(runOf("b", "b"))
	batch, _ := listed(runOf("b", "b"))
	refusing := holding(t, relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, _ nostr.Filter) { c.Send("CLOSED", sub, "blocked: no") }})
	for reason, relays := range map[string][]relay.URL{
		"could not be read to the end":       {honest(t, good), refusing},
		"left it out of the signer's":        {honest(t, good), onlyByID(t, good, gone)},
		"asked relays to delete events":      {honest(t, good, deletionOf(gone))},
		"batches with no claims list: 1":     {honest(t, good, batch)},
		"to expire":                          {honest(t, good, must(expiring(signAt(runOf("c", "c"), -day))))},
		"cannot be read, and could be any a": {honest(t, good, signed(signer, anchor.Kind, epoch.Add(-day)))},
	} {
		q := firstDay(t, "scope\na\nb\n", relays...)
		q.Source, q.Policy.Quorum = "app", 1
		r := audited(t, q, "a=met b=unsettled; coverage unknown; unknown")
		mentions(t, r.Coverage.Detail, reason)
	}
}

// onlyByID returns a relay that leaves its events out of every search.
func onlyByID(t *testing.T, events ...*nostr.Event) relay.URL {
	t.Helper()
	return holding(t, relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
		if len(f.IDs) == 0 {
			f.IDs = []string{hash}
		}
		c.Serve(sub, f)
	}}, events...)
}

func expiring(ev *nostr.Event) (*nostr.Event, error) {
	ev.Tags = append(ev.Tags, nostr.Tag{"expiration", "4000000000"})
	return ev, signer.Sign(ev)
}

func TestAnArchiveShowsWhatRelaysDeleted(t *testing.T) {
	t.Parallel()
	kept, rival, gone := sign(runOf("a", "a")), signAt(runOf("a", "other"), -day), sign(runOf("b", "b"))
	q := firstDay(t, "scope\na\nb\nc\n", honest(t, kept, deletionOf(rival), deletionOf(gone)))
	q.Archive = archiveOf(kept, rival, gone)
	audited(t, q, "a=rival a=rival b=deleted c=missing; coverage pass; fail")

	q.Archive = archiveOf(kept, rival, gone, saw(watchers[0], sign(runOf("c", "c")), 0))
	r := audited(t, q, "a=rival a=rival b=deleted c=unsettled; coverage unknown; fail")
	mentions(t, r.Coverage.Detail, "archive is not whole")

	q.Offline, q.Archive = true, archiveOf(kept, rival)
	audited(t, q, "a=rival a=rival b=unsettled c=unsettled; coverage unknown; fail")
}

func TestABoundPutsABackdatedAnchorInThePeriod(t *testing.T) {
	t.Parallel()
	backdated := signAt(runOf("a", "a"), -100*day)
	q := firstDay(t, "", honest(t, backdated, saw(watchers[0], backdated, time.Hour)))
	q.Policy.MaxDelay = time.Hour
	audited(t, q, "a=late; coverage pass; fail")

	// To be dated after its bound is a fault of another kind.
	postdated := signAt(runOf("a", "a"), 100*day)
	audited(t, firstDay(t, "", honest(t, postdated, saw(watchers[0], postdated, time.Hour))), "a=failed; coverage pass; fail")

	authority := stamptest.New(t)
	ev := sign(runOf("a", "a"))
	q = firstDay(t, "scope,due\na,"+time.Now().Add(day).Format(time.DateOnly), honest(t, ev, must(authority.Token(ev, time.Now()).Sign(stranger, ev, epoch))))
	q.Policy.TSARoots = append(q.Policy.TSARoots, authority.Root)
	audited(t, q, "a=met; coverage pass; pass")
}

func TestALineOfSuccessorsIsOneRow(t *testing.T) {
	t.Parallel()
	first := runOf("a", "first")
	second := runOf("a", "second", first)
	firstEvent, secondEvent := sign(first), signAt(second, 30*day)
	line := []*nostr.Event{firstEvent, secondEvent, saw(watchers[0], firstEvent, 0), saw(watchers[0], secondEvent, 30*day)}
	url := honest(t, line...)
	r := audited(t, firstDay(t, "", url), "a=met; coverage pass; pass")
	mentions(t, r.Rows[0].Detail, "It supersedes anchor "+must(first.ID()).String())
	if *r.Rows[0].Root != second.Root || !r.Rows[0].ExistedBy.Equal(epoch.Add(30*day)) {
		t.Errorf("got %+v", r.Rows[0])
	}
	r = audited(t, firstDay(t, "scope,root\na,"+first.Root.String(), url), "a=failed; coverage pass; fail")
	mentions(t, r.Rows[0].Detail, "anchored earlier, and then superseded")
	audited(t, firstDay(t, "scope,due\na,"+epoch.Add(day).Format(time.DateOnly), url), "a=late; coverage pass; fail")
	audited(t, firstDay(t, "", honest(t, append(line, deletionOf(firstEvent))...)), "a=deleted; coverage pass; fail")

	// One line cannot stand for two runs, or shed its rival by taking another name.
	renamed := sign(runOf("b", "second", first))
	audited(t, firstDay(t, "scope\na\nb", honest(t, firstEvent, renamed)), "a=failed b=met; coverage pass; fail")
	audited(t, firstDay(t, "", honest(t, firstEvent, renamed, signAt(runOf("a", "rival"), -day))), "b=rival; coverage pass; fail")
}

func TestSourcesInAnAudit(t *testing.T) {
	t.Parallel()
	member := runOf("b", "b")
	batch, list := listed(member, elsewhere("shop", "c"))
	url := honest(t, signAt(runOf("a", "a"), 1*time.Second), signAt(elsewhere("shop", "a"), 2*time.Second), batch)
	q := firstDay(t, "scope\na\nb\nc", url)
	q.Claims = lists(list)
	r := audited(t, q, "a=unsettled a=unsettled b=met c=met @2=met; coverage pass; unknown")
	mentions(t, r.Rows[0].Detail, `The sources "app" and "shop" both have this scope`)

	q = firstDay(t, "scope,source\na\nB\nc,SHOP", url)
	q.Claims, q.Source = lists(list), "app"
	r = audited(t, q, "a=met B=missing c=met b=unexpected; coverage pass; fail")
	mentions(t, r.Rows[1].Detail, "The nearest is anchor "+must(member.ID()).String())

	q.Claims = lists(strings.Replace(list, `"b"`, `"x"`, 1))
	r = audited(t, q, "a=met B=unsettled c=unsettled; coverage unknown; unknown")
	mentions(t, r.Coverage.Detail, "was refused (claims.jsonl: line 1")
}

func TestAKeyThatHasEndedNeitherPassesNorFailsAnAudit(t *testing.T) {
	t.Parallel()
	// The rival is dated outside the period, and nothing shows who held the key.
	backdated := must(runOf("a", "other").Sign(stranger, epoch.Add(-day)))
	tooLate := must(runOf("b", "b").Sign(stranger, epoch.Add(time.Hour)))
	url := honest(t, sign(runOf("a", "a")), backdated, tooLate)
	for list, want := range map[string]string{
		"":            "a=unsettled; coverage pass; unknown",
		"scope\na":    "a=unsettled a=unsettled; coverage pass; unknown",
		"scope\na\nb": "a=unsettled a=unsettled b=missing; coverage pass; fail",
	} {
		q := firstDay(t, list, url)
		q.Policy.Signers = append(q.Policy.Signers, policy.Signer{Key: stranger.Public(), NotAfter: epoch})
		if r := audited(t, q, want); r.Untrusted != 1 {
			t.Errorf("%d were left out", r.Untrusted)
		}
	}
}

func TestGapsInASeries(t *testing.T) {
	t.Parallel()
	log := newTestLog(logOf(9))
	// heads returns a head at each hour, of one step more each time, with its observation.
	heads := func(series string, hours ...int) (events []*nostr.Event) {
		for i, hour := range hours {
			c := log.claim(uint64(i + 1))
			c.Series = series
			after := time.Duration(hour) * time.Hour
			ev := signAt(c, after)
			events = append(events, ev, saw(watchers[0], ev, after))
		}
		return events
	}
	for want, events := range map[string][]*nostr.Event{
		"log@2=met log@3=met; coverage pass; pass":               heads("log", -4, 6, 16, 100),
		"log@3=met log@4=met; coverage pass; pass":               heads("log", -100, -4, 6, 16),
		"log@1=met log@2=late log@3=met; coverage pass; fail":    heads("log", 0, 11, 20),
		"log@1=met log@2=late; coverage pass; fail":              heads("log", 0, 5, 25),
		"log@1=late; coverage pass; fail":                        heads("log", -50),
		"log@1=met log/2@1=met log/2@2=met; coverage pass; pass": append(heads("log", 0), heads("log/2", 8, 16)...),
		"log@1=late log/2@1=met; coverage pass; fail":            append(heads("log", 0), heads("log/2", 16)...),
		"log@1=unsettled; coverage unknown; unknown":             append(heads("log", 0), deletionOf(sign(claim()))),
		"log@1=unsettled; coverage pass; unknown":                heads("log", 0)[:1],
	} {
		q := firstDay(t, "", honest(t, events...))
		q.Policy.MaxGap = 10 * time.Hour
		for _, row := range audited(t, q, want).Rows {
			if row.Outcome == witness.RowLate {
				mentions(t, row.Detail, "An idle log looks the same.")
			}
		}
	}
}

func TestAForkFailsTheLastRowOfItsSeries(t *testing.T) {
	t.Parallel()
	log, other := newTestLog(logOf(4)), newTestLog("another\n"+logOf(3))
	later := func(ev *nostr.Event) *nostr.Event {
		ev.CreatedAt++
		return must(ev, signer.Sign(ev))
	}
	audited(t, firstDay(t, "", honest(t, log.head(2), later(log.head(4, 2)))), "log@2=met log@4=met; coverage pass; pass")
	audited(t, firstDay(t, "", honest(t, log.head(2), later(other.head(4, 2)))), "log@2=met log@4=failed; coverage pass; fail")
	audited(t, firstDay(t, "", honest(t, log.head(2), later(log.head(4, 3)))), "log@2=met log@4=unsettled; coverage pass; unknown")
}

func TestTheListsManifestsAndFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, content := range map[string]string{"good.json": steps, "bad.json": strings.Replace(steps, `"a"`, `"b"`, 1), "broken.json": "[{", "report.pdf": "%PDF"} {
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	var events []*nostr.Event
	for _, scope := range []string{"good", "bad", "broken"} {
		c := claim()
		c.Scope = scope
		events = append(events, sign(c))
	}
	for _, scope := range []string{"pdf", "other"} {
		events = append(events, sign(anchor.Claim{Source: "app", Scope: scope, Root: digest.Sum([]byte("%PDF")), Passport: must(anchor.BuiltIn(anchor.SingleDigest))}))
	}
	q := firstDay(t, "", honest(t, events...))
	const list = "scope,manifest,file\ngood,.\\good.json\nbad,bad.json\nbroken,broken.json\npdf,,report.pdf\nother,,good.json\n"
	q.Expected = must(witness.ReadExpected(strings.NewReader(list), dir, ""))
	const want = "good=met bad=failed broken=unsettled pdf=met other=failed; coverage pass; fail"
	r := audited(t, q, want)
	mentions(t, r.Rows[2].Detail, "line 4 of the list")

	zip := papersOf(r)
	must(0, os.WriteFile(filepath.Join(dir, "bad.json"), []byte(steps), 0o600))
	mentions(t, fmt.Sprint(r.WritePapers(&bytes.Buffer{}, "", nil)), "bad.json changed during the audit")
	must(0, os.RemoveAll(dir))
	if got := outcomesOf(must(repeat(t, zip, q.Policy))); got != want {
		t.Errorf("without the files, the papers give %s", got)
	}
	_, err := witness.Audit(t.Context(), q)
	mentions(t, fmt.Sprint(err), "line 2 of the list")
}

func TestAnAuditsRequestsGrowWithPagesAndOutlastARateLimit(t *testing.T) {
	t.Parallel()
	var events []*nostr.Event
	for i := range 300 {
		events = append(events, signAt(runOf(fmt.Sprint(i), "root"), time.Duration(i)*time.Second))
	}
	var requests atomic.Int32
	q := firstDay(t, "", holding(t, relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
		if requests.Add(1) == 2 {
			c.Send("CLOSED", sub, "rate-limited: slow down")
			return
		}
		f.Limit = min(f.Limit, 100)
		c.Serve(sub, f)
	}}, events...))
	judged := 0
	q.Progress = func(stage string, done, _ int) {
		if stage == "anchors judged" {
			judged = done
		}
	}
	r := must(witness.Audit(t.Context(), q))
	if r.Opinion() != witness.Pass || len(r.Rows) != 300 || judged != 300 || requests.Load() > 12 {
		t.Errorf("%s, with %d rows, %d judged and %d requests", r.Opinion(), len(r.Rows), judged, requests.Load())
	}
}
