package bunker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A link is one of the relays through which the signer is reached.
type link struct {
	url    relay.URL
	client *relay.Client
	// tried is closed once the first subscription is open, or has failed.
	tried chan struct{}
	// deaf says why no subscription is open, and is nil while one is.
	deaf atomic.Pointer[error]
}

// listen keeps a subscription open until ctx ends.
func (l *link) listen(ctx context.Context, filter nostr.Filter, hear func(*nostr.Event)) {
	markTried := sync.OnceFunc(func() { close(l.tried) })
	opened := func() {
		l.deaf.Store(nil)
		markTried()
	}
	// No reply comes twice, so none is worth remembering.
	verifier := &relay.Verifier{Known: func(*nostr.Event) bool { return false }}
	follow := func() (done bool) {
		err := l.client.Follow(ctx, filter, verifier, opened, func(s relay.Sighting) { hear(s.Event) })
		l.deaf.Store(&err)
		markTried()
		return false
	}
	follow() // Retry would wait for a connection, and so never say why there is none
	_ = l.client.Retry(ctx, longestPause, follow)
}

// send returns an error if it is known that no reply will come this way. It sends only
// while it listens, since relays keep no reply for later.
func (l *link) send(ctx context.Context, ev *nostr.Event) error {
	if err := l.publish(ctx, ev); err != nil {
		return fmt.Errorf("%s: %w", l.url, err)
	}
	return nil
}

// awaitListening says why no subscription is open. It waits only for the first try.
func (l *link) awaitListening(ctx context.Context) error {
	select {
	case <-l.tried:
	case <-ctx.Done():
		return errors.New("no connection yet")
	}
	if deaf := l.deaf.Load(); deaf != nil {
		return *deaf
	}
	return nil
}

func (l *link) publish(ctx context.Context, ev *nostr.Event) error {
	if err := l.awaitListening(ctx); err != nil {
		return err
	}
	answer := l.client.Publish(ctx, ev)
	for answer.Class == relay.RateLimited { // the client paces the retry
		limited := answer
		answer = l.client.Publish(ctx, ev)
		if answer.Class == relay.Unanswered {
			return errors.New("the relay limits the rate of requests: " + text.Quote(limited.Text))
		}
	}
	switch connected, _ := l.client.State(); {
	case answer.Class == relay.Unanswered && !connected:
		return answer.Err
	case answer.Class != relay.Refused && answer.Class != relay.Transient:
		return nil // some relays send no OK for an event that they do not store
	case strings.HasPrefix(answer.Text, "mute:"):
		return errors.New("the signer is not listening there")
	}
	return errors.New("the relay refused the request: " + text.Quote(answer.Text))
}

// longestPause bounds the time between two tries to reach a signer that is away.
const longestPause = 10 * time.Second
