package view

import (
	"fmt"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// wording has, for each finding, its question, and what a reader must not
// conclude unless it passed.
var wording = map[witness.Question]struct{ asks, unproven string }{
	witness.Signature:    {"Is the event well formed and well signed?", "that there is a well-formed, signed anchor"},
	witness.Signer:       {"Is its key one that the auditor named?", "that a key you trust signed it"},
	witness.Witnessed:    {"Did enough relays serve this very event?", "that enough relays hold it"},
	witness.Time:         {"Does anyone but the signer bound when it existed?", "that it existed at any earlier time"},
	witness.History:      {"Do these relays show no rival and no deletion request?", "that its signer published no rival and asked for no deletion"},
	witness.Receipts:     {"Do each step's bytes match their commitment?", "that the steps' content matches their commitments"},
	witness.Manifest:     {"Do the steps match their receipts, and the signed count and digest?", "that the list of steps is the one that was anchored, in length and in all it holds"},
	witness.Construction: {"Do the steps follow the construction that the passport names?", "that the steps follow the passport's rules"},
	witness.Root:         {"Does our own computation reach the anchored root?", "that any particular steps give this root"},
	witness.Effect:       {"Did the action happen in the world?", "that the leaves are true, or that anything happened in the world"},
}

// Asks returns the question that a finding answers.
func Asks(q witness.Question) string { return wording[q].asks }

// Unproven lists what the report did not show.
func Unproven(r *witness.Report) (claims []string) {
	for _, q := range witness.Questions() {
		if r.Findings[q].Status != witness.Pass {
			claims = append(claims, wording[q].unproven)
		}
	}
	return claims
}

// Report prints what a check showed, and ends with what it did not.
func Report(r *witness.Report) {
	switch {
	case r.Event != nil:
		subject("Anchor", r.AnchorID, r.Claim, r.Batch, r.Event)
	case len(r.Candidates) == 0:
		line("No anchor was found.")
		line("")
	}
	for _, c := range r.Candidates {
		subject("Candidate", c.AnchorID, c.Claim, nil, c.Event)
	}
	rows("Relays", r.Relays, func(witness.RelayReport) bool { return true }, func(answer witness.RelayReport) {
		field(string(answer.Status), answer.URL+": "+Shown(answer))
	})
	statements(r.Statements)
	timeline(r.Timeline)
	relatives(r.Related)
	heads(r.Heads)
	steps(r.Steps)
	line("Findings")
	for _, q := range witness.Questions() {
		finding(string(q), r.Findings[q])
	}
	line("")
	line("Not established")
	for _, claim := range Unproven(r) {
		line("  - %s", claim)
	}
}

func finding(name string, f witness.Finding) {
	field(name, fmt.Sprintf("%-9s  %s", f.Status, f.Detail))
}

func subject(title string, id *anchor.ID, c *anchor.Claim, batch *record.Membership, ev *nostr.Event) {
	switch {
	case ev.Kind != anchor.Kind:
		line("An event of kind %d, which names no construction", ev.Kind)
	case c == nil:
		line("%s: an event that is not a well-formed anchor", title)
	default:
		line("%s %s", title, id)
		claim(c)
		membership(batch)
	}
	event(ev)
	line("")
}

// Shown describes what a relay showed us.
func Shown(answer witness.RelayReport) string {
	switch answer.Status {
	case relay.Served:
		return fmt.Sprintf("we saw it serve event %s at %s", text.Clip(answer.EventID, 12), moment(answer.SeenAt))
	case relay.Absent:
		return "it finished its answer without the event"
	default:
		return answer.Detail
	}
}
