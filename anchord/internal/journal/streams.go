package journal

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lists"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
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
	if err := j.checkServer(j.recordsStream()); err != nil {
		return nil, err
	}
	j.records, err = j.ensure(ctx, j.recordsStream())
	if err != nil {
		return nil, err
	}
	j.compact.Store(slices.Contains(j.records.CachedInfo().Config.Subjects, j.compactMarker()))
	if err := j.restoreCompactMarker(ctx); err != nil {
		return nil, err
	}
	j.allowGroups(ctx)
	j.writer.js = j.js
	j.writer.groups = j.records.CachedInfo().Config.AllowAtomicPublish
	if _, err := j.ensure(ctx, j.rootsStream()); err != nil {
		return nil, err
	}
	_, err = j.ensure(ctx, j.deadLetterStream())
	return j, err
}

func attach(nc *nats.Conn, cfg config.NATS) (*Journal, error) {
	js, err := names.JetStream(nc, cfg.Domain, jetstream.WithPublishAsyncTimeout(writeTimeout), jetstream.WithDefaultTimeout(writeTimeout))
	return &Journal{Now: time.Now, js: js, cfg: cfg, guard: newGuard(), recent: newRecent(), lists: lists.NewCache()}, err
}

// newStream returns what all our streams have in common. When one is full it
// refuses new messages, since the server's default is to delete the oldest.
func (j *Journal) newStream(name, description, subject string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        name,
		Description: description,
		Subjects:    []string{subject},
		Replicas:    int(j.cfg.Replicas),
		MaxBytes:    int64(j.cfg.MaxBytes),
		Discard:     jetstream.DiscardNew,
	}
}

func (j *Journal) recordsStream() jetstream.StreamConfig {
	p := j.cfg.Prefix
	s := j.newStream(string(j.cfg.JournalStream), "Every record of every anchor", p.Under("journal.>"))
	s.DenyDelete = true
	s.DenyPurge = true
	// The server confirms, so a subscriber sees only what was stored.
	s.RePublish = &jetstream.RePublish{Source: p.Under("journal.>"), Destination: p.Under("anchors.>")}
	s.AllowAtomicPublish = atLeast(j.localVersion(), GroupsVersion)
	return s
}

func (j *Journal) rootsStream() jetstream.StreamConfig {
	s := j.newStream(string(j.cfg.RootsStream), "Requests that have no record yet", j.cfg.Prefix.Roots(">"))
	// A request, and any manifest in it, is deleted once it has a record.
	s.Retention = jetstream.WorkQueuePolicy
	return s
}

func (j *Journal) deadLetterStream() jetstream.StreamConfig {
	s := j.newStream(string(j.cfg.DeadLetterStream), "The bytes of rejected requests", j.cfg.Prefix.Under("dead.>"))
	s.MaxAge = j.cfg.DeadLetterTTL.Duration
	s.MaxMsgsPerSubject = 1
	s.Discard = jetstream.DiscardOld // these expire anyway, and must not hold up a rejection
	return s
}

// ensure creates a stream, or checks the one that exists and applies our
// settings to it.
func (j *Journal) ensure(ctx context.Context, want jetstream.StreamConfig) (jetstream.Stream, error) {
	s, err := j.js.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		s, err = j.js.CreateStream(ctx, want)
	}
	if err == nil {
		s, err = j.update(ctx, s, want)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", want.Name, advise(err))
	}
	return s, nil
}

func (j *Journal) update(ctx context.Context, s jetstream.Stream, want jetstream.StreamConfig) (jetstream.Stream, error) {
	next, changed, err := j.plan(s.CachedInfo(), want)
	if err != nil || !changed {
		return s, err
	}
	return j.js.UpdateStream(ctx, next)
}

// plan returns an existing stream's configuration with our settings applied, or
// why the stream cannot be used. The rest is kept, so that an operator's own
// placement and limits survive.
func (j *Journal) plan(info *jetstream.StreamInfo, want jetstream.StreamConfig) (next jetstream.StreamConfig, changed bool, err error) {
	next = info.Config
	if next.Description == inputDescription && want.Description == inputDescription {
		next.Subjects = want.Subjects
	}
	if slices.Contains(next.Subjects, j.compactMarker()) {
		want.Subjects = append(slices.Clip(want.Subjects), j.compactMarker())
	}
	if want.MaxAge > 0 {
		next.MaxAge = want.MaxAge
		next.Duplicates = min(next.Duplicates, want.MaxAge)
	}
	// A limit is never lowered: the server would delete whatever is past it.
	if want.MaxBytes > max(next.MaxBytes, 0) {
		if next.MaxBytes <= 0 && want.Discard == jetstream.DiscardNew && nearlyFull(info.State.Bytes, want.MaxBytes) {
			return next, false, fmt.Errorf("it already holds %s, so a limit of %s could delete some; raise nats.max_bytes", config.Size(info.State.Bytes), j.cfg.MaxBytes)
		}
		next.MaxBytes = want.MaxBytes
		next.Discard = want.Discard
	}
	if err := fits(next, want); err != nil {
		return next, false, err
	}
	if want.Name == string(j.cfg.JournalStream) {
		err = j.checkServer(next)
	}
	return next, !reflect.DeepEqual(next, info.Config), err
}

// allowGroups turns group commit on for a journal that an older server made.
// The daemon works without it, so a failure is left for doctor to report.
func (j *Journal) allowGroups(ctx context.Context) {
	next := j.records.CachedInfo().Config
	if !j.couldAllowGroups(next) {
		return
	}
	// A server does not answer a user who may not update the stream.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	next.AllowAtomicPublish = true
	if updated, err := j.js.UpdateStream(ctx, next); err == nil {
		j.records = updated
	}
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
