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
	j, err := attach(nc, cfg)
	if err != nil {
		return nil, err
	}
	records := j.recordsStream()
	records.AllowAtomicPublish = takesGroups(nc.ConnectedServerVersion())
	if j.records, err = j.ensure(ctx, records); err != nil {
		return nil, err
	}
	j.writer.js, j.writer.groups = j.js, j.records.CachedInfo().Config.AllowAtomicPublish
	if _, err := j.ensure(ctx, j.rootsStream()); err != nil {
		return nil, err
	}
	return j, j.ensureDeadLetter(ctx)
}

func attach(nc *nats.Conn, cfg config.NATS) (*Journal, error) {
	js, err := names.JetStream(nc, cfg.Domain, jetstream.WithPublishAsyncTimeout(writeTimeout), jetstream.WithDefaultTimeout(writeTimeout))
	return &Journal{Now: time.Now, js: js, cfg: cfg, guard: newGuard()}, err
}

func (j *Journal) recordsStream() jetstream.StreamConfig {
	p := j.cfg.Prefix
	return jetstream.StreamConfig{
		Name:        string(j.cfg.JournalStream),
		Description: "Every record of every anchor",
		Subjects:    []string{p.Under("journal.>")},
		DenyDelete:  true,
		DenyPurge:   true,
		// The server confirms, so a subscriber sees only what was stored.
		RePublish: &jetstream.RePublish{Source: p.Under("journal.>"), Destination: p.Under("anchors.>")},
	}
}

func (j *Journal) rootsStream() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        string(j.cfg.RootsStream),
		Description: "Requests that have no record yet",
		Subjects:    []string{j.cfg.Prefix.Roots(">")},
		// A request, and any manifest in it, is deleted once it has a record.
		Retention: jetstream.WorkQueuePolicy,
		Discard:   jetstream.DiscardNew,
	}
}

func (j *Journal) deadLetterStream() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:              string(j.cfg.DeadLetterStream),
		Description:       "The bytes of rejected requests",
		Subjects:          []string{j.cfg.Prefix.Under("dead.>")},
		MaxAge:            j.cfg.DeadLetterTTL.Duration,
		MaxMsgsPerSubject: 1,
	}
}

func takesGroups(version string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // what cannot be read counts as old
	return major > 2 || major == 2 && minor >= 12
}

func (j *Journal) ensureDeadLetter(ctx context.Context) error {
	ttl := j.cfg.DeadLetterTTL.Duration
	s, err := j.ensure(ctx, j.deadLetterStream())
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
func (j *Journal) ensure(ctx context.Context, want jetstream.StreamConfig) (jetstream.Stream, error) {
	want.Replicas = int(j.cfg.Replicas)
	s, err := j.js.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		s, err = j.js.CreateStream(ctx, want)
	}
	if err == nil {
		err = fits(s.CachedInfo().Config, want)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", want.Name, advise(err))
	}
	return s, nil
}

// Codes of the server's that nats.go does not name.
const (
	codeNoPeers         jetstream.ErrorCode = 10005
	codeNoLeader        jetstream.ErrorCode = 10008
	codeSubjectsOverlap jetstream.ErrorCode = 10065
	codeNotClustered    jetstream.ErrorCode = 10074
)

func codeOf(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}

// advise adds what to do about a server that will not make a stream.
func advise(err error) error {
	switch code := codeOf(err); {
	case errors.Is(err, nats.ErrNoResponders), code == jetstream.JSErrCodeJetStreamNotEnabled, code == jetstream.JSErrCodeJetStreamNotEnabledForAccount:
		return errors.New("the NATS server has no JetStream here; start it with -js, enable JetStream for this account, or check nats.domain")
	case code == codeSubjectsOverlap:
		return errors.New("another stream already takes its subjects; narrow that one, or choose another nats.prefix")
	case code == codeNotClustered, code == codeNoPeers:
		return fmt.Errorf("%w; nats.replicas needs a cluster with that many JetStream servers running", err)
	}
	return err
}

// Unsettled reports whether an error may only mean that a cluster is electing a
// leader.
func Unsettled(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || codeOf(err) == codeNoLeader
}

func fits(have, want jetstream.StreamConfig) error {
	var fault string
	switch {
	case !slices.Equal(have.Subjects, want.Subjects):
		fault = fmt.Sprintf("has the subjects %q, not %q", have.Subjects, want.Subjects)
	case have.Storage != jetstream.FileStorage || have.Retention != want.Retention:
		fault = fmt.Sprintf("is not a file stream with %s retention", want.Retention)
	case have.Replicas < want.Replicas:
		return fmt.Errorf("it has %d replicas, not %d; run `nats stream edit %s --replicas %[2]d`, or lower nats.replicas", have.Replicas, want.Replicas, want.Name)
	case want.Retention == jetstream.WorkQueuePolicy && expires(have):
		fault = "lets requests expire before they have a record"
	case want.RePublish == nil:
		return nil
	case have.RePublish == nil || *have.RePublish != *want.RePublish:
		fault = "does not republish to " + want.RePublish.Destination
	case !have.DenyDelete || !have.DenyPurge || expires(have):
		fault = "lets records be deleted or expire"
	case have.AllowDirect:
		fault = "allows direct reads, which a replica that lags may answer"
	default:
		return nil
	}
	return fmt.Errorf("it exists but %s; correct it, or choose another nats.prefix and other stream names", fault)
}

func expires(s jetstream.StreamConfig) bool {
	return s.MaxAge > 0 || s.MaxMsgsPerSubject > 0 || s.Discard == jetstream.DiscardOld && (s.MaxMsgs > 0 || s.MaxBytes > 0)
}

// Requests returns the durable consumer of queued requests.
func (j *Journal) Requests(ctx context.Context) (jetstream.Consumer, error) {
	consumer, err := j.js.CreateOrUpdateConsumer(ctx, string(j.cfg.RootsStream), jetstream.ConsumerConfig{
		Durable: "anchord", AckPolicy: jetstream.AckExplicitPolicy, AckWait: pull.AckWait,
		MaxAckPending: -1, // each daemon bounds what it takes
	})
	if err != nil {
		return nil, fmt.Errorf("consume stream %s: %w", j.cfg.RootsStream, err)
	}
	return consumer, nil
}
