package trail

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A step is one record, with the journal and its anchor's chain before it. Its
// methods are the rules, each of which may rely on those that add lists first.
type step struct {
	*Trail
	*chain
	record.Stored
}

func (s step) first() bool { return len(s.links) == 0 }

func (s step) inChain() error {
	switch n := len(s.links); {
	case s.Revision != n+1:
		return fmt.Errorf("revision %d should come next; a record is missing, repeated or out of order", n+1)
	case n == 0 && s.Previous != nil:
		return errors.New("a first record cites a previous one")
	case n > 0 && (s.Previous == nil || *s.Previous != s.links[n-1].digest):
		return fmt.Errorf("previous is not the digest of revision %d, so one of the two was changed, if only by reformatting", n)
	}
	return nil
}

func (s step) isSigned() error {
	if s.State == record.Rejected && (s.Event != nil || s.Claim != nil || s.Error == nil) {
		return errors.New("a rejection has an error, and no claim or event")
	}
	if !s.first() || s.State == record.Rejected {
		return nil
	}
	if s.Batch != nil {
		return s.isMember()
	}
	claim, err := anchor.ReadEvent(s.Event)
	if err = cmp.Or(relay.Verify(s.Event), err); err != nil {
		return err
	}
	if id, err := s.Claim.ID(); err != nil || id != s.AnchorID || id != anchor.IDOf(s.Event) || claim.Source != s.Source {
		return errors.New("its anchor_id, source and claim are not those of its event")
	}
	if !slices.Contains(s.Signers, s.Event.PubKey) {
		s.Signers = append(s.Signers, s.Event.PubKey)
	}
	return nil
}

func fixedIn(r record.Record) digest.Digest {
	fixed := record.Record{Source: r.Source, Claim: r.Claim, Event: r.Event, OnBehalfOf: r.OnBehalfOf}
	if r.Batch != nil {
		fixed.Batch = &record.Membership{AnchorID: r.Batch.AnchorID, Proof: r.Batch.Proof, Compact: r.Batch.Compact}
	}
	data, _ := json.Marshal(fixed) // it was read from JSON
	return digest.Sum(data)
}

func (s step) keepsWhatIsFixed() error {
	switch {
	case s.first():
	case s.last.State == record.Rejected || s.State == record.Rejected:
		return errors.New("a rejection is its id's only record")
	case fixedIn(s.Record) != s.fixed:
		return errors.New("its claim, event, batch or principal is not that of revision 1")
	case !s.Policy.Equal(*s.last.Policy) && !s.citesRequest("retry") && s.Batch == nil:
		return errors.New("its policy changed, and it cites no retry")
	}
	return nil
}

// successors is the table of states in docs/record.md.
var successors = map[record.State][]record.State{
	"":                {record.Pending, record.Rejected},
	record.Pending:    {record.Pending, record.Partial, record.Complete, record.Failed, record.Cancelling},
	record.Partial:    {record.Partial, record.Complete, record.Cancelling},
	record.Complete:   {record.Complete, record.Partial, record.Retired},
	record.Failed:     {record.Failed},
	record.Cancelling: {record.Cancelling, record.Cancelled},
	record.Cancelled:  {record.Cancelled},
	record.Retired:    {record.Retired},
}

func (s step) mayFollow() error {
	was := s.last.State
	reopened := s.State == record.Pending && (was == record.Partial || was == record.Failed && !s.links[len(s.links)-1].displaced) && s.citesRequest("retry")
	if !slices.Contains(successors[was], s.State) && !reopened && !s.copiesAState() {
		return fmt.Errorf("%s cannot follow %s", text.Quote(string(s.State)), cmp.Or(string(was), "nothing"))
	}

	completes := s.State == record.Complete && (was != record.Complete || s.Batch != nil && s.Batch.CompleteSince != s.last.Batch.CompleteSince)
	firstAt, since := s.last.FirstCompleteAt, 0
	isFirst := completes && firstAt.IsZero()
	if isFirst {
		firstAt = s.At
	}
	if completes {
		since = s.Revision
	} else if s.State == record.Complete {
		since = s.last.CompleteSince
	}
	firstFits := s.FirstComplete == isFirst && s.FirstCompleteAt.Equal(firstAt)
	if s.Batch != nil && s.Batch.Compact {
		firstFits = s.isFirstCompleteOfItsBatch()
	}
	if !firstFits || s.CompleteSince != since {
		return errors.New("first_complete, first_complete_at or complete_since is not what the earlier records give")
	}
	return nil
}
