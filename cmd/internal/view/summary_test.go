package view

import (
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func TestAnUnsettledSuccessorIsNotStatedAsFact(t *testing.T) {
	unsettled := witness.Relative{Relation: witness.Successor, Candidate: witness.Candidate{AnchorID: &anchor.ID{0xaa}}, Unsettled: true}
	settled := witness.Relative{Relation: witness.Successor, Candidate: witness.Candidate{AnchorID: &anchor.ID{0xbb}}}
	for want, related := range map[string][]witness.Relative{
		"Anchor aa0000000000… may supersede this one.": {unsettled},
		"Anchor bb0000000000… supersedes this one.":    {unsettled, settled},
	} {
		if got := strings.Join(Summary(&witness.Report{Related: related}), "\n"); !strings.Contains(got, want) {
			t.Errorf("the summary lacks %q:\n%s", want, got)
		}
	}
}
