package bunker

import (
	"context"
	"errors"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/relay"
)

// Available returns an error if the signer is known not to be able to sign an event of
// this kind now. It waits only for the outcome of the first connection.
func (s *Signer) Available(ctx context.Context, kind int) error {
	select {
	case <-s.state.known:
	case <-ctx.Done():
	}
	if obstacle := s.state.obstacle(kind); obstacle != nil {
		return unavailable(obstacle)
	}
	return nil
}

// AwaitRetry returns once an event of this kind is worth another try, or with false,
// once ctx has ended. While the signer refuses, one caller at a time gets a try, however
// many wait.
func (s *Signer) AwaitRetry(ctx context.Context, kind int) bool {
	for ctx.Err() == nil && s.open.Err() == nil {
		o := s.state.outlook(kind)
		if o.obstacle == nil && !o.failing {
			return true
		}
		var turn <-chan time.Time
		if o.obstacle == nil {
			turn = s.retries.C
		}
		select {
		case <-turn:
			return true
		case <-o.improved:
		case <-ctx.Done():
		case <-s.open.Done():
		}
	}
	return false
}

// Patient returns a signer that waits for this one for as long as its context lasts.
func (s *Signer) Patient() relay.Signer { return patient{s} }

type patient struct{ *Signer }

func (p patient) SignEvent(ctx context.Context, ev *nostr.Event) error {
	for {
		err := p.Signer.SignEvent(ctx, ev)
		if !errors.Is(err, ErrUnavailable) || !p.AwaitRetry(ctx, ev.Kind) {
			return err
		}
	}
}

// Health says how the signer is doing. It never waits.
func (s *Signer) Health() overview.RemoteSigner {
	health := overview.RemoteSigner{ClientKey: s.cfg.ClientKey.Public().String()}
	for _, url := range s.cfg.URI.Relays {
		health.Relays = append(health.Relays, url.String())
	}
	if link, since, err := s.state.trouble(); err != nil {
		health.Trouble = err.Error()
		health.TroubleSince = since.UTC()
		health.ApprovalLink = link
	}
	return health
}
