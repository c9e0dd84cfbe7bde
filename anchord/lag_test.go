package anchord_test

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/client"
)

func TestASubscribersLagIsShownUntilItCatchesUp(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	journal := r.stream(r.journal)
	for name, filter := range map[string]string{"stopped": "anchord.journal.app.*", "idle": "anchord.journal.nobody.*"} {
		must(journal.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: name, FilterSubject: filter}))
	}
	// Each rejection is one record. The first is not for these subscribers.
	must(r.SubmitJSON(t.Context(), "other", []byte("{}")))
	r.submit(`[{"root": "1"}, {"root": "2"}]`)

	expect := func(records, oldestSeq uint64) {
		t.Helper()
		lags := must(r.Overview(t.Context())).Subscribers.Lags
		if len(lags) != 2 || lags[0].Name != "idle" || lags[0].Records != 0 || !lags[0].Since.IsZero() {
			t.Fatalf("the lags are %+v", lags)
		}
		if stored := must(journal.GetMsg(t.Context(), oldestSeq)).Time; lags[1].Records != records || !lags[1].Since.Equal(stored) {
			t.Errorf("got %+v, want %d since %v", lags[1], records, stored)
		}
	}
	expect(2, 2)
	// A record that was delivered still waits.
	first := must(must(journal.Consumer(t.Context(), "stopped")).Next())
	expect(2, 2)
	must(0, first.DoubleAck(t.Context()))
	expect(1, 3)
	r.shows("/metrics", `anchord_subscriber_lag_records{subscriber="stopped"} 1`, `anchord_subscriber_lag_seconds{subscriber="idle"} 0`+"\n")
	r.shows("/", "1, the oldest for")

	ctx, handled := context.WithCancel(t.Context())
	defer handled()
	must(0, r.Follow(ctx, client.FollowOptions{Durable: "stopped", Source: "app"}, func(client.Record) error {
		handled()
		return nil
	}))
	r.shows("/metrics", `anchord_subscriber_lag_seconds{subscriber="stopped"} 0`+"\n")
}
