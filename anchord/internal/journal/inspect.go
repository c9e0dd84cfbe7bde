package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
)

// An Inspection is what [Inspect] found.
type Inspection struct {
	// Streams are the daemon's own, with the journal first. After an error, those
	// that were not reached count as missing.
	Streams []StreamReport
	// GroupsOff is set if the server could commit in groups and the journal does not.
	GroupsOff bool
	// VersionUnknown is set if the journal needs [SafeVersion], and the server that
	// keeps it does not state its own.
	VersionUnknown bool
}

// A StreamReport is the state of one of the daemon's streams.
type StreamReport struct {
	Name string
	// Exists and Outdated tell whether a start would create it, or update it.
	Exists, Outdated bool
	// Limit is the one that it will have after a start, or zero for none.
	Used, Limit config.Size
	// NearlyFull is set if it will soon refuse messages.
	NearlyFull bool
}

// Inspect returns, as its error, what would keep [Open] or an input from working.
// It changes nothing.
func Inspect(ctx context.Context, nc *nats.Conn, cfg config.NATS, inputs []config.Input) (found Inspection, err error) {
	j, err := attach(nc, cfg)
	if err != nil {
		return found, err
	}
	streams := []jetstream.StreamConfig{j.recordsStream(), j.rootsStream(), j.deadLetterStream()}
	for _, in := range inputs {
		if in.Stream == "" {
			streams = append(streams, j.inputStream(in))
		}
	}
	for _, want := range streams {
		found.Streams = append(found.Streams, StreamReport{Name: want.Name, Limit: cfg.MaxBytes})
	}

	if err := j.checkServer(j.recordsStream()); err != nil {
		return found, err
	}
	// Inputs come first, since their advice on a subject that is taken is their own.
	for _, in := range inputs {
		if err := j.inspectInput(ctx, in); err != nil {
			return found, fmt.Errorf("input %s: %w", in.Source, advise(err))
		}
	}
	for i, want := range streams {
		next, err := j.inspect(ctx, want, &found.Streams[i])
		if err != nil {
			return found, fmt.Errorf("stream %s: %w", want.Name, advise(err))
		}
		if i == 0 {
			found.GroupsOff = j.couldAllowGroups(next)
			found.VersionUnknown = j.version(next) == "" && (next.Replicas > 1 || next.MaxBytes > 0)
		}
	}
	return found, nil
}

// inspect fills in the report, and returns the configuration that the stream will
// have after a start.
func (j *Journal) inspect(ctx context.Context, want jetstream.StreamConfig, report *StreamReport) (next jetstream.StreamConfig, err error) {
	s, err := j.js.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return want, j.checkSubjectIsFree(ctx, want.Subjects[0])
	} else if err != nil {
		return want, err
	}
	info := s.CachedInfo()
	next, report.Outdated, err = j.plan(info, want)
	report.Exists = true
	report.Used = config.Size(info.State.Bytes)
	report.Limit = config.Size(max(next.MaxBytes, 0))
	report.NearlyFull = next.Discard == jetstream.DiscardNew && nearlyFull(info.State.Bytes, next.MaxBytes)
	return next, err
}

func (j *Journal) checkSubjectIsFree(ctx context.Context, subject string) error {
	_, err := j.js.StreamNameBySubject(ctx, subject)
	switch {
	case err == nil:
		return &jetstream.APIError{ErrorCode: codeSubjectsOverlap} // as its creation would
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil
	}
	return err
}

// CheckAccount returns the error that the account's limits would give a start.
func (found Inspection) CheckAccount(account jetstream.Tier, cfg config.NATS) error {
	limits := account.Limits
	streams := account.Streams
	reserved := int64(account.ReservedStore)
	for _, s := range found.Streams {
		if s.Exists {
			continue
		}
		streams++
		reserved += int64(cfg.MaxBytes)
		var code jetstream.ErrorCode
		switch {
		case limits.MaxBytesRequired && cfg.MaxBytes == 0:
			code = codeMaxBytesRequired
		case limits.StoreMaxStreamBytes > 0 && int64(cfg.MaxBytes) > limits.StoreMaxStreamBytes:
			code = codeMaxBytesTooLarge
		case limits.MaxStreams > 0 && streams > limits.MaxStreams:
			code = codeTooManyStreams
		case limits.MaxStore >= 0 && reserved > limits.MaxStore:
			code = codeCannotReserve
		default:
			continue
		}
		return fmt.Errorf("stream %s: %w", s.Name, advise(&jetstream.APIError{ErrorCode: code}))
	}
	return nil
}
