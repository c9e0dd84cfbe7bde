package relay

import (
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"
)

// eventStart matches an EVENT message up to the event itself.
var eventStart = regexp.MustCompile(`^\s*\[\s*"EVENT"\s*,\s*"\d+"\s*,`)

// skippedEvent takes the place of an event that was too large to read.
const skippedEvent = `"skipped"`

// readFrame returns the next message and its size on the wire. Anyone can put a
// huge event on a relay, so one spoils only the answer that holds it.
func (s *session) readFrame() (data []byte, size int, err error) {
	_, message, err := s.ws.Reader(s.ctx)
	if err != nil {
		return nil, 0, err
	}
	data, err = io.ReadAll(io.LimitReader(message, maxFrame+1))
	if err != nil || len(data) <= maxFrame {
		return data, len(data), err
	}
	start := eventStart.Find(data)
	if start == nil {
		return nil, 0, fmt.Errorf("a message is too big; the limit is %d bytes", maxFrame)
	}
	rest, err := io.Copy(io.Discard, message)
	return []byte(string(start) + skippedEvent + "]"), len(data) + int(rest), err
}

// decodeServed is [DecodeEvent] for an event of a relay's answer.
func decodeServed(data jsontext.Value) (*nostr.Event, error) {
	if string(data) == skippedEvent {
		return nil, fmt.Errorf("the event is larger than the limit of %d bytes", maxFrame)
	}
	return DecodeEvent(data)
}

// lenient lets a relay's badly encoded words through. Events are decoded
// again, strictly.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// A frame is the elements of one message from a relay.
type frame []jsontext.Value

// text returns element i, or "" if that is missing or not a string.
func (f frame) text(i int) string {
	var s string
	if i >= len(f) || json.Unmarshal(f[i], &s, lenient) != nil {
		return ""
	}
	return s
}

// An okFrame is ["OK", id, accepted, text]. Some relays leave out the text.
type okFrame struct {
	accepted bool
	text     string
	at       time.Time
}

// dispatch routes one message, and reports whether anyone had asked for it.
// It never blocks, so no caller can stall the connection.
func (s *session) dispatch(data []byte) bool {
	var f frame
	if json.Unmarshal(data, &f, lenient) != nil || len(f) < 2 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch label, subject := f.text(0), f.text(1); label {
	case "OK":
		return s.onOK(subject, f)
	case "EVENT":
		return len(f) > 2 && s.subs[subject].onEvent(f[2])
	case "EOSE":
		return s.subs[subject].onEOSE()
	case "CLOSED":
		return s.subs[subject].finish(&closedError{clip(f.text(2))})
	case "AUTH":
		s.auth.onChallenge(subject)
	case "NOTICE":
		s.onNotice(clip(subject))
	}
	return false
}

func (s *session) onOK(id string, f frame) bool {
	if len(f) < 3 || f[2].Kind() != 't' && f[2].Kind() != 'f' {
		return false
	}
	waiters := s.awaiting[id]
	delete(s.awaiting, id)
	for _, w := range waiters {
		w <- okFrame{accepted: f[2].Kind() == 't', text: clip(f.text(3)), at: time.Now()}
	}
	return len(waiters) > 0
}

// nostream reports its limit on messages only in a notice.
var rateNotice = regexp.MustCompile(`(?i)rate.?limit`)

func (s *session) onNotice(text string) {
	s.notice = notice{count: s.notice.count + 1, text: text}
	s.opts.Logger.Debug("relay notice", "text", text)
	if rateNotice.MatchString(text) {
		// The notice names no request; suppose it is about the last second's.
		s.pacer.slowDown(time.Now().Add(-time.Second))
	}
}
