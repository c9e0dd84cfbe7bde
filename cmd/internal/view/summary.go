package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Summary returns the sentences that open a report: what was checked, against
// what, and what failed or was not settled.
func Summary(r *witness.Report) []string {
	sentences := []string{fmt.Sprintf("Checked %s at %s.", whatWasChecked(r), moment(r.CheckedAt)), WhatWasUsed(r)}
	if r.Choice != "" {
		sentences = append(sentences, r.Choice)
	}
	failed, open := WithStatus(witness.Fail, r.Findings, witness.Questions()), Unsettled(r)
	sentences = append(sentences, problems(r.Findings, failed, open)...)
	switch {
	case len(failed) > 0:
	case r.Event == nil:
		sentences = append(sentences, "No one anchor could be examined, so nothing was shown.")
	case len(open) > 0:
		sentences = append(sentences, "Nothing failed, but what you require was not shown.")
	case len(r.Heads) > 1:
		passed := fmt.Sprintf("No finding failed, and all that you require passed: %s.", Names(r.Required))
		sentences = append(sentences, passed+" "+ShortfallOfHeads(r.Heads))
	default:
		sentences = append(sentences, fmt.Sprintf("Nothing failed, and all that you require passed: %s.", Names(r.Required)))
	}
	unknown := WithStatus(witness.Unknown, r.Findings, witness.Questions())
	optional := without(unknown, open)
	if len(optional) > 0 && r.Event != nil {
		sentences = append(sentences, fmt.Sprintf("These were tried and not settled, and you do not require them: %s.", Names(optional)))
	}
	return append(sentences, Cautions(r)...)
}

// Cautions returns what a reader must know, though it changed no finding.
func Cautions(r *witness.Report) []string {
	sentences := warnings(r)
	if r.Statements != nil {
		stated := WithStatus(witness.Fail, r.Statements.Findings, witness.Questions())
		failed := WithStatus(witness.Fail, r.Findings, witness.Questions())
		if others := without(stated, failed); len(others) > 0 {
			const format = "The bundle says that these failed for its author, who may have had other evidence or asked more: %s."
			sentences = append(sentences, fmt.Sprintf(format, Names(others)))
		}
	}
	return sentences
}

func without(questions, others []witness.Question) []witness.Question {
	return slices.DeleteFunc(slices.Clone(questions), func(q witness.Question) bool { return slices.Contains(others, q) })
}

// ShortfallOfHeads keeps a series' outcome from being read as that of each head.
func ShortfallOfHeads(heads []witness.Head) string {
	const scope = "The findings signer, witnessed and time are about one head alone"
	unwitnessed := 0
	for _, h := range heads {
		if h.Witnessed.Status != witness.Pass {
			unwitnessed++
		}
	}
	if unwitnessed == 0 {
		return scope + "."
	}
	return fmt.Sprintf("%s, and witnessed does not pass for %d of the %d heads.", scope, unwitnessed, len(heads))
}

// warnings names the related anchors that a reader must know of, though they failed nothing.
func warnings(r *witness.Report) (sentences []string) {
	if r.Findings[witness.History].Status == witness.Fail {
		return nil
	}
	warn := func(other *witness.Relative, verb string) {
		if other != nil {
			sentences = append(sentences, fmt.Sprintf("Anchor %s %s. See history.", text.Clip(other.AnchorID.String(), 12), verb))
		}
	}
	warn(firstRelated(r, witness.Rival), "may be a rival")
	if successor := firstRelated(r, witness.Successor); successor != nil && successor.Unsettled {
		warn(successor, "may supersede this one")
	} else {
		warn(successor, "supersedes this one")
	}
	warn(firstRelated(r, witness.Predecessor), "is superseded by this one")
	return sentences
}

// firstRelated returns the first anchor with the relation, or nil. It prefers a settled one.
func firstRelated(r *witness.Report, relation witness.Relation) *witness.Relative {
	var unsettled *witness.Relative
	for _, other := range r.Related {
		if other.Relation != relation {
			continue
		}
		if !other.Unsettled {
			return &other
		}
		if unsettled == nil {
			unsettled = &other
		}
	}
	return unsettled
}

// problems returns a line for each failure, and one for all that is not settled.
func problems(findings map[witness.Question]witness.Finding, failed, open []witness.Question) (sentences []string) {
	for _, q := range failed {
		sentences = append(sentences, fmt.Sprintf("FAILED: %s. %s", q, findings[q].Detail))
	}
	if len(open) > 0 {
		sentences = append(sentences, fmt.Sprintf("NOT SETTLED: %s.", Names(open)))
	}
	return sentences
}

func whatWasChecked(r *witness.Report) string {
	switch c := r.Claim; {
	case len(r.Candidates) > 0:
		return fmt.Sprintf("a target, which has %s,", plural(len(r.Candidates), "candidate", "candidates"))
	case r.Event == nil && NoRelayAnswered(r):
		return "a target, about which no relay answered,"
	case r.Event == nil:
		return "a target, for which no anchor was found,"
	case c == nil && r.Event.Kind != anchor.Kind:
		return fmt.Sprintf("event %s, which is not an anchor,", text.Clip(r.Event.ID, 12))
	case c == nil:
		return fmt.Sprintf("event %s, which is not a well-formed anchor,", text.Clip(r.Event.ID, 12))
	case len(r.Heads) > 0:
		return fmt.Sprintf("%s of the series %s, from the source %q,", plural(len(r.Heads), "head", "heads"), text.Quote(c.Series), c.Source)
	case c.Scope != "":
		return fmt.Sprintf("anchor %s of the scope %s, from the source %q,", text.Clip(r.AnchorID.String(), 12), text.Quote(c.Scope), c.Source)
	default:
		return fmt.Sprintf("anchor %s, from the source %q,", text.Clip(r.AnchorID.String(), 12), c.Source)
	}
}

// WhatWasUsed says how many relays were asked, and what evidence was given.
func WhatWasUsed(r *witness.Report) string {
	asked := "No relay was asked"
	if len(r.Relays) > 0 {
		asked = plural(len(r.Relays), "relay was asked", "relays were asked")
	}
	var given []string
	for _, e := range r.Evidence {
		given = append(given, e.Ref)
	}
	switch {
	case r.IsOfOneFile() && len(given) == 0:
		return asked + ", and no file was given."
	case r.IsOfOneFile():
		return asked + ", and one file was given."
	case len(given) == 0:
		return asked + ", and no steps were given."
	}
	used := fmt.Sprintf("%s, and this evidence was given: %s.", asked, strings.Join(given, ", "))
	if r.Covered != nil {
		used += " The anchored root was recomputed from " + Covered(r.Covered) + "."
	}
	return used
}

// SilentRelays counts the relays that could not be reached, or gave no full answer.
func SilentRelays(r *witness.Report) (n int) {
	for _, answer := range r.Relays {
		if answer.Status == relay.Unknown {
			n++
		}
	}
	return n
}

// NoRelayAnswered reports whether relays were asked, and all were silent.
func NoRelayAnswered(r *witness.Report) bool {
	return len(r.Relays) > 0 && SilentRelays(r) == len(r.Relays)
}

// Covered says which steps an anchor covers.
func Covered(steps *witness.StepRange) string {
	switch {
	case steps.First == 0:
		return "one step, whose place in the list is not bound"
	case steps.First == 1 && steps.Last == steps.Of:
		return fmt.Sprintf("the whole list of %s", plural(int(steps.Of), "step", "steps"))
	case steps.First == steps.Last:
		return fmt.Sprintf("step %d of %d", steps.First, steps.Of)
	default:
		return fmt.Sprintf("steps %d to %d of %d", steps.First, steps.Last, steps.Of)
	}
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// WithStatus returns the questions whose findings have the status, in the given order.
func WithStatus(status witness.Status, findings map[witness.Question]witness.Finding, order []witness.Question) []witness.Question {
	return slices.DeleteFunc(order, func(q witness.Question) bool { return findings[q].Status != status })
}

// Unsettled returns the required questions that neither passed nor failed.
func Unsettled(r *witness.Report) []witness.Question {
	return slices.DeleteFunc(witness.Questions(), func(q witness.Question) bool {
		status := r.Findings[q].Status
		return status == witness.Pass || status == witness.Fail || !slices.Contains(r.Required, q)
	})
}

// Names joins the names of findings with commas.
func Names(questions []witness.Question) string {
	names := make([]string, len(questions))
	for i, q := range questions {
		names[i] = string(q)
	}
	return strings.Join(names, ", ")
}

func summary(sentences []string) {
	for _, sentence := range sentences {
		line("%s", sentence)
	}
	line("")
}
