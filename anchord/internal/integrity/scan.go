package integrity

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
)

const (
	// stallLimit is how long a consumer may be silent. A server's consumer can stop
	// for ever at a message that it cannot read, and report nothing.
	stallLimit = 2 * time.Second
	// probeRun is how many messages are read one by one before a consumer is tried again.
	probeRun = 200
	// outageLimit is how long a server may fail to answer before a scan gives up.
	outageLimit = 30 * time.Second
)

// A Message is one that a journal holds.
type Message struct {
	Seq     uint64
	Subject string
	Data    []byte
}

// A Scan reads a journal from end to end. The server checks each message against
// its checksum as it reads it.
type Scan struct {
	// Stream is read as far as it reached when it was looked up.
	Stream jetstream.Stream
	// Visit is called for each message that can be read, in order.
	Visit func(Message) error
	// HeadersOnly spares the network the messages' data.
	HeadersOnly bool
	// Found, if set, is called with the holes so far whenever one has ended.
	Found func(Loss)

	next, last uint64
	holes      Loss
	visitErr   error
}

// Run returns the records that cannot be read. They are no error.
func (s *Scan) Run(ctx context.Context) (Loss, error) {
	s.next = 1
	s.last = s.Stream.CachedInfo().State.LastSeq
	for s.next <= s.last {
		s.consume(ctx)
		if err := s.probe(ctx); err != nil {
			return s.holes, err
		}
	}
	return s.holes, s.visitErr
}

func (s *Scan) visit(m Message) {
	s.visitErr = s.Visit(m)
	s.next++
}

var errInterrupted = errors.New("the run of messages has ended")

// consume is the quick way to read. It ends at any gap, stall or error, and leaves
// it to probe to find out what that means.
func (s *Scan) consume(ctx context.Context) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	stalled := time.AfterFunc(stallLimit, giveUp)
	defer stalled.Stop()

	part := pull.Part{After: s.next - 1, HeadersOnly: s.HeadersOnly}
	_ = pull.Ordered(ctx, s.Stream, part, func(msg jetstream.Msg, seq uint64) error {
		stalled.Stop() // the visitor may be slow
		defer stalled.Reset(stallLimit)
		if seq != s.next || maybeSplitWrongly(msg, s.HeadersOnly) {
			return errInterrupted
		}
		s.visit(Message{seq, msg.Subject(), msg.Data()})
		if s.visitErr != nil || s.next > s.last {
			return errInterrupted
		}
		return nil
	})
}

// probe asks for each message by its number, which the server must answer.
func (s *Scan) probe(ctx context.Context) error {
	for read := 0; read < probeRun && s.next <= s.last && s.visitErr == nil; {
		msg, err := s.get(ctx)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			s.holes.add(Range{s.next, s.next})
			s.next++
			continue
		}
		if err != nil {
			return err
		}
		if s.Found != nil && s.next > 1 && s.holes.Last() == s.next-1 {
			s.Found(s.holes)
		}
		s.visit(Message{msg.Sequence, msg.Subject, msg.Data})
		read++
	}
	return s.visitErr
}

// get outlasts a short outage. A message that is split wrongly counts as not found.
func (s *Scan) get(ctx context.Context) (*jetstream.RawStreamMsg, error) {
	for began := time.Now(); ; {
		msg, err := s.Stream.GetMsg(ctx, s.next)
		if errors.Is(err, nats.ErrBadHeaderMsg) || (err == nil && isSplitWrongly(msg)) {
			return nil, jetstream.ErrMsgNotFound
		}
		if err == nil || errors.Is(err, jetstream.ErrMsgNotFound) {
			return msg, err
		}
		if !pause.For(ctx, time.Second) {
			return nil, context.Cause(ctx)
		}
		if time.Since(began) > outageLimit {
			return nil, fmt.Errorf("the NATS server stopped answering: %w", err)
		}
	}
}

// ReadAll visits every message of a journal that can be read. It returns nil only
// if the journal is whole: it has no hole, no daemon has found a loss in it, and it
// is not being restored.
func ReadAll(ctx context.Context, stream jetstream.Stream, visit func(Message) error) error {
	note, err := ReadNote(stream.CachedInfo().Config.Description)
	if err != nil {
		return err
	}
	scan := Scan{Stream: stream, Visit: visit}
	holes, err := scan.Run(ctx)
	if err != nil {
		return err
	}
	if note.Restoring {
		return ErrRestoring
	}
	return holes.With(note.Lost).Err()
}
