package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
)

func (j *Journal) inputName(in config.Input) string {
	return names.Input(j.cfg.RootsStream, string(in.Source))
}

// inputDescription tells an input's stream from someone else's of the same name.
const inputDescription = "An input's messages that have no record yet"

// inputStream keeps an input's messages until they have a record.
func (j *Journal) inputStream(in config.Input) jetstream.StreamConfig {
	s := j.newStream(j.inputName(in), inputDescription, in.Subject)
	s.Retention = jetstream.WorkQueuePolicy
	s.NoAck = true // or a requester would take our acknowledgement for its reply
	return s
}

// Input returns the durable consumer of an input's messages.
func (j *Journal) Input(ctx context.Context, in config.Input) (jetstream.Consumer, error) {
	name := j.inputName(in)
	if in.Stream != "" {
		q := j.newQueue(string(in.Stream), name, func(ctx context.Context) error { return j.inspectInput(ctx, in) })
		q.filter = in.Subject
		return q.Open(ctx)
	}
	q := j.newQueue(name, name, func(ctx context.Context) error {
		if err := j.inspectInput(ctx, in); err != nil {
			return err
		}
		_, err := j.ensure(ctx, j.inputStream(in))
		return err
	})
	q.captured = in.Subject
	return q.Open(ctx)
}

// inspectInput changes nothing.
func (j *Journal) inspectInput(ctx context.Context, in config.Input) error {
	if in.Stream == "" {
		holder, err := j.js.StreamNameBySubject(ctx, in.Subject)
		if errors.Is(err, jetstream.ErrStreamNotFound) || holder == j.inputName(in) {
			return nil
		} else if err != nil {
			return err
		}
		return fmt.Errorf("the stream %s already takes %s; name it as the input's stream", holder, in.Subject)
	}
	s, err := j.js.Stream(ctx, string(in.Stream))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("there is no stream %s; correct the name, or leave it out", in.Stream)
	} else if err != nil {
		return err
	}
	have := s.CachedInfo().Config
	holds := func(subject string) bool { return server.SubjectsCollide(subject, in.Subject) }
	switch {
	case have.Retention != jetstream.LimitsPolicy:
		return fmt.Errorf("the stream %s has %s retention, so to read it would change what it keeps; name a stream with limits retention that copies it", in.Stream, have.Retention)
	case have.Mirror == nil && have.Sources == nil && have.SubjectTransform == nil && !slices.ContainsFunc(have.Subjects, holds):
		return fmt.Errorf("the stream %s holds %q, and not %s; correct the subject", in.Stream, have.Subjects, in.Subject)
	}
	return nil
}
