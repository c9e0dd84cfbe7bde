package trail

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

func drainOf(r record.Record) *record.Drain {
	if r.Cancellation == nil {
		return nil
	}
	return r.Cancellation.Drain
}

func (s step) cancellationHolds() error {
	accepted := 1 + slices.IndexFunc(s.links, func(l link) bool { return l.state == record.Cancelling })
	drained := 1 + slices.IndexFunc(s.links, func(l link) bool { return l.drained })
	drain := drainOf(s.Record)
	switch {
	case accepted == 0 && (drain != nil || !s.citesRequest("cancel")):
		return errors.New("a cancellation begins with a record that cites the call, and has no outcome yet")
	case accepted == 0:
		return nil
	case drain != nil && !sameDrain(*drain, s.Escaped()):
		return errors.New("its drain is not what its relays show")
	case drained > 0 && (drain == nil || !sameDrain(*drain, *drainOf(s.last))):
		return errors.New("its drain is not the one that was recorded")
	case s.last.State == record.Cancelled:
		return nil
	case !s.citesOwn(record.Authorization, accepted):
		return fmt.Errorf("it does not cite revision %d, which accepted this cancellation", accepted)
	case s.State == record.Cancelled && (!s.citesOwn(record.Settlement, drained) || len(s.Evidence) != 2):
		return errors.New("it does not cite exactly this cancellation's acceptance and its drain")
	}
	return nil
}

func sameDrain(a, b record.Drain) bool {
	return a.Outcome == b.Outcome && slices.Equal(a.Has, b.Has) && slices.Equal(a.MayHave, b.MayHave)
}

func (s step) retirementHolds() error {
	if s.last.State == record.Retired {
		return nil
	}
	want := s.Successor
	for _, c := range s.citations(record.Settlement) {
		if want == nil || c.id != *want {
			break
		}
		if c.state == record.Complete && s.citesRequest("retire") {
			return nil
		}
		want = c.successor
	}
	return errors.New("it is retired, and does not cite both the call and a complete record of its successor")
}

func (s step) lineageHolds() error {
	if s.first() && s.Claim != nil && s.Claim.Supersedes != nil {
		old := s.anchors[*s.Claim.Supersedes]
		if old == nil || old.last.Source != s.Source || old.last.Successor == nil || *old.last.Successor != s.AnchorID {
			return fmt.Errorf("it supersedes %s, which is no anchor of its source that names it as successor", s.Claim.Supersedes)
		}
	}
	had := s.last.Successor
	if had == nil || s.Successor != nil && *s.Successor == *had {
		return nil
	}
	ended := func(c citation) bool {
		return c.id == *had && (c.displaced || c.state == record.Cancelling || c.state == record.Cancelled)
	}
	if s.Successor == nil || !slices.ContainsFunc(s.citations(record.Settlement), ended) {
		return fmt.Errorf("it drops the successor %s, and cites no record that ended that one", had)
	}
	return nil
}

func (s step) useHolds() error {
	switch use := s.Use; {
	case use == nil:
		return nil
	case s.State != record.Complete || use.CompleteSince != s.CompleteSince || s.CompleteSince == s.Revision:
		return errors.New("its token is not bound to the revision at which the anchor last became complete")
	case s.executions[use.ExecutionID].redeemedIn > 0:
		return fmt.Errorf("the execution %s has redeemed a token before", text.Quote(use.ExecutionID))
	case use.Redeemed:
		return s.redemptionHolds()
	}
	var fresh []record.Relay
	for _, seen := range s.Use.Sightings {
		if slices.Contains(s.Evidence, seen.Evidence(s.Event)) {
			fresh = append(fresh, record.Relay{URL: seen.URL, Status: record.Served})
		}
	}
	if n := s.Policy.Serving(fresh); n < s.Policy.Quorum {
		return fmt.Errorf("it issues a token on %d fresh reads of a quorum of %d", n, s.Policy.Quorum)
	}
	return nil
}

func (s step) redemptionHolds() error {
	grants := s.citations(record.Authorization)
	if len(grants) != 1 || grants[0].id != s.AnchorID || grants[0].use == nil || grants[0].use.Redeemed || !s.citesOwn(record.Freshness, s.Revision-1) {
		return errors.New("it does not cite both the record that issued the token and the one before itself")
	}
	switch issued := grants[0].use; {
	case issued.TokenHash != s.Use.TokenHash || issued.ExecutionID != s.Use.ExecutionID || issued.CompleteSince != s.Use.CompleteSince:
		return errors.New("the record that it cites issued another token, or for another execution or revision")
	case issued.Once != s.Use.Once:
		return errors.New("its once is not that of the record that issued the token")
	case !s.At.Before(issued.ExpiresAt):
		return errors.New("it redeems a token that had expired")
	}
	return nil
}

func tokenIn(r record.Record) string {
	if r.Timestamp == nil || r.Timestamp.Event == nil {
		return ""
	}
	return r.Timestamp.Event.ID
}

// timestampHolds leaves it to "witness check" whether the authority is trusted.
func (s step) timestampHolds() error {
	switch id := tokenIn(s.Record); {
	case id == s.token:
		return nil
	case s.token != "":
		return errors.New("its time-stamp is not the one that was recorded")
	case s.Event == nil || !slices.Contains(s.Evidence, s.Timestamp.Evidence()):
		return errors.New("it gains a time-stamp, and does not cite it")
	}
	token, err := stamp.ReadEvent(s.Timestamp.Event)
	if err = cmp.Or(relay.Verify(s.Timestamp.Event), err); err != nil {
		return fmt.Errorf("its time-stamp: %w", err)
	}
	statement, err := token.Read(s.Event)
	if err == nil && !statement.Time.Equal(s.Timestamp.Time) {
		err = errors.New("its timestamp's time is not the token's")
	}
	return err
}
