package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
)

// Inspect returns what would keep [Open] or an input from working, and creates
// nothing.
func Inspect(ctx context.Context, nc *nats.Conn, cfg config.NATS, inputs []config.Input) error {
	j, err := attach(nc, cfg)
	if err != nil {
		return err
	}
	for _, want := range []jetstream.StreamConfig{j.recordsStream(), j.rootsStream(), j.deadLetterStream()} {
		if err := j.inspect(ctx, want); err != nil {
			return fmt.Errorf("stream %s: %w", want.Name, advise(err))
		}
	}
	for _, in := range inputs {
		if err := j.inspectInput(ctx, in); err != nil {
			return fmt.Errorf("input %s: %w", in.Source, err)
		}
	}
	return nil
}

func (j *Journal) inspect(ctx context.Context, want jetstream.StreamConfig) error {
	want.Replicas = int(j.cfg.Replicas)
	s, err := j.js.Stream(ctx, want.Name)
	if err == nil {
		return fits(s.CachedInfo().Config, want)
	} else if errors.Is(err, jetstream.ErrStreamNotFound) {
		_, err = j.js.StreamNameBySubject(ctx, want.Subjects[0])
	}
	if err == nil {
		return &jetstream.APIError{ErrorCode: codeSubjectsOverlap} // as its creation would
	} else if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}
