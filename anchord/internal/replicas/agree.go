package replicas

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
)

// The names of the batch settings.
const (
	windowSetting  = "batch.window"
	exceptSetting  = "batch.except"
	recordsSetting = "batch.records"
)

// WithBatch adds the batch settings.
func (s Settings) WithBatch(b config.Batch) Settings {
	var except []string
	for _, source := range b.Except {
		except = append(except, string(source))
	}
	slices.Sort(except)
	s[windowSetting] = b.Window.String()
	s[exceptSetting] = "[" + strings.Join(slices.Compact(except), ", ") + "]"
	s[recordsSetting] = string(b.Records)
	return s
}

// needsAgreement is false for a daemon that sets at most a window. Each of its anchors
// has a record, and so a compare-and-swap of its own.
func (s Settings) needsAgreement() bool {
	return s[recordsSetting] == string(config.RecordsBatch) || len(s[exceptSetting]) > len("[]")
}

// conflictWith names a batch setting in which two daemons must not differ, and do.
func (s Settings) conflictWith(other Replica) error {
	for _, d := range s.Compare(other) {
		if strings.HasPrefix(d.Setting, "batch.") && (s.needsAgreement() || other.Settings.needsAgreement()) {
			return fmt.Errorf("%s is %s here, and %s in the running daemon %s; stop every daemon before you change it", d.Setting, d.Ours, d.Theirs, d.Replica)
		}
	}
	return nil
}

// askTimeout ends the wait of a user who may not ask.
const askTimeout = 2 * time.Second

// RequireAgreement fails if a running daemon batches in another way. One could
// otherwise sign a root that the other has just listed in a compact batch.
//
// Call it after [Peers.Listen], so that of two daemons that start together at least
// one hears of the other, and before this daemon answers calls.
func (p *Peers) RequireAgreement(ctx context.Context, compactJournal bool) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	ours := p.ours()
	running, err := Ask(ctx, p.nc, p.prefix)
	if err != nil && (ours.needsAgreement() || compactJournal) {
		return fmt.Errorf("%w; with compact batches or batch.except, this NATS user must be allowed to publish to %s", err, p.prefix.Replicas())
	}
	running = slices.DeleteFunc(running, func(r Replica) bool { return r.ID == p.id })
	for _, other := range running {
		if err := ours.conflictWith(other); err != nil {
			return err
		}
	}
	if len(running) == 0 && ours.needsAgreement() {
		return p.refuseEarlierRelease(ctx)
	}
	return nil
}

// refuseEarlierRelease looks for a daemon that answers calls, and does not say what
// its settings are.
func (p *Peers) refuseEarlierRelease(ctx context.Context) error {
	_, err := p.nc.RequestWithContext(ctx, p.prefix.Call(names.Status), nil)
	if err == nil {
		return errors.New("a daemon of an earlier release is using this journal; stop it before you set batch.records or batch.except")
	}
	if errors.Is(err, nats.ErrNoResponders) || ctx.Err() != nil {
		return nil //nolint:nilerr // this user need not be allowed to call
	}
	return err
}
