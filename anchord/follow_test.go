package anchord_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// expectFollowed follows until as many records have come as are wanted.
func (r *rig) expectFollowed(opts client.FollowOptions, want ...anchor.ID) {
	r.Helper()
	ctx, enough := context.WithTimeout(r.Context(), patience)
	defer enough()
	var got []anchor.ID
	err := r.Follow(ctx, opts, func(rec client.Record) error {
		if got = append(got, rec.AnchorID); len(got) == len(want) {
			enough()
		}
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		r.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestADurableFollowerMissesNothing(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	opts := client.FollowOptions{Durable: "billing", Source: "app", States: []record.State{record.Pending}}
	must(r.SubmitJSON(t.Context(), "other", []byte(requestFor(1))))
	r.submit("[" + requestFor(1) + "," + requestFor(2) + "]")
	r.expectFollowed(opts, idOf(1))

	failure := errors.New("the handler failed")
	if err := r.Follow(t.Context(), opts, func(client.Record) error { return failure }); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	r.stop()
	r.start()
	r.submit(requestFor(3))
	r.expectFollowed(opts, idOf(2), idOf(3))

	opts.Source = "other"
	if err := r.Follow(t.Context(), opts, nil); err == nil || !strings.Contains(err.Error(), "choose another name") {
		t.Errorf("a name changed its source: %v", err)
	}
}

func TestALiveFollowerSeesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.submit(requestFor(1))
	r.await(idOf(1), "complete served")
	r.expectFollowed(client.FollowOptions{States: []record.State{record.Complete}, Ready: func() { r.submit(requestFor(2)) }}, idOf(2))
}
