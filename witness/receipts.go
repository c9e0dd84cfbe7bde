package witness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// findContent lists the steps, if there is anything to say of each, and answers
// "receipts" and the part of "manifest" that ties receipts to steps.
func (in *inquiry) findContent(r *Report, steps *manifest.Manifest, p anchor.Passport, rootReached bool) {
	given := in.Receipts != nil || in.Content != nil
	switch {
	case steps != nil && p.LeafRule != "" && (given || p.OddNode == anchor.Chain):
		in.listSteps(r, steps, p, rootReached)
	case steps != nil && in.Receipts != nil:
		in.listSteps(r, steps, anchor.Passport{LeafRule: "receipt_id"}, false)
	case in.Receipts != nil:
		for _, item := range in.Receipts.All() {
			r.Steps = append(r.Steps, Step{Fit: Unanchored, Item: item})
		}
	}
	for i := range r.Steps {
		if !in.Reveal {
			r.Steps[i].Private = nil
		}
	}
	if !given {
		r.set(finding(Unchecked, "no receipts or content were given"), Receipts)
		return
	}
	f := r.judgeContent()
	switch ledger := p.Construction == anchor.FuseOneLedger; {
	case f.Status == Fail && (steps == nil || ledger):
	case ledger && in.Receipts != nil && steps != nil:
		f = finding(Unknown, "the receipts were not checked: a ledger's steps refer to content")
	case in.Content != nil && (!ledger || steps == nil) && f.Status != Fail:
		f = finding(Unknown, "the content was not checked: only an anchored ledger's steps refer to any")
	case steps == nil:
		f.Detail += "; without a manifest, nothing ties them to this anchor"
	case !ledger:
		r.matchReceipts()
	}
	r.set(f, Receipts)
}

func (in *inquiry) listSteps(r *Report, steps *manifest.Manifest, p anchor.Passport, rootReached bool) {
	if in.Proof != nil || r.Findings[Manifest].Status != Pass {
		p.ManifestDigest = nil // it was not shown to cover these steps
	}
	items := content.Examine(steps, p, in.Receipts, in.Content)
	for number := uint64(1); number <= steps.Len(); number++ {
		s := Step{Number: number, Fit: Unanchored}
		switch {
		case number == r.FirstBroken:
			s.Fit = Broken
		case number > uint64(len(items)):
			s.Fit = Unread
		case rootReached:
			s.Fit = Anchored
		}
		if number <= uint64(len(items)) {
			s.Item = items[number-1]
		}
		if in.Proof != nil {
			s.Number = in.Proof.Index + 1
		}
		r.Steps = append(r.Steps, s)
	}
}

// first returns what the first step that has anything to say says, with its number.
func (r *Report) first(says func(Step) string) string {
	for _, s := range r.Steps {
		if said := says(s); said != "" && s.Number > 0 {
			return fmt.Sprintf("step %d: %s", s.Number, said)
		} else if said != "" {
			return said
		}
	}
	return ""
}

func (r *Report) judgeContent() Finding {
	states, caveats, unread := map[content.State]int{}, 0, 0
	for _, s := range r.Steps {
		if states[s.State]++; len(s.Caveats) > 0 {
			caveats++
		}
		if s.Fit == Unread || s.Fit == Broken && s.Name == "" && s.State == "" {
			unread++
		}
	}
	var counts []string
	for _, state := range []content.State{content.Present, content.Empty, content.Erased, content.Missing} {
		if states[state] > 0 {
			counts = append(counts, fmt.Sprint(states[state], " ", state))
		}
	}
	tally := strings.Join(counts, ", ")
	fault, doubt := r.first(func(s Step) string { return s.Fault }), r.first(func(s Step) string { return s.Doubt })
	switch {
	case fault != "":
		return finding(Fail, "%s (%s)", fault, tally)
	case doubt != "":
		return finding(Unknown, "%s (%s)", doubt, tally)
	case unread > 0:
		return finding(Unknown, "the chain breaks, so the content of %s was not looked for", count(unread, "step"))
	case tally == "":
		return finding(Unknown, "nothing was found to check")
	case states[content.Missing] > 0:
		return finding(Unknown, "%s; what is missing cannot be checked", tally)
	}
	f := finding(Pass, "%s; all that is present matches its commitment", tally)
	if states[content.Erased] > 0 {
		f.Detail += "; what was erased cannot be checked, and a tombstone is only its author's word"
	}
	if slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Unbound }) {
		f.Detail += "; the anchor binds only their ids, not their outputs"
	} else if caveats > 0 {
		f.Detail += fmt.Sprintf("; %d with a caveat", caveats)
	}
	return f
}

func (r *Report) matchReceipts() {
	f := r.Findings[Manifest]
	matched := 0
	for _, s := range r.Steps {
		if s.File != "" && s.Fault == "" {
			matched++
		}
	}
	if mismatch := r.first(func(s Step) string { return s.Mismatch }); mismatch != "" && f.Status != Fail {
		f = finding(Fail, "%s", mismatch)
	} else if f.Status != Fail && matched > 0 {
		f.Detail += fmt.Sprintf("; the steps agree with %s", count(matched, "good receipt"))
	}
	r.set(f, Manifest)
}
