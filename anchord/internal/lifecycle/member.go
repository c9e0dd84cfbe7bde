package lifecycle

import (
	"encoding/binary"
	"slices"
	"strconv"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A member of a batch has no delivery of its own. Its records copy the batch's
// standing, and cite the record that they copy it from.

// Join returns a member's first record. r has only what its request gave.
func Join(r record.Record, place record.Membership, batch record.Stored, now time.Time) record.Record {
	r.State, r.At, r.Batch = record.Pending, now, &place
	r.Policy, r.Relays = batch.Policy, batch.Relays
	r.Evidence = append(slices.Clip(r.Evidence), batch.Cite(record.Settlement))
	return r
}

// StandingOf returns the SHA-256 of what members must keep up with in their batch's
// record: its state, error code, policy and complete_since. Relays that answer without
// changing those earn no record for each member. Of a member's record, it returns what
// that last copied.
func StandingOf(r record.Record) digest.Digest {
	since := r.CompleteSince
	if r.Batch != nil {
		since = r.Batch.CompleteSince
	}
	var code record.Code
	if r.Error != nil {
		code = r.Error.Code
	}
	fields := []string{string(r.State), string(code), strconv.Itoa(since), string(r.Policy.Require), strconv.Itoa(r.Policy.Quorum)}
	for _, relay := range r.Policy.Relays {
		fields = append(fields, relay.URL, relay.Operator)
	}
	text := make([]byte, 0, 512)
	for _, field := range fields {
		text = append(binary.AppendUvarint(text, uint64(len(field))), field...)
	}
	return digest.Sum(text)
}

// Count notes which of a compact batch's leaves are repeats, which lets it be sent.
func Count(prev record.Record, repeats []byte, now time.Time) *record.Record {
	if prev.List == nil || prev.List.Counted {
		return nil
	}
	next, list := after(prev, now), *prev.List
	list.Counted = true
	list.Repeats = repeats
	next.List = &list
	return next
}

// Lapsed reports whether a member's batch has been below its quorum since the
// member last copied its standing.
func Lapsed(member, batch record.Record) bool {
	return batch.State != record.Complete || batch.CompleteSince != member.Batch.CompleteSince
}

// Follows reports whether r is a member that still follows its batch.
func Follows(r record.Record) bool { return r.Batch != nil && Retriable(r) }

// Follow brings a member up to its batch's record. It may skip states, but not
// the fact that the batch fell below its quorum: that starts a new complete_since.
func Follow(prev record.Record, batch record.Stored, now time.Time) *record.Record {
	copied := slices.IndexFunc(prev.Evidence, func(e record.Evidence) bool {
		id, revision, _ := e.Record()
		return id == batch.AnchorID && revision >= batch.Revision // by a daemon that knew more
	})
	if !Follows(prev) || copied >= 0 || StandingOf(prev) == StandingOf(batch.Record) {
		return nil
	}
	next, place := after(prev, now), *prev.Batch
	place.CompleteSince = batch.CompleteSince
	next.Batch, next.Policy, next.Relays, next.Evidence = &place, batch.Policy, batch.Relays, []record.Evidence{batch.Cite(record.Settlement)}
	if Lapsed(prev, batch.Record) {
		next.State = record.Pending // so that settle sees any completion as new
	}
	settle(next)
	// Subscribers hear of a compact member's first completion from its batch.
	if place.Compact {
		next.FirstComplete = false
		next.FirstCompleteAt = batch.FirstCompleteAt
	}
	return next
}

// citeBatch returns the citation of the record that a member last copied.
func citeBatch(r *record.Record) []record.Evidence {
	return slices.DeleteFunc(slices.Clone(r.Evidence), func(e record.Evidence) bool {
		id, _, _ := e.Record()
		return id != r.Batch.AnchorID
	})
}
