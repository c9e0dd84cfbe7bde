package view

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// maxRows bounds a list in the terminal. Rows that need attention come past it.
const maxRows = 40

// rows prints a titled list.
func rows[T any](title string, items []T, needsAttention func(T) bool, show func(T)) {
	if len(items) == 0 {
		return
	}
	line("%s", title)
	shown := 0
	for i, item := range items {
		if i < maxRows || needsAttention(item) && shown < 2*maxRows {
			show(item)
			shown++
		}
	}
	if shown < len(items) {
		line("  and %d more; --json lists them all", len(items)-shown)
	}
	line("")
}

func relatives(related []witness.Relative) {
	rows("History", related, func(r witness.Relative) bool { return r.Relation != witness.Successor }, func(r witness.Relative) {
		field(string(r.Relation), Relative(r))
	})
}

// Relative describes an event of an anchor's history.
func Relative(r witness.Relative) string {
	if r.Event == nil {
		return fmt.Sprintf("anchor %s, which is not in the evidence that was read", r.AnchorID)
	}
	dated := moment(r.Event.CreatedAt.Time())
	described := fmt.Sprintf("event %s of kind %d, dated %s", r.Event.ID, r.Event.Kind, dated)
	if c := r.Claim; c != nil {
		rules := cmp.Or(string(c.Passport.Construction), c.Passport.Summary())
		described = fmt.Sprintf("anchor %s, dated %s, source %s, root %s, %s", r.AnchorID, dated, c.Source, c.Root, rules)
	}
	if r.Unsettled {
		described += " (not shown to be the operator's: its key is not trusted now)"
	}
	return described
}

// TroubledHead reports whether a head is one that a reader must not miss.
func TroubledHead(h witness.Head) bool {
	return h.Fit.Status == witness.Fail || h.Fit.Status == witness.Unknown || h.Witnessed.Status == witness.Fail || h.Time.Status == witness.Fail
}

func heads(heads []witness.Head) {
	rows("Heads", heads, TroubledHead, func(h witness.Head) {
		dated := string(h.Time.Status)
		if !h.ExistedBy.IsZero() {
			dated += " (existed by " + moment(h.ExistedBy) + ")"
		}
		field(plural(int(h.LeafCount), "step", "steps"), fmt.Sprintf("%-9s  root %s, anchor %s; witnessed: %s (served by %d); time: %s",
			h.Fit.Status, text.Clip(h.Root.String(), 12), text.Clip(h.AnchorID.String(), 12), h.Witnessed.Status, h.ServedBy, dated))
	})
}

// Marked returns a step's "ref", "name" or "provenance", and says if the anchor
// does not bind it.
func Marked(s witness.Step, member string) string {
	value := map[string]string{"ref": s.Ref, "name": s.Name, "provenance": s.Provenance}[member]
	if slices.Contains(s.NotBound, member) {
		return value + " (not bound)"
	}
	return value
}

// Troubled reports whether a step is one that a reader must not miss.
func Troubled(s witness.Step) bool {
	return s.Fit == witness.Broken || s.Fault+s.Mismatch+s.Doubt != "" || s.State == content.Missing
}

// Content is one word for a step's content. Bytes that are there, but wrong, are not "present".
func Content(s witness.Step) string {
	switch {
	case s.Fault+s.Mismatch != "":
		return "wrong"
	case s.Doubt != "" && s.State == content.Present:
		return "unclear"
	default:
		return string(s.State)
	}
}

// Notes returns what a step's row has to say beyond its columns.
func Notes(s witness.Step) []string {
	notes := append([]string{s.Fault, s.Mismatch, s.Doubt}, s.Caveats...)
	if stone := s.Tombstone; stone != nil {
		notes = append(notes, fmt.Sprintf("a tombstone says: erased at %s: %s", moment(stone.ErasedAt), stone.Reason))
	}
	if p := s.Private; p != nil {
		for _, part := range [][2]string{{"principal", p.Principal}, {"inline", p.Inline}, {"payload", p.Payload}} {
			if part[1] != "" {
				notes = append(notes, part[0]+": "+part[1])
			}
		}
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

func steps(steps []witness.Step) {
	rows("Steps", steps, Troubled, func(s witness.Step) {
		number := "-"
		if s.Number > 0 {
			number = strconv.FormatUint(s.Number, 10)
		}
		columns := []string{Marked(s, "provenance"), Marked(s, "name"), Marked(s, "ref")}
		columns = slices.DeleteFunc(columns, func(column string) bool { return column == "" })
		line("  %-4s %-10s  %-7s  %s", number, s.Fit, Content(s), strings.Join(columns, "  "))
		for _, note := range Notes(s) {
			line("         %s", note)
		}
	})
}

func statements(s *witness.Statements) {
	if s == nil {
		return
	}
	line("The bundle's author says, as of %s (this passes nothing)", moment(s.At))
	for _, r := range s.Relays {
		field(string(r.Status), r.URL+": "+Stated(r))
	}
	var findings []string
	for _, q := range witness.Questions() {
		if f, ok := s.Findings[q]; ok {
			findings = append(findings, fmt.Sprintf("%s=%s", q, f.Status))
		}
	}
	field("findings", strings.Join(findings, " "))
	for _, e := range s.Evidence {
		field("evidence", fmt.Sprint(e.Ref, " ", e.Digest))
	}
	line("")
}

// Stated describes a relay's answer to someone else.
func Stated(r witness.RelayReport) string {
	if r.Status == relay.Served {
		return "they saw it serve the event at " + moment(r.SeenAt)
	}
	return Shown(r)
}

// Listed prints one anchor of a listing, with its id first.
func Listed(a witness.Listed) {
	dated := moment(a.Event.CreatedAt.Time())
	if a.Claim == nil {
		line("%s  %s  an event that is not a well-formed anchor", a.Event.ID, dated)
		return
	}
	name := a.Claim.Scope
	if a.Claim.Series != "" {
		name = fmt.Sprintf("%s at %d", a.Claim.Series, a.Claim.Passport.LeafCount)
	}
	if a.Signer != witness.Pass {
		name += "  (signer " + string(a.Signer) + ": its key's period has ended)"
	}
	if a.Rival != nil {
		name += "  (a rival of " + text.Clip(a.Rival.String(), 12) + ")"
	}
	line("%s  %s  %s  root %s  served by %d  %s", a.AnchorID, dated, a.Claim.Source, text.Clip(a.Claim.Root.String(), 12), len(a.ServedBy), name)
}

// Decision prints what a decision covers.
func Decision(r *witness.DecisionReport) {
	if d := r.Decision; d != nil {
		line("Decision to accept event %s", d.Event.ID)
		if d.AnchorID != nil {
			field("anchor", d.AnchorID.String())
		}
		field("auditor", r.Auditor)
		field("principal", d.Principal)
		field("decided at", moment(d.At)+" (the auditor's claim)")
		field("required", strings.Trim(fmt.Sprint(d.Required), "[]"))
		if d.Covered != nil {
			field("covers", Covered(d.Covered))
		}
		line("")
	}
	line("Findings")
	for _, term := range witness.Terms() {
		finding(string(term), r.Findings[term])
	}
	line("")
	line("Not established")
	line("  - that relays still hold the anchor, or that no rival has appeared since")
}

// Workings prints each stage on the way to a root, and the root last.
func Workings(p anchor.Passport, w manifest.Workings) {
	line("Passport  %s", p.Summary())
	for i, leaf := range w.LeafBytes {
		line("Step %d", i+1)
		if utf8.Valid(leaf) && text.Escape(string(leaf)) == string(leaf) {
			field("text", strconv.Quote(string(leaf)))
		}
		field("leaf bytes", cmp.Or(hex.EncodeToString(leaf), "(none)"))
		field("leaf hash", w.LeafHashes[i].String())
	}
	for i, level := range w.Levels {
		line("Level %d", i)
		for _, node := range level {
			line("  %s", node)
		}
	}
	line("Root  %s", w.Root)
}
