package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
)

// writeTimeout bounds the wait for the server to acknowledge a write.
const writeTimeout = 10 * time.Second

// Open returns the journal, creating the daemon's three streams where they do
// not exist.
func Open(ctx context.Context, nc *nats.Conn, cfg config.NATS) (*Journal, error) {
	js, err := names.JetStream(nc, cfg.Domain, jetstream.WithPublishAsyncTimeout(writeTimeout), jetstream.WithDefaultTimeout(writeTimeout))
	if err != nil {
		return nil, err
	}
	j := &Journal{js: js, cfg: cfg}
	p := cfg.Prefix
	if j.records, err = ensure(ctx, js, jetstream.StreamConfig{
		Name:        string(cfg.JournalStream),
		Description: "Every record of every anchor",
		Subjects:    []string{p.Under("journal.>")},
		DenyDelete:  true,
		DenyPurge:   true,
		// The server confirms, so a subscriber sees only what was stored.
		RePublish: &jetstream.RePublish{Source: p.Under("journal.>"), Destination: p.Under("anchors.>")},
	}); err != nil {
		return nil, err
	}
	if _, err := ensure(ctx, js, jetstream.StreamConfig{
		Name:        string(cfg.RootsStream),
		Description: "Requests that have no record yet",
		Subjects:    []string{p.Roots(">")},
		// A request, and any manifest in it, is deleted once it has a record.
		Retention: jetstream.WorkQueuePolicy,
		Discard:   jetstream.DiscardNew,
	}); err != nil {
		return nil, err
	}
	return j, j.ensureDeadLetter(ctx)
}

func (j *Journal) ensureDeadLetter(ctx context.Context) error {
	ttl := j.cfg.DeadLetterTTL.Duration
	s, err := ensure(ctx, j.js, jetstream.StreamConfig{
		Name:              string(j.cfg.DeadLetterStream),
		Description:       "The bytes of rejected requests",
		Subjects:          []string{j.cfg.Prefix.Under("dead.>")},
		MaxAge:            ttl,
		MaxMsgsPerSubject: 1,
	})
	if err != nil || s.CachedInfo().Config.MaxAge == ttl {
		return err
	}
	changed := s.CachedInfo().Config
	changed.MaxAge, changed.Duplicates = ttl, min(changed.Duplicates, ttl)
	if _, err := j.js.UpdateStream(ctx, changed); err != nil {
		return fmt.Errorf("apply nats.dead_letter_ttl: %w", err)
	}
	return nil
}

// ensure creates a stream, or checks the one that exists. It changes nothing,
// so that an operator's own placement and limits survive.
func ensure(ctx context.Context, js jetstream.JetStream, want jetstream.StreamConfig) (jetstream.Stream, error) {
	s, err := js.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		s, err = js.CreateStream(ctx, want)
	}
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return nil, errors.New("the NATS server has no JetStream here; start it with -js, or check nats.domain")
	case err == nil:
		err = fits(s.CachedInfo().Config, want)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", want.Name, err)
	}
	return s, nil
}

func fits(have, want jetstream.StreamConfig) error {
	var fault string
	switch {
	case !slices.Equal(have.Subjects, want.Subjects):
		fault = fmt.Sprintf("has the subjects %q, not %q", have.Subjects, want.Subjects)
	case have.Storage != jetstream.FileStorage || have.Retention != want.Retention:
		fault = fmt.Sprintf("is not a file stream with %s retention", want.Retention)
	case want.RePublish == nil:
		return nil
	case have.RePublish == nil || *have.RePublish != *want.RePublish:
		fault = "does not republish to " + want.RePublish.Destination
	case !have.DenyDelete || !have.DenyPurge || have.MaxAge > 0 || have.MaxMsgsPerSubject > 0 ||
		have.Discard == jetstream.DiscardOld && (have.MaxMsgs > 0 || have.MaxBytes > 0):
		fault = "lets records be deleted or expire"
	default:
		return nil
	}
	return fmt.Errorf("it exists but %s; correct it, or choose another nats.prefix and other stream names", fault)
}

// Requests returns the durable consumer of queued requests.
func (j *Journal) Requests(ctx context.Context) (jetstream.Consumer, error) {
	consumer, err := j.js.CreateOrUpdateConsumer(ctx, string(j.cfg.RootsStream), jetstream.ConsumerConfig{
		Durable: "anchord", AckPolicy: jetstream.AckExplicitPolicy, AckWait: pull.AckWait,
	})
	if err != nil {
		return nil, fmt.Errorf("consume stream %s: %w", j.cfg.RootsStream, err)
	}
	return consumer, nil
}
