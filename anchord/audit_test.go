package anchord_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

// This file is the one checker of the promises in docs/promises.md. Every test
// that runs a daemon ends with it.

// watch subscribes to the live confirmations, for the audit.
func (r *rig) watch() {
	must(r.nc.Subscribe("anchord.anchors.>", func(msg *nats.Msg) { r.confirmed.Store(digest.Sum(msg.Data), msg.Subject) }))
	must(0, r.nc.FlushTimeout(patience))
}

// export returns the journal's records, and the file that they make.
func (r *rig) export() (records []client.Record, file []byte) {
	must(r.Export(context.Background(), func(rec client.Record) error {
		records, file = append(records, rec), append(append(file, rec.Line()...), '\n')
		return nil
	}))
	return records, file
}

func (r *rig) history() map[anchor.ID][]client.Record {
	all := map[anchor.ID][]client.Record{}
	records, _ := r.export()
	for _, rec := range records {
		all[rec.AnchorID] = append(all[rec.AnchorID], rec)
	}
	return all
}

func (r *rig) audit() {
	for _, breach := range r.breaches() {
		r.Error("audit:", breach)
	}
}

// breaches holds the journal to its own evidence, to what the relays really
// received and said, and to what a subscriber saw.
func (r *rig) breaches() (found []string) {
	breach := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	// What others saw is taken first, since the daemon may still be at work.
	confirmed, received := map[digest.Digest]any{}, map[string][]*nostr.Event{}
	for sum, subject := range r.confirmed.Range {
		confirmed[sum.(digest.Digest)] = subject
	}
	for url, tap := range r.taps {
		received[url] = tap.Received()
	}
	records, file := r.export()

	if len(records) > 0 {
		if fault := must(trail.Audit(bytes.NewReader(file))).Fault; fault != nil {
			breach("%v", fault)
		}
	}
	stored := map[anchor.ID]bool{}
	events, tokens := map[anchor.ID]string{}, map[string]bool{}
	for _, rec := range records {
		delete(confirmed, digest.Sum(rec.Bytes))
		stored[rec.AnchorID] = stored[rec.AnchorID] || rec.Revision == 1
		if rec.Revision == 1 && rec.Event != nil && rec.Batch == nil {
			events[rec.AnchorID] = rec.Event.String()
		}
		if rec.Timestamp != nil && rec.Timestamp.Event != nil {
			tokens[rec.Timestamp.Event.String()] = true
		}
		if rec.OTS != nil && rec.OTS.Event != nil {
			tokens[rec.OTS.Event.String()] = true
		}
		for _, url := range r.overstated(rec) {
			breach("revision %d of %s credits %s with what it never said", rec.Revision, rec.AnchorID, url)
		}
	}
	for _, member := range derivedCompletions(records) {
		delete(confirmed, digest.Sum(member.Bytes))
		if stored[member.AnchorID] {
			breach("the compact member %s is anchored twice", member.AnchorID)
		}
		stored[member.AnchorID] = true
	}
	for url, list := range received {
		for _, ev := range list {
			if events[anchor.IDOf(ev)] != ev.String() && !tokens[ev.String()] {
				breach("%s received an event that is not the stored one: %s", url, ev)
			}
		}
	}
	for _, subject := range confirmed {
		breach("a subscriber saw a record on %s that was not stored", subject)
	}
	return found
}

func (r *rig) overstated(rec client.Record) (urls []string) {
	credited := slices.Clone(rec.Relays)
	if rec.Use != nil {
		for _, seen := range rec.Use.Sightings {
			credited = append(credited, record.Relay{URL: seen.URL, ServedAt: seen.ServedAt})
		}
	}
	for _, known := range credited {
		if tap := r.taps[known.URL]; tap != nil {
			if acked, served := tap.Said(rec.Event.ID); !acked && !known.AckedAt.IsZero() || !served && !known.ServedAt.IsZero() {
				urls = append(urls, known.URL)
			}
		}
	}
	return urls
}

// forgetWitnesses is for a test that loses the journal on purpose.
func (r *rig) forgetWitnesses() {
	clear(r.taps)
	r.confirmed.Clear()
}

func TestTheAuditSeesEachKindOfBreach(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, relays(target))
	r.partial = true
	r.submit(requestFor(1))
	stored := r.await(idOf(1), "complete served")
	expect := func(want string) {
		t.Helper()
		eventually(t, "the audit says "+want, func() bool { return strings.Contains(strings.Join(r.breaches(), "\n"), want) })
	}
	if found := r.breaches(); len(found) > 0 {
		t.Fatal(found)
	}

	direct := relay.NewClient(must(relay.ParseURL(target.URL())), relay.Options{})
	defer direct.Close()
	direct.Publish(t.Context(), must(stored.Claim.Sign(must(relay.GenerateKey()), time.Now())))
	expect("not the stored one")

	must(0, r.nc.Publish("anchord.anchors.app.forged", []byte("{}")))
	expect("was not stored")

	r.taps[target.URL()] = honest(t)
	expect("never said")

	store(r, "app."+idOf(1).String(), stored.Bytes)
	expect("missing, repeated or out of order")
}
