package trail

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// citesWhatExists recomputes each digest from the thing that it names.
func (s step) citesWhatExists() error {
	if len(s.Evidence) == 0 {
		return errors.New("it cites no evidence")
	}
	for _, e := range s.Evidence {
		kind, _, _ := strings.Cut(e.Ref, ":")
		switch {
		case kind == "request", kind == "dead-letter":
			s.Stated++
		case s.holds(e):
			s.Recomputed++
		default:
			return fmt.Errorf("it cites %s, which is not in the journal with that digest", text.Quote(e.Ref))
		}
	}
	return nil
}

func (s step) holds(e record.Evidence) bool {
	if _, _, ok := e.Record(); ok {
		cited, found := s.cited(e)
		return found && cited.digest == e.Digest
	}
	if s.Event == nil {
		return false
	}
	if size := s.Claim.Passport.LeafCount; s.Source == record.JournalSource && e.Ref == fmt.Sprint("journal:", size) {
		return e.Digest == s.Claim.Root // which covers checks against the records
	}
	if s.Source == record.BatchSource && e.Ref == fmt.Sprint("window:", s.Claim.Passport.LeafCount) {
		return e.Digest == s.Claim.Root
	}
	if s.Timestamp != nil && s.Timestamp.Event != nil && e == s.Timestamp.Evidence() {
		return true
	}
	if s.Use != nil && slices.ContainsFunc(s.Use.Sightings, func(seen record.Sighting) bool { return seen.Evidence(s.Event) == e }) {
		return true
	}
	return slices.ContainsFunc(s.Relays, func(r record.Relay) bool { return slices.Contains(r.Evidence(s.Event), e) })
}

// A citation is an earlier record that this one names.
type citation struct {
	link
	id       anchor.ID
	revision int
}

func (s step) cited(e record.Evidence) (citation, bool) {
	id, revision, ok := e.Record()
	if !ok || revision < 1 {
		return citation{}, false
	}
	c := s.anchors[id]
	if at, isCompact := s.leaves[id]; c == nil && isCompact && revision <= len(at.batch.revisions) {
		c, _ = s.derive(at, revision) // what cannot be derived cannot be cited
	}
	if c == nil || revision > len(c.links) {
		return citation{}, false
	}
	return citation{c.links[revision-1], id, revision}, true
}

// citations returns the records that are cited in a role, in order.
func (s step) citations(role record.Role) (all []citation) {
	for _, e := range s.Evidence {
		if c, ok := s.cited(e); ok && e.Role == role {
			all = append(all, c)
		}
	}
	return all
}

// citesOwn reports whether the one record cited in a role is that revision of
// this anchor.
func (s step) citesOwn(role record.Role, revision int) bool {
	all := s.citations(role)
	return len(all) == 1 && all[0].id == s.AnchorID && all[0].revision == revision
}

func (s step) citesRequest(call string) bool {
	return slices.ContainsFunc(s.Evidence, func(e record.Evidence) bool { return e.Role == record.Authorization && e.Ref == "request:"+call })
}

// stateIsShown holds the state to the evidence, and to the policy that the
// record names.
func (s step) stateIsShown() error {
	switch {
	case s.State == record.Rejected:
		return nil
	case s.Policy.Quorum < 1:
		return errors.New("its quorum is less than one")
	case s.Batch != nil:
		return s.followsItsBatch()
	case s.State == record.Cancelling, s.State == record.Cancelled:
		return s.cancellationHolds()
	case s.Cancellation != nil:
		return fmt.Errorf("it has a cancellation, and is %s", s.State)
	case s.State == record.Retired:
		return s.retirementHolds()
	case s.State == record.Complete:
		return s.quorumIsCited()
	case s.Policy.Count(s.Relays) >= s.Policy.Quorum:
		return fmt.Errorf("its quorum counts, and it is %s", s.State)
	case s.State == record.Failed && s.Policy.Attainable(s.Relays) > 0:
		return errors.New("it is failed, and not every relay has refused it")
	case slices.ContainsFunc(s.Relays, record.Relay.Accepted) != (s.State == record.Partial):
		return fmt.Errorf("it is %s, which is not what its relays show", s.State)
	case s.first() && s.Source == record.JournalSource:
		return s.covers()
	}
	return nil
}

func (s step) quorumIsCited() error {
	cited := slices.DeleteFunc(slices.Clone(s.Relays), func(r record.Relay) bool {
		evidence := r.Evidence(s.Event)
		return len(evidence) == 0 || r.Status == record.Served && r.ServedAt.IsZero() ||
			slices.ContainsFunc(evidence, func(e record.Evidence) bool { return !slices.Contains(s.Evidence, e) })
	})
	if n := s.Policy.Count(cited); n < s.Policy.Quorum {
		return fmt.Errorf("it is complete, but its evidence shows %d of a quorum of %d", n, s.Policy.Quorum)
	}
	return nil
}

// covers holds a checkpoint to the records before it.
func (s step) covers() error {
	if size := s.Claim.Passport.LeafCount; !s.hasRoot(size, s.Claim.Root) {
		return fmt.Errorf("this checkpoint was signed over other records than the first %d here; one was changed, removed or added", size)
	}
	return nil
}
