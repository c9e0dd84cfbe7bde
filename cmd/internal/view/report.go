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

// Report prints what a check showed. It opens with a summary, and ends with what
// was not shown.
func Report(r *witness.Report) {
	summary(Summary(r))
	if r.Event != nil {
		subject("Anchor", r.AnchorID, r.Claim, r.Batch, r.Event)
	}
	for _, c := range r.Candidates {
		subject("Candidate", c.AnchorID, c.Claim, c.Batch, c.Event)
	}
	rows("Relays", r.Relays, func(witness.RelayReport) bool { return true }, func(answer witness.RelayReport) {
		field(string(answer.Status), answer.URL+": "+Shown(answer))
	})
	rows("Gaps", r.Gaps, func(witness.Gap) bool { return true }, func(gap witness.Gap) { line("  %s: %s", gap.In, gap.Detail) })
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
	for _, claim := range r.NotEstablished {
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
