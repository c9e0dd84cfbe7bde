package anchord_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func TestCancellingSaysWhatEscaped(t *testing.T) {
	t.Parallel()
	// Each relay is told by a letter: it serves, refuses, is down, or stores the
	// event while answering that it did not.
	for kinds, c := range map[string]struct {
		before, has, mayHave string
		outcome              record.Outcome
	}{
		"dd":  {"pending waiting,waiting", "", "dd", record.OutcomeAbandoned},
		"sdr": {"partial served,waiting,refused", "s", "d", record.OutcomePartial},
		"sq":  {"partial served,waiting", "sq", "", record.OutcomeDurable},
	} {
		t.Run(kinds, func(t *testing.T) {
			t.Parallel()
			config, kindOf := "quorum = 2", map[string]string{}
			var all []*relaytest.Relay
			for kind := range strings.SplitSeq(kinds, "") {
				target := onEvent(t, map[string]func(*conn, *nostr.Event){"r": says(false, "blocked: no"), "q": says(false, "error: later")}[kind])
				target.SetOnline(kind != "d")
				config, kindOf[target.URL()], all = config+relays(target), kind, append(all, target)
			}
			r := start(t, config)
			r.submit(requestFor(1))
			if before := r.await(idOf(1), c.before); kinds == "sq" {
				all[1].Store(before.Event)
			}
			end := must(r.Cancel(t.Context(), idOf(1), "wrong run"))

			spell := func(urls []string) (letters string) {
				for _, url := range urls {
					letters += kindOf[url]
				}
				return letters
			}
			if d := end.Cancellation.Drain; d.Outcome != c.outcome || spell(d.Has) != c.has || spell(d.MayHave) != c.mayHave {
				t.Errorf("got %s", end.Bytes)
			}
			r.expectCancellation(idOf(1))
			if again := must(r.Cancel(t.Context(), idOf(1), "")); !bytes.Equal(again.Bytes, end.Bytes) {
				t.Errorf("the repeat got %s", again.Bytes)
			}
			r.refuses(record.CodeWrongState)(r.Retry(t.Context(), idOf(1)))
		})
	}
}

// expectCancellation requires the anchor to end in one acceptance, one drain,
// and one record that cites just those.
func (r *rig) expectCancellation(id anchor.ID) {
	r.Helper()
	records := r.history()[id]
	accepted := records[slices.IndexFunc(records, func(rec client.Record) bool { return rec.Cancellation != nil })]
	drained := slices.IndexFunc(records, func(rec client.Record) bool { return rec.Cancellation != nil && rec.Cancellation.Drain != nil })
	end := records[len(records)-1]
	if drained != len(records)-2 || end.State != record.Cancelled ||
		!slices.Equal(end.Evidence, []record.Evidence{accepted.Cite(record.Authorization), records[drained].Cite(record.Settlement)}) {
		r.Errorf("the anchor ends in %s", end.Bytes)
	}
}

func TestACancelledEventIsSentNoMore(t *testing.T) {
	t.Parallel()
	down, paced := honest(t), honest(t)
	down.SetOnline(false)
	r := start(t, "quorum = 2"+relays(down, paced)+"rate = '1/h'")
	r.submit(requestFor(1))
	r.await(idOf(1), "partial waiting,served")
	r.submit(requestFor(2)) // queued for one relay, and waiting its turn at the other
	must(r.Cancel(t.Context(), idOf(2), ""))

	r.submit(requestFor(3))
	down.SetOnline(true)
	r.await(idOf(3), "partial served,waiting")
	r.restart("quorum = 2" + relays(down, paced))
	r.await(idOf(3), "complete served,served")
	for _, ev := range append(down.Received(), paced.Received()...) {
		if anchor.IDOf(ev) == idOf(2) {
			t.Error("the cancelled event was sent")
		}
	}
	r.refuses(record.CodeWrongState)(r.Cancel(t.Context(), idOf(3), ""))
}

func TestADrainIsBoundedAndHearsWhatWasInFlight(t *testing.T) {
	t.Parallel()
	accepted := make(chan struct{})
	slow := onEvent(t, func(c *conn, ev *nostr.Event) { <-accepted; c.Accept(ev) })
	mute := relaytest.Scripted(t, relaytest.Script{OnEvent: func(*conn, *nostr.Event) {}, OnReq: func(*conn, string, nostr.Filter) {}})
	r := start(t, relays(slow, mute))
	r.submit(requestFor(1))
	eventually(t, "the event is in flight", func() bool { return len(slow.Received()) > 0 && len(mute.Received()) > 0 })
	release := sync.OnceFunc(func() { close(accepted) })
	must(r.nc.Subscribe("anchord.anchors.>", func(*nats.Msg) { release() }))

	d := must(r.Cancel(t.Context(), idOf(1), "")).Cancellation.Drain
	if !slices.Equal(d.Has, []string{slow.URL()}) || !slices.Equal(d.MayHave, []string{mute.URL()}) {
		t.Errorf("got %+v", d)
	}
	r.expectCancellation(idOf(1))
}

func TestEBT7ALostConnectionIsNoCancellation(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	target := onEvent(t, until(&mended, func(c *conn, _ *nostr.Event) { c.Drop() }))
	r := start(t, relays(target))

	producer, nc, err := anchord.Dial(anchord.Options{NATSURL: r.info.NATSURL})
	must(0, err)
	must(producer.SubmitJSON(t.Context(), "app", []byte(requestFor(1))))
	waited := make(chan error)
	go func() { _, err := producer.Wait(t.Context(), idOf(1)); waited <- err }()
	eventually(t, "the relay has hung up twice", func() bool { return len(target.Received()) > 1 })
	nc.Close()
	if err := <-waited; errors.Is(err, client.ErrCannotComplete) {
		t.Error(err)
	}
	r.stop()
	r.start()
	mended.Store(true)
	r.await(idOf(1), "complete served")
}
