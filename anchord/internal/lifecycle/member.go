package lifecycle

import (
	"hash/crc32"
	"slices"
	"strconv"
	"time"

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

// A Standing is the part of a batch's record that its members must keep up with.
// Relays that answer without changing it earn no record for each member.
type Standing struct {
	State record.State
	Code  record.Code
	Since int
	// Policy is a checksum, since the index compares this for every record.
	Policy uint32
}

// StandingOf returns a batch's standing, or the one that a member last copied.
func StandingOf(r record.Record) Standing {
	s := Standing{State: r.State, Since: r.CompleteSince, Policy: checksum(r.Policy)}
	if r.Batch != nil {
		s.Since = r.Batch.CompleteSince
	}
	if r.Error != nil {
		s.Code = r.Error.Code
	}
	return s
}

func checksum(p *record.Policy) uint32 {
	text := strconv.AppendInt([]byte(p.Require), int64(p.Quorum), 10)
	for _, r := range p.Relays {
		text = append(append(append(append(text, ' '), r.URL...), ' '), r.Operator...)
	}
	return crc32.ChecksumIEEE(text)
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
	return settle(next)
}

// citeBatch returns the citation of the record that a member last copied.
func citeBatch(r *record.Record) []record.Evidence {
	return slices.DeleteFunc(slices.Clone(r.Evidence), func(e record.Evidence) bool {
		id, _, _ := e.Record()
		return id != r.Batch.AnchorID
	})
}
