package view

import (
	"fmt"
	"strconv"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

// Trail prints what the audit of a journal showed, and what it cannot.
func Trail(r *trail.Report) {
	failed := WithStatus(witness.Fail, r.Findings, trail.Questions())
	open := WithStatus(witness.Unknown, r.Findings, trail.Questions())
	sentences := append([]string{fmt.Sprintf("Checked a journal of %s.", plural(r.Records, "record", "records"))}, problems(r.Findings, failed, open)...)
	if len(failed) == 0 {
		passed := WithStatus(witness.Pass, r.Findings, trail.Questions())
		sentences = append(sentences, fmt.Sprintf("Nothing failed. These passed: %s.", Names(passed)))
	}
	if len(r.Rivals) > 0 {
		sentences = append(sentences, fmt.Sprintf("RIVALS: the journal records %s of anchors that give one scope or head different roots or lists.",
			plural(len(r.Rivals), "pair", "pairs")))
	}
	summary(sentences)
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
	rows("Rivals", r.Rivals, func([2]anchor.ID) bool { return false }, func(pair [2]anchor.ID) { line("  %s and %s", pair[0], pair[1]) })
	rows("Events that the journal lacks", r.Lacking, func(string) bool { return false }, func(id string) { line("  %s", id) })
	line("Findings")
	for _, q := range trail.Questions() {
		finding(string(q), r.Findings[q])
	}
	line("")
	line("Not established")
	line("  - that relays said what the records say, or still hold these anchors")
	line("  - that nothing was removed from the relays earlier: some obey a deletion request and do not keep it")
	if len(r.Rivals) > 0 {
		line("  - which of two rivals is the true one")
	}
	if r.States[record.Cancelling] > 0 {
		line("  - how the anchors that are still cancelling end")
	}
}
