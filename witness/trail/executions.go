package trail

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// An execution is how far one act on one anchor has come.
type execution struct {
	// redeemedIn is the revision that spent its token.
	redeemedIn int
	done       bool
}

// A scopeExecution names an act that is to happen once for a scope.
type scopeExecution struct {
	source    anchor.Source
	scope, id string
}

func scopeExecutionOf(r record.Record) scopeExecution {
	return scopeExecution{r.Source, r.Claim.Scope, r.Use.ExecutionID}
}

func (c *chain) keepExecution(r record.Record) {
	switch {
	case r.Use != nil && r.Use.Redeemed:
		if c.executions == nil {
			c.executions = map[string]execution{}
		}
		c.executions[r.Use.ExecutionID] = execution{redeemedIn: r.Revision}
	case r.Done != nil:
		finished := c.executions[r.Done.ExecutionID]
		finished.done = true
		c.executions[r.Done.ExecutionID] = finished
	}
}

func (t *Trail) keepScopeRedemption(r record.Record) {
	if r.Use != nil && r.Use.Redeemed && r.Use.Once == record.OnceForScope {
		t.redeemedOnce[scopeExecutionOf(r)] = r.AnchorID
	}
}

// onceHolds does not fail a redemption for a rival that is earlier in the journal. The
// rival may have been stored between the daemon's check and its write, and rivals have
// a finding of their own.
func (s step) onceHolds() error {
	switch {
	case s.Use == nil || s.Use.Once != record.OnceForScope:
		return nil
	case s.Claim.Scope == "":
		return errors.New("its token is once for a scope, and the anchor has none")
	case s.Successor != nil:
		return errors.New("its token is once for a scope, and the anchor has a successor")
	}
	if earlier, redeemed := s.redeemedOnce[scopeExecutionOf(s.Record)]; redeemed {
		return fmt.Errorf("the execution %s is once for its scope, and was redeemed on anchor %s before", text.Quote(s.Use.ExecutionID), earlier)
	}
	return nil
}

func (s step) doneHolds() error {
	if s.Done == nil {
		return nil
	}
	name := text.Quote(s.Done.ExecutionID)
	earlier := s.executions[s.Done.ExecutionID]
	isRedemption := func(c citation) bool { return c.id == s.AnchorID && c.revision == earlier.redeemedIn }
	switch {
	case earlier.redeemedIn == 0:
		return fmt.Errorf("it marks the execution %s done, which redeemed no token for this anchor", name)
	case earlier.done:
		return fmt.Errorf("the execution %s was marked done before", name)
	case s.Use != nil || s.State != s.last.State:
		return errors.New("a record that marks an execution done has no use, and changes no state")
	case !slices.ContainsFunc(s.citations(record.Authorization), isRedemption):
		return fmt.Errorf("it does not cite revision %d, which redeemed the execution %s", earlier.redeemedIn, name)
	}
	return nil
}
