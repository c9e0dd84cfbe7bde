package view

import (
	"fmt"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// unproven is what a reader must not conclude unless the finding passed.
var unproven = map[witness.Question]string{
	witness.Signature:    "that there is a well-formed, signed anchor",
	witness.Signer:       "that a key you trust signed it",
	witness.Witnessed:    "that enough relays hold it",
	witness.Time:         "that it existed at any time before now",
	witness.History:      "that its signer published no rival and asked for no deletion",
	witness.Receipts:     "that the steps' content matches their commitments",
	witness.Manifest:     "that the list of steps is as long as the one that was anchored",
	witness.Construction: "that the steps follow the passport's rules",
	witness.Root:         "that any particular steps give this root",
	witness.Effect:       "that the leaves are true, or that anything happened in the world",
}

// Report prints what a check showed, and ends with what it did not.
func Report(r *witness.Report) {
	switch {
	case r.Event != nil:
		subject("Anchor", r.AnchorID, r.Claim, r.Event)
	case len(r.Candidates) == 0:
		line("No anchor was found.")
		line("")
	}
	for _, c := range r.Candidates {
		subject("Candidate", c.AnchorID, c.Claim, c.Event)
	}

	if len(r.Relays) > 0 {
		line("Relays")
		for _, answer := range r.Relays {
			field(string(answer.Status), answer.URL+": "+shown(answer))
		}
		line("")
	}
	line("Findings")
	for _, q := range witness.Questions() {
		field(string(q), fmt.Sprintf("%-9s  %s", r.Findings[q].Status, r.Findings[q].Detail))
	}
	line("")
	line("Not established")
	for _, q := range witness.Questions() {
		if r.Findings[q].Status != witness.Pass {
			line("  - %s", unproven[q])
		}
	}
}

func subject(title string, id *anchor.ID, c *anchor.Claim, ev *nostr.Event) {
	if c == nil {
		line("%s: an event that is not a well-formed anchor", title)
	} else {
		line("%s %s", title, id)
		claim(c)
	}
	event(ev)
	line("")
}

func shown(answer witness.RelayReport) string {
	switch answer.Status {
	case relay.Served:
		return fmt.Sprintf("we saw it serve event %s at %s", text.Clip(answer.EventID, 12), moment(answer.SeenAt))
	case relay.Absent:
		return "it finished its answer without the event"
	default:
		return answer.Detail
	}
}
