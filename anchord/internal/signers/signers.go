// Package signers works out from the journal's records which keys the daemon has
// used, and for what period an auditor must trust each.
package signers

import (
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// A History gathers records, in the journal's order. It keeps a fixed amount for
// each key, however many records there are. The zero value is empty.
type History struct {
	keys   []*usage // in the order in which they first signed
	byHex  map[string]*usage
	active *usage // the key that signed most recently, by the journal's order
}

// A usage is what the journal shows of one key.
type usage struct {
	key relay.PublicKey
	// earliest and latest are the extremes of its events' dates. If a clock
	// jumped, they are not the dates of its first and last events.
	earliest, latest time.Time
	// replaced is the date of the event that followed its last, or zero if none has.
	replaced time.Time
	// lastStamped is the record of its anchors that has the latest time-stamp.
	lastStamped *record.Record
}

// Add takes the next record.
func (h *History) Add(r record.Record) {
	signer := h.addEvent(r.Event, r.Revision == 1)
	if signer != nil && r.OTS != nil {
		h.addEvent(r.OTS.Event, false)
	}
	if signer == nil || r.Timestamp == nil || r.Timestamp.Event == nil {
		return
	}
	// A token that comes after a rotation is published under the next key.
	h.addEvent(r.Timestamp.Event, false)
	if signer.lastStamped == nil || r.Timestamp.Time.After(signer.lastStamped.Timestamp.Time) {
		signer.lastStamped = new(r)
	}
}

// addEvent returns the usage of the event's key, or nil if no policy could name
// the event. Each revision repeats its anchor's events, even after a rotation, so
// an event shows its key at work only if it is known to be new or has a new date.
func (h *History) addEvent(ev *nostr.Event, knownNew bool) *usage {
	if ev == nil || ev.CreatedAt < 0 || ev.CreatedAt > lastWritableDate {
		return nil
	}
	at := ev.CreatedAt.Time().UTC()
	u := h.byHex[ev.PubKey]
	switch {
	case u == nil:
		key, err := relay.ParsePublicKey(ev.PubKey)
		if err != nil || key.String() != ev.PubKey {
			return nil
		}
		u = h.addKey(key, at)
	case at.Before(u.earliest):
		u.earliest = at
	case at.After(u.latest):
		u.latest = at
	case !knownNew:
		return u
	}
	if h.active != nil {
		h.active.replaced = at
	}
	u.replaced = time.Time{}
	h.active = u
	return u
}

// lastWritableDate is the end of the year 9999, where RFC 3339 stops.
const lastWritableDate = 253402300799

func (h *History) addKey(key relay.PublicKey, at time.Time) *usage {
	if h.byHex == nil {
		h.byHex = map[string]*usage{}
	}
	u := &usage{key: key, earliest: at, latest: at}
	h.byHex[key.String()] = u
	h.keys = append(h.keys, u)
	return u
}

// Periods returns the earlier keys in the order in which they first signed, and
// then the current one. A key that came back has one period, which spans the gap.
// If there has been only one key, its period is open at both ends.
func (h *History) Periods(current relay.PublicKey, now time.Time) []policy.Signer {
	now = now.UTC()
	var periods []policy.Signer
	for _, u := range h.keys {
		if u.key != current {
			periods = append(periods, policy.Signer{Key: u.key, NotBefore: u.earliest, NotAfter: u.end(now)})
		}
	}
	open := policy.Signer{Key: current}
	if u := h.byHex[current.String()]; u != nil && len(periods) > 0 {
		// If a fast clock dated all its events, the next one must still be covered.
		open.NotBefore = earlier(u.earliest, now.Truncate(time.Second))
	}
	return append(periods, open)
}

// end returns the end of an earlier key's period. An ended key's anchor passes
// only with evidence of time inside the period, and that comes after the event.
// So the period lasts until the next key signed, and until the last token.
func (u *usage) end(now time.Time) time.Time {
	end := now
	if !u.replaced.IsZero() {
		// Someone else's fast clock must not keep this key trusted in the future.
		end = earlier(now, later(u.replaced, u.lastTokenBound()))
	}
	return later(u.latest, roundUp(end))
}

// lastTokenBound returns the zero time if there is no token that can be read.
func (u *usage) lastTokenBound() time.Time {
	if u.lastStamped == nil {
		return time.Time{}
	}
	token, err := stamp.ReadEvent(u.lastStamped.Timestamp.Event)
	if err != nil {
		return time.Time{}
	}
	statement, err := token.Read(u.lastStamped.Event)
	if err != nil {
		return time.Time{}
	}
	return statement.Bound()
}

func roundUp(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second) }

func earlier(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
func later(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
