package trail_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const relayURL = "wss://a.example"

// A compactJournal is written as the daemon writes one. Each record has a name, and
// tamper may change it before it is stored, so that later records cite what it made.
type compactJournal struct {
	forgery
	tamper map[string]func(*record.Record)
	lineOf map[string]int
}

func (j *compactJournal) store(name string, r record.Record) record.Stored {
	if tamper := j.tamper[name]; tamper != nil {
		tamper(&r)
	}
	r.Version = r.FormatVersion()
	stored := record.Stored{Record: r, Bytes: must(r.Marshal())}
	j.lines = append(j.lines, stored.Bytes)
	j.lineOf[name] = len(j.lines)
	return stored
}

// after returns the next revision of a record, with nothing changed.
func after(r record.Stored) record.Record {
	next := must(record.Parse(r.Bytes))
	next.Revision++
	next.Previous = new(digest.Sum(r.Bytes))
	next.At = r.At.Add(time.Second)
	next.FirstComplete = false
	return next
}

// batch stores a compact batch's pieces and its first record.
func (j *compactJournal) batch(name string, claims ...anchor.Claim) (record.Stored, *record.Members) {
	var canonical, private [][]byte
	for _, c := range claims {
		canonical = append(canonical, must(c.Canonical()))
		private = append(private, must(json.Marshal(record.Private{OnBehalfOf: "ann", Request: record.Request(name, nil)})))
	}
	pack := func(list string, lines [][]byte) (ids []anchor.ID) {
		for _, piece := range record.Pack(lines, 200, twoDaysAgo) {
			j.store(name+" "+list, piece)
			ids = append(ids, piece.AnchorID)
		}
		return ids
	}
	members := must(record.NewMembers(canonical, private))
	c := members.Batch()
	ev := must(c.Sign(otherKey, twoDaysAgo))
	j.relay.Store(ev)
	return j.store(name, record.Record{
		AnchorID: must(c.ID()), Source: c.Source, Revision: 1, State: record.Pending, At: twoDaysAgo, Claim: &c, Event: ev,
		Policy:   &record.Policy{Quorum: 1, Require: record.RequireServed, Relays: []record.PolicyRelay{{URL: relayURL}}},
		Relays:   []record.Relay{{URL: relayURL, Status: record.Waiting}},
		List:     &record.List{Claims: pack("claims", canonical), Private: pack("private", private)},
		Evidence: []record.Evidence{record.Request("api", nil)},
	}), members
}

func (j *compactJournal) count(name string, batch record.Stored, repeats ...int) record.Stored {
	next := after(batch)
	next.List.Counted = true
	for _, leaf := range repeats {
		next.List.MarkRepeat(leaf)
	}
	return j.store(name, next)
}

func (j *compactJournal) complete(name string, batch record.Stored) record.Stored {
	next := after(batch)
	next.State, next.CompleteSince = record.Complete, next.Revision
	next.FirstComplete, next.FirstCompleteAt = true, next.At
	next.Relays[0] = record.Relay{URL: relayURL, Status: record.Served, ServedAt: next.At}
	next.Evidence = next.Relays[0].Evidence(next.Event)
	return j.store(name, next)
}

func scoped(scope, root string) anchor.Claim {
	c := claimOf(root)
	c.Scope = scope
	return c
}

var (
	single      = scoped("run/1", "single")
	noted       = scoped("run/2", "noted")
	used        = scoped("run/3", "used")
	plain       = scoped("run/4", "plain")
	singleRival = scoped("run/1", "another")
	plainRival  = scoped("run/4", "another")
)

// writeCompact has two batches that overlap, a successor noted on a member that is
// pending, and a token for one that is complete.
func writeCompact(t *testing.T, tamper map[string]func(*record.Record)) *compactJournal {
	t.Helper()
	j := &compactJournal{forgery{relay: relaytest.Scripted(t, relaytest.Script{})}, tamper, map[string]int{}}
	j.anchor(single)
	first, members := j.batch("first", noted, used, single, plain, used)
	second, _ := j.batch("second", plain, singleRival, plainRival)
	j.count("second counted", second, 0)
	first = j.count("first counted", first, 2, 4)

	note := after(must(members.Derive(first, 0)))
	note.Successor = &anchor.ID{1}
	follower := after(j.store("note", note))
	first = j.complete("first complete", first)
	follower.State, follower.Relays, follower.FirstCompleteAt = first.State, first.Relays, first.FirstCompleteAt
	follower.CompleteSince, follower.Batch.CompleteSince = follower.Revision, first.CompleteSince
	follower.Evidence = []record.Evidence{first.Cite(record.Settlement)}
	j.store("follower", follower)

	derived := must(members.Derive(first, 1))
	token := after(derived)
	seen := record.Sighting{URL: relayURL, ServedAt: token.At}
	token.Use = &record.Use{ExecutionID: "pay", CompleteSince: first.CompleteSince, Sightings: []record.Sighting{seen}}
	token.Evidence = append(token.Evidence, seen.Evidence(first.Event), derived.Cite(record.Freshness))
	j.store("token", token)
	return j
}

func TestCompactMembersAreCountedAndTheirRivalsNamed(t *testing.T) {
	j := writeCompact(t, nil)
	for _, orphan := range record.Pack([][]byte{must(scoped("run/2", "orphan").Canonical())}, 1000, twoDaysAgo) {
		j.store("orphan", orphan)
	}
	j.checkpoint()
	got := audit(t, j.lines)
	// Pending are the single anchor, the second batch with its two new members, and the checkpoint.
	want := map[record.State]int{record.Pending: 5, record.Complete: 4}
	if got.Fault != nil || got.Records != len(j.lines) || !maps.Equal(got.States, want) {
		t.Fatalf("got %v, with %d records in the states %v", got.Fault, got.Records, got.States)
	}
	q := witness.Query{Signers: []relay.PublicKey{otherKey.Public()}, Relays: []relay.URL{must(relay.ParseURL(j.relay.URL()))}, Timeout: time.Minute}
	r := must(got.Report(t.Context(), q, ""))
	rivals := [][2]anchor.ID{{must(single.ID()), must(singleRival.ID())}, {must(plain.ID()), must(plainRival.ID())}}
	if open(r) != "" || !slices.Equal(r.Rivals, rivals) {
		t.Errorf("got the findings %v and the rivals %v", r.Findings, r.Rivals)
	}
}

func TestACompactRecordThatDoesNotFitIsNamed(t *testing.T) {
	type rec = *record.Record
	for name, c := range map[string]struct {
		record string
		tamper func(rec)
		reason string
	}{
		"a piece that is not there": {"first", func(r rec) { r.List.Claims[0] = anchor.ID{1} }, "not stored ahead of the batch"},
		"the wrong list":            {"first", func(r rec) { r.List.Claims = r.List.Private }, "does not give its root"},
		"counted at once":           {"first", func(r rec) { r.List.Counted = true }, "before it has a place"},
		"repeats without a count":   {"first", func(r rec) { r.List.MarkRepeat(2) }, "is not counted"},
		"a hidden member":           {"first counted", func(r rec) { r.List.MarkRepeat(3) }, "marks leaf 3"},
		"a repeat of a single":      {"first counted", func(r rec) { r.List.Repeats = []byte{1 << 4} }, "leaf 2 repeats"},
		"a repeat in one batch":     {"first counted", func(r rec) { r.List.Repeats = []byte{1 << 2} }, "leaf 4 repeats"},
		"a repeat of a member":      {"second counted", func(r rec) { r.List.Repeats = nil }, "leaf 0 repeats"},
		"a count with more":         {"first counted", func(r rec) { r.Evidence[0].Ref = "request:other" }, "changes nothing else"},
		"a second count":            {"first complete", func(r rec) { r.List.MarkRepeat(3) }, "not those that were counted"},
		"other lists":               {"first complete", func(r rec) { r.List.Private = r.List.Claims }, "not those of revision 1"},
		"a lost list":               {"first complete", func(r rec) { r.List = nil }, "loses a list"},
		"sent before its count": {"first counted", func(r rec) {
			r.List.Counted, r.List.Repeats = false, nil
			r.State, r.Relays[0].Status, r.Relays[0].AckedAt = record.Partial, record.Acked, r.At
		}, "before its repeats were counted"},

		"a member anchored again":  {"note", func(r rec) { r.Revision, r.Previous = 1, nil }, "anchored again"},
		"another derived record":   {"note", func(r rec) { r.Revision-- }, "previous is not the digest"},
		"a later derived record":   {"note", func(r rec) { r.Revision++ }, "revision 3 of its batch"},
		"another principal":        {"note", func(r rec) { r.OnBehalfOf = "bob" }, "not that of revision 1"},
		"no longer compact":        {"note", func(r rec) { r.Batch.Compact = false }, "not that of revision 1"},
		"a member of no list":      {"note", func(r rec) { r.AnchorID = anchor.ID{2} }, "no compact batch"},
		"complete twice":           {"follower", func(r rec) { r.FirstComplete = true }, "first_complete"},
		"complete at its own time": {"follower", func(r rec) { r.FirstCompleteAt = r.At.Add(time.Hour) }, "first_complete"},
		"complete at no time":      {"follower", func(r rec) { r.FirstCompleteAt = time.Time{} }, "first_complete"},
		"a false derived record":   {"token", func(r rec) { r.Evidence[3].Digest = digest.Digest{} }, "not in the journal"},
	} {
		t.Run(name, func(t *testing.T) {
			j := writeCompact(t, map[string]func(rec){c.record: c.tamper})
			expectFault(t, j.lines, j.lineOf[c.record], c.reason)
		})
	}
}

func TestAListHoldsOnlyWhatMayBeACompactMember(t *testing.T) {
	successor, reserved := plain, plain
	successor.Supersedes = new(must(single.ID()))
	reserved.Source = record.JournalSource
	for reason, member := range map[string]anchor.Claim{"supersedes": successor, "is reserved": reserved, "id of a rejection": used} {
		j := &compactJournal{forgery{relay: relaytest.Scripted(t, relaytest.Script{})}, nil, map[string]int{}}
		j.write(record.Record{AnchorID: must(used.ID()), Source: "app", State: record.Rejected, Error: &record.Error{Code: "invalid_json"}})
		j.batch("batch", noted, member)
		expectFault(t, j.lines, j.lineOf["batch"], reason)
	}
}

func TestAPieceIsStoredOnce(t *testing.T) {
	j := writeCompact(t, nil)
	j.lines = append(j.lines, j.lines[j.lineOf["first claims"]-1])
	expectFault(t, j.lines, len(j.lines), "stored twice")
}
