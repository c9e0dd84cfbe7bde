// Package stamper gets an RFC 3161 token for each anchor that awaits one. It
// works from the index alone, so no anchor waits for it and a crash loses nothing.
package stamper

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

const (
	workers        = 8
	page           = 256
	requestTimeout = 30 * time.Second
	// longestWait bounds a retry, and the time until another daemon's orphans are found.
	longestWait = time.Minute
)

// A Stamper talks to one authority.
type Stamper struct {
	Journal *journal.Journal
	Index   *index.Index
	Key     *relay.Key
	// URL may hold a password.
	URL string
	// Deliver is told of each record that has gained its token. It must not block.
	Deliver func(journal.Entry)
	Log     *slog.Logger
	// Due is rung for each new anchor.
	Due *pause.Bell
}

// Run stamps until ctx ends.
func (s *Stamper) Run(ctx context.Context) {
	client := &http.Client{Timeout: requestTimeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: workers}}
	defer client.CloseIdleConnections()
	delays := backoff.NewExponentialBackOff(backoff.WithMaxInterval(longestWait), backoff.WithMaxElapsedTime(0))
	for atOnce := workers; ctx.Err() == nil; {
		asked, err := s.round(ctx, client, atOnce)
		switch {
		case err != nil && ctx.Err() == nil:
			// An authority may take only one request at a time.
			if atOnce == 1 {
				s.Log.Warn("anchors await their time-stamps; will retry", "err", err)
				pause.For(ctx, delays.NextBackOff())
			}
			atOnce = 1
		case asked == 0:
			atOnce = workers
			s.Due.Wait(ctx, longestWait)
		default:
			delays.Reset()
		}
	}
}

// round stamps a page of anchors. After a failure it starts no more, and lets
// those under way finish.
func (s *Stamper) round(ctx context.Context, client *http.Client, atOnce int) (asked int, err error) {
	if err := s.Index.Sync(ctx); err != nil {
		return 0, err
	}
	keys, err := s.Index.Unstamped(page)
	g, healthy := errgroup.WithContext(ctx)
	g.SetLimit(atOnce)
	for _, key := range keys {
		g.Go(func() error {
			if healthy.Err() != nil {
				return context.Cause(healthy)
			}
			return s.stamp(ctx, client, key)
		})
	}
	return len(keys), cmp.Or(g.Wait(), err)
}

// stamp stores the token's event before any relay gets it, as with an anchor's.
func (s *Stamper) stamp(ctx context.Context, client *http.Client, key journal.Key) error {
	e, err := s.Journal.Latest(ctx, key)
	if err != nil || !e.AwaitsTimestamp() {
		return err
	}
	token, statement, err := stamp.Request(ctx, client, s.URL, e.Event)
	if err != nil {
		return fmt.Errorf("ask the authority: %w", err)
	}
	carrier, err := token.Sign(s.Key, e.Event, s.Journal.Now())
	if err != nil {
		return err
	}
	e, err = s.Journal.Update(ctx, e, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		return lifecycle.Stamp(prev.Record, record.Timestamp{Event: carrier, Time: statement.Time}, now), nil
	})
	if err != nil { // it may have been stored all the same
		e, _ = s.Journal.Latest(context.WithoutCancel(ctx), key)
	}
	if e.Revision > 0 {
		s.Deliver(e)
	}
	return err
}
