package relay

import (
	"bytes"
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

// idListStart matches a NIP-77 message, which may be larger than any other.
var idListStart = regexp.MustCompile(`^\s*\[\s*"NEG-MSG"`)

// skippedEvent takes the place of an event that was too large to read.
const skippedEvent = `"skipped"`

// usualFrame is room enough to read an anchor's message without growing the buffer.
const usualFrame = 2048

// readFrame returns the next message and its size on the wire. Anyone can put a
// huge event on a relay, so one spoils only the answer that holds it.
func (s *session) readFrame() (data []byte, size int, err error) {
	_, message, err := s.ws.Reader(s.ctx)
	if err != nil {
		return nil, 0, err
	}
	buffer := bytes.NewBuffer(make([]byte, 0, usualFrame))
	_, err = buffer.ReadFrom(io.LimitReader(message, maxFrame+1))
	data = buffer.Bytes()
	if err != nil || len(data) <= maxFrame {
		return data, len(data), err
	}
	if idListStart.Match(data) {
		rest, err := io.ReadAll(io.LimitReader(message, maxReadBytes))
		if err == nil && len(rest) == maxReadBytes {
			err = fmt.Errorf("a list of ids is too big; the limit is %d bytes", maxReadBytes)
		}
		return append(data, rest...), len(data) + len(rest), err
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
		return len(f) > 2 && s.onEvent(subject, f[2])
	case "EOSE":
		return s.onEOSE(subject)
	case "NEG-MSG":
		return len(f) > 2 && s.onNegentropy(subject, f[2])
	case "COUNT":
		return len(f) > 2 && s.onCount(subject, f[2])
	case "CLOSED", "NEG-ERR", "NEG-ERROR": // the last is khatru's spelling
		return s.onClosed(subject, clip(f.text(2)))
	case "AUTH":
		s.onChallenge(subject)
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
	for _, e := range waiters {
		s.answered(&e.request)
		e.finish(okFrame{accepted: f[2].Kind() == 't', text: clip(f.text(3)), at: time.Now()}, nil)
	}
	return len(waiters) > 0
}
