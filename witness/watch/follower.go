package watch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// A follower is the watcher's side of one relay.
type follower struct {
	*keeper
	client *relay.Client
	url    string
	// lastGap is the trouble that was last reported, so that it is not repeated.
	lastGap string
}

func (f *follower) filter() nostr.Filter {
	filter := nostr.Filter{Kinds: []int{anchor.Kind, stamp.Kind, ots.Kind, nostr.KindDeletion, anchor.KindVanish}}
	for _, signer := range f.Signers {
		filter.Authors = append(filter.Authors, signer.String())
	}
	return filter
}

func (f *follower) verifier() *relay.Verifier {
	return &relay.Verifier{Known: func(ev *nostr.Event) bool {
		f.mu.RLock()
		defer f.mu.RUnlock()
		return f.memory.known(ev)
	}}
}

func (f *follower) send(ctx context.Context, n note) {
	n.relay = f.url
	select {
	case f.inbox <- n:
	case <-ctx.Done():
	}
}

// maxWait bounds the wait between two tries of anything.
func (f *follower) maxWait() time.Duration { return min(f.Rescan, 5*time.Minute) }

// follow subscribes with no "since" and then scans to the end, so that an event
// is seen whenever it arrives and whatever date it claims.
func (f *follower) follow(ctx context.Context) {
	_ = f.client.Retry(ctx, f.maxWait(), func() (done bool) { // it ends only with ctx
		err := f.followOnce(ctx)
		f.Logger.Debug("subscription ended", "relay", f.url, "err", err)
		return false
	})
}

// followOnce rescans for as long as one subscription lasts, and returns why it ended.
func (f *follower) followOnce(ctx context.Context) error {
	var caughtUp atomic.Bool
	subscribed, end := context.WithCancelCause(ctx)
	ready, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		end(f.client.Follow(ctx, f.filter(), f.verifier(), func() { close(ready) }, func(s relay.Sighting) {
			f.send(ctx, note{Sighting: s, live: caughtUp.Load()})
		}))
	}()
	select {
	case <-ready:
	case <-ended: // a relay that refuses to be followed can still be scanned
	}

	scan := func() (done bool) {
		done = readAsFarAsCanBe(f.scan(ctx))
		if done {
			caughtUp.Store(true)
		}
		return done
	}
	for {
		if !scan() {
			_ = f.client.Retry(subscribed, f.maxWait(), scan) // its error is the subscription's
		}
		select {
		case <-time.After(f.Rescan):
		case <-ended:
			return context.Cause(subscribed)
		}
	}
}

// A crowded second stays crowded, and an event that is too large stays so. If that
// were a failed scan, a signer could turn off the alerts about backdating for good.
func readAsFarAsCanBe(err error) bool {
	return err == nil || errors.Is(err, relay.ErrCrowded) || errors.Is(err, relay.ErrBadEvent)
}

// scan reads the relay to the end, and asks it for each anchor that it has left out.
func (f *follower) scan(ctx context.Context) error {
	f.scanning.Add(1)
	began, missing := time.Now().UTC(), f.served()
	err := f.client.Scan(ctx, f.filter(), f.verifier(), func(s relay.Sighting) {
		delete(missing, s.Event.ID)
		f.send(ctx, note{Sighting: s})
	})
	f.scanning.Add(-1)
	if readAsFarAsCanBe(err) {
		err = cmp.Or(f.lookFor(ctx, missing), err)
	}
	if ctx.Err() == nil && readAsFarAsCanBe(err) {
		f.send(ctx, note{entry: &entry{Scanned: &scanned{Relay: f.url, Signers: f.filter().Authors, At: began}}})
	}
	switch {
	case ctx.Err() != nil:
	case err == nil:
		f.lastGap = ""
		f.Logger.Info("relay read to the end", "relay", f.url)
	case errors.Is(err, relay.ErrSharded):
		f.lastGap = ""
		f.Logger.Info("relay read to the end", "relay", f.url, "by_shard_tag", true)
	case err.Error() != f.lastGap:
		f.lastGap = err.Error()
		detail := "The relay could not be read to the end: " + f.lastGap + "."
		f.send(ctx, note{entry: &entry{Alert: &Alert{Kind: Incomplete, At: f.clock.date(time.Now()), Relay: f.url, Detail: detail}}})
	}
	return err
}

// served returns the followed signers' anchors that the relay is thought to hold.
func (f *follower) served() map[string]*kept {
	f.mu.RLock()
	defer f.mu.RUnlock()
	anchors, signers := map[string]*kept{}, f.filter().Authors
	for id, k := range f.memory.events {
		if slices.Contains(signers, k.signer) && slices.Contains(k.relays, f.url) && !slices.Contains(k.gone, f.url) {
			anchors[id] = k
		}
	}
	return anchors
}

// lookFor reports an anchor as vanished only if the relay, asked for it by id,
// finishes its answer without it.
func (f *follower) lookFor(ctx context.Context, missing map[string]*kept) error {
	for group := range slices.Chunk(slices.Collect(maps.Values(missing)), 100) {
		events := make([]*nostr.Event, len(group))
		for i, k := range group {
			var err error
			if events[i], err = f.archive.event(k.span); err != nil {
				return err
			}
		}
		for i, p := range f.client.Confirm(ctx, events...) {
			if k := group[i]; p.Status == relay.Absent {
				f.send(ctx, note{entry: &entry{Alert: &Alert{
					Kind: Vanished, At: f.clock.date(time.Now()), Signer: k.signer, EventID: k.id, AnchorID: k.anchorID(), Relay: f.url,
					Detail: "The relay served it before, and now finishes its answer without it.",
				}}})
			}
		}
	}
	return nil
}

// publish sends each stored observation until the relay has answered for good.
func (f *follower) publish(ctx context.Context) error {
	for next := 0; ctx.Err() == nil; {
		f.mu.RLock()
		var k *kept
		for ; k == nil && next < len(f.memory.observations); next++ {
			if o := f.memory.observations[next]; !slices.Contains(o.relays, f.url) {
				k = o
			}
		}
		f.mu.RUnlock()
		if k == nil {
			select {
			case <-f.outboxes[f.url]:
			case <-ctx.Done():
			}
			continue
		}
		ev, err := f.archive.event(k.span)
		if err != nil {
			return err
		}
		f.deliver(ctx, ev)
	}
	return nil
}

func (f *follower) deliver(ctx context.Context, ev *nostr.Event) {
	_ = f.client.Retry(ctx, f.maxWait(), func() (done bool) { // if ctx ends first, it stays owed
		answer := f.client.Publish(ctx, ev)
		for answer.Class == relay.RateLimited { // the client paces these
			answer = f.client.Publish(ctx, ev)
		}
		switch answer.Class {
		case relay.Accepted, relay.Duplicate:
			f.Logger.Info("observation published", "relay", f.url, "event", ev.ID, "covers", len(ev.Tags)-1)
			f.send(ctx, note{entry: &entry{Published: &relayed{f.url, ev.ID}}})
			return true
		case relay.Refused:
			// It stays owed, so a restart tries again after the cause is fixed.
			f.Logger.Warn("observation refused", "relay", f.url, "event", ev.ID, "message", answer.Text)
			return true
		default:
			return false
		}
	})
}
