// Package watch is a third party's watcher. It follows some signers on some
// relays, keeps every anchor, and signs what it saw and when. It is specified
// in docs/time.md.
//
// Each relay has a follower, which sends sightings to the one keeper. The
// keeper owns the archive, and hands each observation to the publishers only
// once it is on disk.
package watch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// Options configure a watcher.
type Options struct {
	// Dir holds the archive. It is made if there is none.
	Dir     string
	Key     *relay.Key
	Signers []relay.PublicKey
	Relays  []relay.URL
	// Policy, if set, gives the signers their periods, operators and sources.
	Policy *policy.Policy
	// Window is how long sightings are gathered into one observation.
	Window time.Duration
	// Rescan is how often each relay is read to the end.
	Rescan time.Duration
	// Alert hears of each new alert. After a crash it may hear of one again.
	Alert  func(Alert)
	Logger *slog.Logger
}

// The defaults of [Options].
const (
	DefaultWindow = 2 * time.Second
	DefaultRescan = time.Hour
)

// patience is how long a scan waits at its place for a rate limit. To give up
// means to start again, which costs the relay more.
const patience = 15 * time.Minute

// Run watches until the context ends, which is no error.
func Run(ctx context.Context, opts Options) error {
	opts.Window, opts.Rescan = cmp.Or(opts.Window, DefaultWindow), cmp.Or(opts.Rescan, DefaultRescan)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	switch {
	case len(opts.Signers) == 0 || len(opts.Relays) == 0:
		return errors.New("name at least one signer to follow, and one relay")
	case slices.Contains(opts.Signers, opts.Key.Public()):
		return errors.New("the watcher's key is a signer's, and a signer never counts as its own watcher")
	}
	k, err := newKeeper(opts)
	if err != nil {
		return err
	}
	opts.Logger.Info("watching", "watcher", opts.Key.String(), "signers", len(opts.Signers), "relays", len(k.outboxes), "kept", len(k.memory.events))

	group, ctx := errgroup.WithContext(ctx)
	for i, url := range opts.Relays {
		if slices.ContainsFunc(opts.Relays[:i], func(u relay.URL) bool { return u.String() == url.String() }) {
			continue
		}
		client := relay.NewClient(url, relay.Options{Key: opts.Key, Timeout: time.Minute, Patience: patience, Logger: opts.Logger})
		defer client.Close()
		f := &follower{keeper: k, client: client, url: url.String()}
		group.Go(func() error { f.follow(ctx); return nil })
		group.Go(func() error { return f.publish(ctx) })
	}
	group.Go(func() error { return k.run(ctx) })
	return errors.Join(group.Wait(), k.archive.close())
}

// An Alert is something that an auditor should look into.
type Alert struct {
	Kind AlertKind `json:"alert"`
	// At is when the watcher noticed.
	At       time.Time  `json:"at"`
	Signer   string     `json:"signer,omitzero"`
	EventID  string     `json:"event_id,omitzero"`
	AnchorID *anchor.ID `json:"anchor_id,omitzero"`
	Relay    string     `json:"relay,omitzero"`
	// Others are the rival's event, the other side of a fork, or the events that a request would delete.
	Others []string `json:"other_event_ids,omitempty"`
	Detail string   `json:"detail"`
}

// An AlertKind says what happened. Later versions may add kinds.
type AlertKind string

// The kinds.
const (
	Rival      AlertKind = "rival"      // an operator gave one scope or head two roots or lists
	Fork       AlertKind = "fork"       // a head's proof does not hold, or two heads cannot be one log
	Deletion   AlertKind = "deletion"   // a signer asked relays to delete events
	Vanished   AlertKind = "vanished"   // a relay that served an anchor now says that it has none
	Backdated  AlertKind = "backdated"  // an anchor appeared long after the time that it claims
	Incomplete AlertKind = "incomplete" // a relay could not be read to the end
)
