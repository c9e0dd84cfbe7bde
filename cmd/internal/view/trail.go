package view

import (
	"fmt"
	"strconv"

	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

// Trail prints what the audit of a journal showed, and what it cannot.
func Trail(r *trail.Report) {
	line("Journal")
	field("records", strconv.Itoa(r.Records))
	for _, state := range record.States() {
		if n := r.States[state]; n > 0 {
			field(string(state), strconv.Itoa(n))
		}
	}
	for _, signer := range r.Signers {
		field("signer", signer)
	}
	for _, s := range r.Series {
		field("series", fmt.Sprintf("%s: %s", s.Name, s.Fit.Status))
	}
	line("")
	line("Findings")
	for _, q := range trail.Questions() {
		finding(string(q), r.Findings[q])
	}
	line("")
	line("Not established")
	line("  - that relays said what the records say, or still hold these anchors")
	if r.States[record.Cancelling] > 0 {
		line("  - how the anchors that are still cancelling end")
	}
}
