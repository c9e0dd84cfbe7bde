package attest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

const requestTimeout = 30 * time.Second

// authority gets tokens from one RFC 3161 authority.
type authority struct {
	Config
	url    config.AuthorityURL
	client *http.Client
	pace   *pace
	unread *unreadTokens
	due    *pause.Signal

	// trouble is the latest failure since the last token.
	trouble  atomic.Pointer[string]
	warnings rate.Sometimes
}

// NewRFC3161 returns the attester for an authority. gap is the least time between
// two requests. Tokens that cannot be read are kept in unreadDir.
func NewRFC3161(cfg Config, url config.AuthorityURL, gap time.Duration, unreadDir string) Attester {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: maxAtOnce}
	return &authority{
		Config:   cfg,
		url:      url,
		client:   &http.Client{Timeout: requestTimeout, Transport: transport},
		pace:     newPace(gap),
		unread:   &unreadTokens{dir: unreadDir, anchors: map[anchor.ID]bool{}},
		due:      pause.NewSignal(),
		warnings: rate.Sometimes{Interval: time.Minute},
	}
}

func (a *authority) Notify() { a.due.Notify() }

func (a *authority) Health() overview.Attester {
	health := overview.Attester{Kind: "rfc3161", URL: a.url.String()}
	health.Waiting, health.WaitingSince = a.Index.UnstampedBacklog()
	if trouble := a.trouble.Load(); trouble != nil {
		health.Trouble = *trouble
	}
	return health
}

func (a *authority) Run(ctx context.Context) {
	defer a.client.CloseIdleConnections()
	for ctx.Err() == nil {
		switch asked, err := a.round(ctx); {
		case err != nil:
			pause.For(ctx, time.Second) // the journal's trouble is reported elsewhere
		case asked == 0:
			// The bound also finds what another daemon left.
			a.due.Wait(ctx, longestWait)
		}
	}
}

// round tries once for each anchor that awaits a token, oldest first.
func (a *authority) round(ctx context.Context) (asked int, err error) {
	if err := a.Index.Sync(ctx); err != nil {
		return 0, err
	}
	var requests sync.WaitGroup
	defer requests.Wait()
	for key := range a.Index.Unstamped() {
		if a.unread.mustWait(key.ID) {
			continue
		}
		if err := a.pace.begin(ctx); err != nil {
			return asked, err
		}
		asked++
		requests.Go(func() {
			err := a.attest(ctx, key)
			if err != nil && ctx.Err() == nil {
				a.complain(err)
			}
			// The authority has done its part, so the next anchor need not wait.
			if errors.Is(err, errUnread) {
				err = nil
			}
			a.pace.end(err)
		})
	}
	return asked, nil
}

func (a *authority) complain(err error) {
	a.trouble.Store(new(err.Error()))
	a.warnings.Do(func() {
		a.Log.Warn("anchors await their time-stamps; will retry, and `anchord doctor` says what to do", "err", err)
	})
}

// attest stores the token's event before any relay gets it, as with an anchor's.
func (a *authority) attest(ctx context.Context, key journal.Key) error {
	e, err := a.Journal.Latest(ctx, key)
	if err != nil || !e.AwaitsTimestamp() {
		return err
	}
	token, statement, err := a.obtain(ctx, e)
	if err != nil {
		return err
	}
	a.trouble.Store(nil)
	a.unread.forget(key.ID)

	carrier, err := token.Event(e.Event, a.Journal.Now())
	if err != nil {
		return err
	}
	if err := a.Key.SignEvent(ctx, carrier); err != nil {
		return err
	}
	e, err = a.Journal.Update(ctx, e, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		return lifecycle.Stamp(prev.Record, record.Timestamp{Event: carrier, Time: statement.Time}, now), nil
	})
	if err != nil { // it may have been stored all the same
		e, _ = a.Journal.Latest(context.WithoutCancel(ctx), key)
	}
	if e.Revision > 0 {
		a.Deliver(e)
	}
	return err
}

var errUnread = errors.New("the authority's token cannot be used")

func (a *authority) obtain(ctx context.Context, e journal.Entry) (stamp.Token, stamp.Statement, error) {
	if token, statement, ok := a.unread.readable(e.Event); ok {
		return token, statement, nil
	}
	token, statement, err := stamp.Request(ctx, a.client, a.url.Secret(), e.Event)
	var granted interface{ Token() []byte }
	if errors.As(err, &granted) {
		if keepErr := a.unread.keep(e.AnchorID, granted.Token()); keepErr != nil {
			return nil, statement, fmt.Errorf("%w, and the token was not kept: %w", err, keepErr)
		}
		return nil, statement, fmt.Errorf("%w, and is kept in %s: %w", errUnread, a.unread.dir, err)
	}
	if err != nil {
		return nil, statement, fmt.Errorf("ask the authority: %w", err)
	}
	return token, statement, nil
}
