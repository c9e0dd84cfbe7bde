package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Owed reports whether delivery to one of r's relays must go on. An
// acknowledgement does not end it, even where it counts: only serving shows
// storage.
func Owed(r record.Record, relay record.Relay) bool {
	if relay.Status == record.Served {
		return len(OwedEvidence(r, relay)) > 0
	}
	// Subscribers must be able to tell its repeats by the time that it completes.
	if r.List != nil && !r.List.Counted {
		return false
	}
	return r.Batch == nil && r.State.Open() && r.Policy.Names(relay.URL) && relay.Status != record.Refused
}

// Advance returns the record that follows prev, given what was just heard from
// some of its relays. News of a loss names, in ServedAt, the serving that it
// ends.
func Advance(prev record.Stored, heard []record.Relay, now time.Time) *record.Record {
	draining := prev.State == record.Cancelling && prev.Cancellation.Drain == nil
	if !prev.State.Open() && !draining {
		return nil
	}
	next := after(prev.Record, now)
	switch worthy := hear(next, heard); {
	case !worthy && (slices.Equal(next.Relays, prev.Relays) || !rewordingDue(prev.Record, now)):
		return nil
	case draining:
		return citeAcceptance(next, prev)
	}
	return settle(next)
}

// rewordingDue lets a relay's new complaint make a record each time that the
// anchor's age doubles. The record stays current, and a relay that rewords
// itself on every try adds some 25 records in a year.
func rewordingDue(prev record.Record, now time.Time) bool {
	return now.Sub(prev.At) >= max(prev.At.Sub(prev.Event.CreatedAt.Time()), time.Second)
}

// hear merges the news into r, and reports whether it was more than rewording.
func hear(r *record.Record, heard []record.Relay) (worthy bool) {
	for _, news := range heard {
		if i := find(r.Relays, news.URL); i >= 0 {
			was := r.Relays[i]
			r.Relays[i] = merge(was, news)
			worthy = worthy || r.Relays[i].Status != was.Status || !sameEvidenceStatuses(r.Relays[i], was) || was.Message == "" && r.Relays[i].Message != ""
		}
	}
	return worthy
}

func merge(r, news record.Relay) record.Relay {
	switch {
	case news.Status == record.Lost:
		if r.Status == record.Served && r.ServedAt.Equal(news.ServedAt) {
			r.Status, r.Message, r.LostAt = record.Lost, "", news.LostAt.UTC()
			oweEvidenceAgain(&r, record.Served, record.Refused)
		}
	case !sameEvidenceStatuses(news, record.Relay{}):
		if r.Status == record.Served {
			hearOfEvidence(&r, news)
		}
	case r.Status == record.Served:
	case news.Status == record.Served:
		if r.Status != record.Acked { // whose first acknowledgement stands
			r.Message, r.AckedAt = news.Message, news.AckedAt.UTC()
		}
		r.Status, r.ServedAt, r.LostAt = record.Served, news.ServedAt.UTC(), time.Time{}
	case r.Status == record.Refused:
	case news.Status == record.Refused:
		r.Status, r.Message = record.Refused, news.Message
	case r.Status == record.Acked:
	case r.Status == record.Waiting && news.Status == record.Acked:
		r.Status, r.Message, r.AckedAt = record.Acked, news.Message, news.AckedAt.UTC()
	default:
		// A lost event stays lost until it is served: some relays go on saying OK.
		r.Message = cmp.Or(news.Message, r.Message)
	}
	return r
}
