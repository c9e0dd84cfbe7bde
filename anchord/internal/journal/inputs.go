package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
)

// inputName names an input's consumer, and its stream if that is ours.
func (j *Journal) inputName(in config.Input) string {
	return fmt.Sprintf("%s_%s", j.cfg.RootsStream, in.Source)
}

// Input returns the durable consumer of an input's messages.
func (j *Journal) Input(ctx context.Context, in config.Input) (jetstream.Consumer, error) {
	stream, want := string(in.Stream), jetstream.ConsumerConfig{Durable: j.inputName(in), AckPolicy: jetstream.AckExplicitPolicy, AckWait: pull.AckWait}
	want.MaxAckPending = -1 // intake bounds what it holds, which may be a whole window
	err := j.inspectInput(ctx, in)
	if stream != "" {
		want.FilterSubject = in.Subject
	} else if stream = j.inputName(in); err == nil {
		err = j.capture(ctx, stream, in.Subject)
	}
	if err != nil {
		return nil, err
	}
	return j.js.CreateOrUpdateConsumer(ctx, stream, want)
}

// capture keeps a subject's messages until they have a record.
func (j *Journal) capture(ctx context.Context, name, subject string) error {
	want := jetstream.StreamConfig{
		Name: name, Description: "An input's messages that have no record yet", Subjects: []string{subject},
		Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew,
		NoAck: true, // or a requester would take our acknowledgement for its reply
	}
	if s, err := j.js.Stream(ctx, name); err == nil && s.CachedInfo().Config.Description == want.Description {
		if have := s.CachedInfo().Config; !slices.Equal(have.Subjects, want.Subjects) {
			have.Subjects = want.Subjects
			if _, err := j.js.UpdateStream(ctx, have); err != nil {
				return fmt.Errorf("stream %s: %w", name, advise(err))
			}
		}
	}
	_, err := j.ensure(ctx, want)
	return err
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
