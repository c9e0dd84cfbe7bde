package lifecycle

import (
	"time"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Stamp stores a token, unless another came first.
func Stamp(prev record.Record, token record.Timestamp, now time.Time) *record.Record {
	if !prev.AwaitsTimestamp() {
		return nil
	}
	next := settle(after(prev, now))
	next.Timestamp, next.Evidence = &token, append(next.Evidence, token.Evidence())
	return next
}

// TimestampOwed reports whether a relay that serves the anchor has yet to
// serve or refuse its token.
func TimestampOwed(r record.Record, relay record.Relay) bool {
	return r.Timestamp != nil && r.Timestamp.Event != nil && relay.Status == record.Served && relay.TimestampStatus == "" &&
		r.State.Open() && r.Policy.Names(relay.URL)
}
