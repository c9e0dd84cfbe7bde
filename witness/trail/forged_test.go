package trail_test

import (
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A forgery is a journal that an operator writes without the daemon, and the relay
// that has their events.
type forgery struct {
	lines [][]byte
	relay *relaytest.Relay
}

var twoDaysAgo = time.Now().Add(-48 * time.Hour).UTC()

func claimOf(root string) anchor.Claim {
	return anchor.Claim{Source: "app", Root: digest.Sum([]byte(root)), Passport: must(anchor.BuiltIn(anchor.RFC6962))}
}

func (f *forgery) write(r record.Record) {
	r.Version, r.Revision = 1, 1
	r.At = twoDaysAgo.Add(time.Hour)
	r.Evidence = []record.Evidence{{Role: record.Authorization, Ref: "request:api"}}
	f.lines = append(f.lines, must(r.Marshal()))
}

// publish puts a claim on the relay, and leaves it out of the journal.
func (f *forgery) publish(c anchor.Claim) { f.relay.Store(must(c.Sign(otherKey, twoDaysAgo))) }

func (f *forgery) anchor(c anchor.Claim) {
	ev := must(c.Sign(otherKey, twoDaysAgo))
	f.relay.Store(ev)
	f.write(record.Record{
		AnchorID: must(c.ID()), Source: c.Source, State: record.Pending, Claim: &c, Event: ev,
		Policy: &record.Policy{Quorum: 1, Require: "served"},
	})
}

func batchOf(ids ...anchor.ID) anchor.Claim {
	c, _, err := record.NewBatch(ids)
	return must(c, err)
}

func (f *forgery) checkpoint() {
	var digests []anchor.ID
	for _, line := range f.lines {
		digests = append(digests, anchor.ID(digest.Sum(line)))
	}
	c := batchOf(digests...)
	c.Source, c.Series = record.JournalSource, "ANCHORD_JOURNAL"
	f.anchor(c)
}

func TestAJournalCannotHideAnAnchor(t *testing.T) {
	hidden := claimOf("hidden")
	for name, c := range map[string]struct {
		hide func(*forgery)
		want string
	}{
		"nothing": {func(*forgery) {}, ""},
		"behind a rejection with its id": {func(f *forgery) {
			f.publish(hidden)
			f.write(record.Record{AnchorID: must(hidden.ID()), Source: "app", State: record.Rejected, Error: &record.Error{Code: "invalid_json", Message: "broken"}})
		}, "anchors=fail"},
		"under the checkpoints' source": {func(f *forgery) {
			disguised := hidden
			disguised.Source = record.JournalSource
			f.publish(disguised)
		}, "anchors=fail"},
		"in a batch without its members": {func(f *forgery) {
			f.anchor(batchOf(must(hidden.ID()), anchor.ID{1}))
		}, "anchors=unknown"},
	} {
		f := &forgery{relay: relaytest.Scripted(t, relaytest.Script{})}
		f.anchor(claimOf("shown"))
		c.hide(f)
		f.checkpoint()
		q := witness.Query{Signers: []relay.PublicKey{otherKey.Public()}, Relays: []relay.URL{must(relay.ParseURL(f.relay.URL()))}, Timeout: time.Minute}
		if r := must(audit(t, f.lines).Report(t.Context(), q, "")); open(r) != c.want {
			t.Errorf("%s: got %q, want %q\n%v", name, open(r), c.want, r.Findings)
		}
	}
}
