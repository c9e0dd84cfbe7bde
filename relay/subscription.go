package relay

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"
)

// maxReadBytes bounds what one request may bring back.
const maxReadBytes = 16 << 20

// A subscription is one REQ, open until its EOSE, a COUNT, or one round of NIP-77. The
// session's mutex guards it; err may be read once events is closed.
type subscription struct {
	request
	filter nostr.Filter
	// negentropy is the message that a round of NIP-77 opens with. Its one event
	// is the relay's reply.
	negentropy string
	// counts is set for a COUNT, whose one event is likewise the reply.
	counts bool
	// A live one outlasts its EOSE. That closes ready, as does an earlier end. Its
	// limits bound only what waits to be read.
	live  bool
	ready chan struct{}

	// ids are those that it is open under: the first, and that of the latest
	// resend. The one that the relay answers first is the owner.
	ids   []string
	owner string
	// leftOver is the filter that the first id had before.
	leftOver *nostr.Filter
	// ended is set once the relay has said all that it will of stored events.
	ended bool

	events chan jsontext.Value
	// What the relay may still send.
	eventsLeft, bytesLeft int
	finished              bool
	err                   error
}

var errTooMuch = errors.New("the relay sent far more than was asked for")

// subscriptionFor returns the subscription that a message under the id is for,
// or nil.
func (s *session) subscriptionFor(id string) *subscription {
	sub := s.subs[id]
	if sub == nil || sub.finished || sub.owner != "" && sub.owner != id {
		return nil
	}
	return sub
}

func (s *session) onEvent(id string, event jsontext.Value) bool {
	sub := s.subscriptionFor(id)
	if sub == nil || sub.isLeftOver(event) {
		return false
	}
	sub.owner = id
	sub.begun = true
	sub.eventsLeft--
	sub.bytesLeft -= len(event)
	if sub.eventsLeft < 0 && !sub.live || sub.bytesLeft < 0 || len(sub.events) == cap(sub.events) {
		sub.finish(errTooMuch)
		return true
	}
	sub.events <- event
	return true
}

// isLeftOver reports whether a new event was sent for the id's last use, whose
// CLOSE the relay must have dropped.
func (sub *subscription) isLeftOver(event jsontext.Value) bool {
	if sub.begun || sub.leftOver == nil {
		return false
	}
	ev, err := DecodeEvent(event)
	return err == nil && sub.leftOver.Matches(ev) && !sub.filter.Matches(ev)
}

func (s *session) onEOSE(id string) bool {
	sub := s.subscriptionFor(id)
	if sub == nil || sub.ended {
		return false
	}
	sub.owner = id
	sub.ended = true
	s.answered(&sub.request)
	s.useful.Store(true)
	switch {
	case sub.notice != "" && !sub.live:
		sub.finish(&refusalError{text: sub.notice, byNotice: true, answered: true})
	case sub.live:
		close(sub.ready)
	default:
		sub.finish(nil)
	}
	return true
}

func (s *session) onNegentropy(id string, reply jsontext.Value) bool {
	sub := s.subscriptionFor(id)
	return sub != nil && sub.negentropy != "" && s.onEvent(id, reply) && s.onEOSE(id)
}

func (s *session) onClosed(id, text string) bool {
	sub := s.subscriptionFor(id)
	if sub == nil {
		return false
	}
	if id != sub.ids[0] && sub.owner == "" && reasonFor(text) == tooManySubscriptions {
		return true // the resend was one too many, and the first may yet be answered
	}
	s.answered(&sub.request)
	sub.finish(&refusalError{text: text})
	return true
}

func (sub *subscription) finish(err error) {
	if sub.finished {
		return
	}
	sub.finished = true
	sub.err = err
	close(sub.events)
	if sub.live && !sub.ended {
		close(sub.ready)
	}
}

// subscribe sends the subscription's request, and ends it with ctx. Ending it,
// and not its reader, lets what has arrived be seen. The caller must call
// unsubscribe, also after an error.
func (s *session) subscribe(ctx context.Context, sub *subscription) (unsubscribe func(), err error) {
	sub.isRead = true
	sub.bytesLeft = maxReadBytes
	sub.fail = sub.finish
	sub.resend = func() { s.resubscribe(sub) }

	s.mu.Lock()
	id, leftOver := s.takeID()
	sub.ids = []string{id}
	sub.leftOver = leftOver
	s.subs[id] = sub
	s.track(&sub.request)
	s.mu.Unlock()

	stop := context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		sub.finish(sub.explain(context.Cause(ctx)))
	})
	unsubscribe = func() {
		stop()
		s.unsubscribe(ctx, sub)
	}
	return unsubscribe, s.send(ctx, sub.opening(id)...)
}

// resubscribe sends the request again under a new id. The first stays open, since
// the relay may only be slow.
func (s *session) resubscribe(sub *subscription) {
	for _, id := range sub.ids[1:] {
		delete(s.subs, id)
		s.trySend(sub.closing(id)...)
	}
	id := s.newID()
	sub.ids = []string{sub.ids[0], id}
	s.subs[id] = sub
	s.trySend(sub.opening(id)...)
}

func (s *session) unsubscribe(ctx context.Context, sub *subscription) {
	s.mu.Lock()
	delete(s.requests, &sub.request)
	ids := sub.ids
	for _, id := range ids {
		delete(s.subs, id)
	}
	reusable := sub.ended && sub.negentropy == "" && !sub.counts
	s.mu.Unlock()

	for _, id := range ids {
		// Even if ctx has ended: relays limit open subscriptions.
		if !s.trySend(sub.closing(id)...) {
			_ = s.send(ctx, sub.closing(id)...)
		}
	}
	// An id whose EOSE is still to come is never reused: that would end the wrong answer.
	if reusable {
		s.releaseID(sub.owner, sub.filter)
	}
}

func (sub *subscription) opening(id string) []any {
	if sub.negentropy != "" {
		return []any{"NEG-OPEN", id, sub.filter, sub.negentropy}
	}
	if sub.counts {
		return []any{"COUNT", id, sub.filter}
	}
	return []any{"REQ", id, sub.filter}
}

func (sub *subscription) closing(id string) []any {
	if sub.negentropy != "" {
		return []any{"NEG-CLOSE", id}
	}
	return []any{"CLOSE", id}
}
