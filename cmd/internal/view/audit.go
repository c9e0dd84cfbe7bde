package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

var meanings = map[witness.Outcome]string{
	witness.RowRival:      "the operator signed another root under the same name",
	witness.RowDeleted:    "the signer asked relays to delete it",
	witness.RowMissing:    "on the list, and a complete search did not find it",
	witness.RowFailed:     "not the expected root, or a finding failed",
	witness.RowLate:       "its evidence of time is after a deadline, or after a gap",
	witness.RowUnsettled:  "something that is required could not be shown",
	witness.RowUnexpected: "anchored, and not on the list",
	witness.RowMet:        "meets the policy",
}

// Meaning explains an outcome in a few words.
func Meaning(outcome witness.Outcome) string { return meanings[outcome] }

// Opinion returns the word that opens an audit's report, and the sentence after it.
func Opinion(r *witness.AuditReport) (word, sentence string) {
	switch r.Opinion() {
	case witness.Pass:
		sentence = fmt.Sprintf("Every row meets the policy (%d in all), and the search was complete.", len(r.Rows))
		if r.Expected == nil {
			sentence += " No list was given, so nothing could be found missing."
		}
		// A column that the auditor believes was compared could hide any fault.
		if len(r.UnreadColumns) > 0 {
			sentence += fmt.Sprintf(" But these columns of the list were not read: %s.", quotedList(r.UnreadColumns))
		}
		return "NO EXCEPTIONS", sentence
	case witness.Fail:
		return "FAULTS FOUND", "Found " + Exceptions(r) + "."
	default:
		return "NOT SETTLED", "No fault was shown, but this is no clean opinion: " + Exceptions(r) + "."
	}
}

// Exceptions says in a clause what keeps an audit from a clean opinion.
func Exceptions(r *witness.AuditReport) string {
	var counts, clauses []string
	for _, outcome := range witness.Outcomes() {
		if n := r.Counts[outcome]; n > 0 && outcome != witness.RowMet {
			counts = append(counts, fmt.Sprint(n, " ", outcome))
		}
	}
	if len(counts) > 0 {
		clauses = append(clauses, fmt.Sprintf("%s, of %s", strings.Join(counts, ", "), counted(len(r.Rows), "row")))
	}
	if len(r.Rows) == 0 {
		clauses = append(clauses, "no anchor was found in the period")
	}
	if r.Coverage.Status != witness.Pass {
		clauses = append(clauses, "the search was not complete")
	}
	return strings.Join(clauses, "; ")
}

func quotedList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = text.Quote(name)
	}
	return strings.Join(quoted, ", ")
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// WhoseWord is the first sentence of an audit that was repeated from work papers.
func WhoseWord(r *witness.AuditReport) string {
	const format = "Repeated offline from work papers: what the relays held at %s, and that it was all they held, is the first auditor's word."
	return fmt.Sprintf(format, moment(r.AuditedAt))
}

// Period describes an audit's period.
func Period(r *witness.AuditReport) string {
	switch {
	case r.Since.IsZero() && r.Until.IsZero():
		return "all time"
	case r.Since.IsZero():
		return "all time until " + moment(r.Until)
	case r.Until.IsZero():
		return "from " + moment(r.Since) + " on"
	default:
		return "from " + moment(r.Since) + " to " + moment(r.Until)
	}
}

// Scope returns the sentences that say what an audit covered.
func Scope(r *witness.AuditReport) []string {
	sources := "every source"
	if r.Source != "" {
		sources = fmt.Sprintf("the source %q", r.Source)
	}
	sentences := []string{fmt.Sprintf("The period is %s, for %s. The evidence was read at %s.", Period(r), sources, moment(r.AuditedAt))}
	add := func(applies bool, format string, args ...any) {
		if applies {
			sentences = append(sentences, fmt.Sprintf(format, args...))
		}
	}
	own, hasDue := 0, false
	for _, row := range r.Rows {
		if strings.HasPrefix(string(row.Source), "_") {
			own++
		}
		hasDue = hasDue || !row.Due.IsZero()
	}
	add(r.Until.After(r.AuditedAt), "The period had not ended by then.")
	if r.Expected != nil {
		add(true, "The list has %s.", counted(*r.Expected, "item"))
	}
	add(len(r.UnreadColumns) > 0, "Only columns named scope, source, root, manifest, file and due are read.")
	add(hasDue, "A due time with no zone is in UTC, and a date alone means the end of that day.")
	add(own > 0, "Rows for the daemon's own batches and checkpoints, which no list need have: %d.", own)
	add(true, "Anchors outside the period, which have no row: %d.", r.Outside)
	add(r.Untrusted > 0, "Anchors left out because the policy does not trust their key for their date or source: %d.", r.Untrusted)
	if p := r.Repeated; p != nil {
		add(p.OtherRows == 0, "Each row has the outcome that the papers record. They were made by %s.", text.Quote(p.Program))
		add(p.OtherRows > 0, "Rows whose outcome is not the one that the papers record, as can happen under another policy: %d. The papers were made by %s.", p.OtherRows, text.Quote(p.Program))
	}
	return sentences
}

// ExceptionRows returns the rows that are not met, the gravest first.
func ExceptionRows(r *witness.AuditReport) (rows []witness.AuditRow) {
	for _, outcome := range witness.Outcomes() {
		for _, row := range r.Rows {
			if row.Outcome == outcome && outcome != witness.RowMet {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// RowName says what a row is about.
func RowName(row witness.AuditRow) string {
	switch {
	case row.Scope != "":
		return row.Scope
	case row.Series != "":
		return fmt.Sprintf("series %s at %s", row.Series, counted(int(row.LeafCount), "step"))
	case row.AnchorID == nil:
		return "an event that cannot be read"
	case row.Source == "_batch":
		return "a batch of " + counted(int(row.LeafCount), "anchor")
	default:
		return "an anchor with no scope"
	}
}

// RowFacts returns where a row comes from, and its times.
func RowFacts(row witness.AuditRow) (facts []string) {
	if row.Line > 0 {
		facts = append(facts, fmt.Sprintf("line %d of the list", row.Line))
	}
	if row.Source != "" {
		facts = append(facts, "source "+string(row.Source))
	}
	labels := []string{"dated ", "existed by ", "due "}
	for i, t := range []string{timeCell(row.CreatedAt), boundCell(row.ExistedBy), timeCell(row.Due)} {
		if t != "" {
			facts = append(facts, labels[i]+t)
		}
	}
	return facts
}

// maxOfOutcome keeps thousands of rows of one kind from hiding the others.
const maxOfOutcome = 20

// Audit prints an audit's opinion: the period, the count of each outcome, the exceptions,
// and what was not established.
func Audit(r *witness.AuditReport) {
	if r.Repeated != nil {
		line("%s", WhoseWord(r))
	}
	word, sentence := Opinion(r)
	cli.Stdout.Toned(Tone(r.Opinion()), word, "%s. %s", word, sentence)
	for _, sentence := range Scope(r) {
		line("%s", sentence)
	}
	line("")
	line("Outcomes")
	for _, outcome := range witness.Outcomes() {
		line("  %-10s %7d  %s", outcome, r.Counts[outcome], Meaning(outcome))
	}
	line("")
	line("Coverage")
	cli.Stdout.Toned(Tone(r.Coverage.Status), string(r.Coverage.Status), "  %-10s %s", r.Coverage.Status, r.Coverage.Detail)
	exceptions(ExceptionRows(r))
	line("")
	line("Not established")
	for _, claim := range r.NotEstablished {
		line("  - %s", claim)
	}
}

func exceptions(rows []witness.AuditRow) {
	if len(rows) > 0 {
		line("")
		line("Exceptions")
	}
	for _, outcome := range witness.Outcomes() {
		alike := slices.DeleteFunc(slices.Clone(rows), func(row witness.AuditRow) bool { return row.Outcome != outcome })
		tone := cli.Doubtful
		if outcome.Fails() {
			tone = cli.Bad
		}
		for i, row := range alike[:min(len(alike), maxOfOutcome)] {
			cli.Stdout.Toned(tone, string(outcome), "  %-10s %s (%s)", outcome, RowName(row), strings.Join(RowFacts(row), ", "))
			if row.AnchorID != nil {
				line("  %-10s anchor %s", "", row.AnchorID)
			}
			if i > 0 && row.Detail == alike[i-1].Detail {
				row.Detail = "As above."
			}
			line("  %-10s %s", "", row.Detail)
		}
		if more := len(alike) - maxOfOutcome; more > 0 {
			line("  %-10s and %d more; --csv and --json give every row", outcome, more)
		}
	}
}
