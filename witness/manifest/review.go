package manifest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// An Objection is a sign, in a file itself, that the root of its steps is not the
// one that its owner means. It is for whoever is about to compute or sign a root,
// and says nothing against an anchor.
type Objection struct {
	Severity Severity
	// Reason says what was found, and what would be right.
	Reason string
}

// A Severity says what an objection rules out. Each includes those before it.
type Severity int

// The severities. To name a general format lowers an objection to a warning, unless
// it is that the leaf rule was not applied.
const (
	Warning    Severity = iota // the root may well be right
	Unsignable                 // the root may be shown, and should not be signed
	WrongRoot                  // the file says that the root is wrong
	NotLeaves                  // the file is no list of such leaves, so its root should not be shown
)

// Review returns what the file shows against taking its steps under the passport,
// the gravest first.
func (m *Manifest) Review(p anchor.Passport) []Objection {
	if m.scanned != nil || m.listsFolder {
		return nil
	}
	if p.Name() == anchor.LogLines && !m.IsCheckpoint() { // any bytes are a log's
		return nil
	}
	sample := m.sample(p)
	objections := sample.objections()
	if !sample.statesRoot() || m.statesAER1Root(p) {
		return objections
	}
	root, err := m.Root(p)
	if err != nil {
		return objections
	}
	diagnose := func(stated digest.Digest) string {
		if m.file.sent {
			return "other rules are not tried on a request"
		}
		return m.Diagnose(p, stated)
	}
	return gravestFirst(append(objections, sample.otherRoots(root, diagnose)...))
}

func (m *Manifest) sample(p anchor.Passport) *sample {
	s := newSample(p, &m.file)
	for _, next := range m.steps {
		s.add(next)
	}
	return s
}

// statesAER1Root reports whether the file is a workflow whose merkle_root AER-1
// governs. It may then be anchored under other rules too, as in a migration.
func (m *Manifest) statesAER1Root(p anchor.Passport) bool {
	if !m.header.Has("merkle_root") {
		return false
	}
	isWorkflow := m.header.Has("workflow_id") || m.header.Has("merkle_version")
	return isAER1Tree(p) || isWorkflow && m.checkSelector(p) == nil
}

// LacksLineEnd reports whether the last step is a line with no line end. In a log
// that is being written, the rest of that line may be yet to come.
func (m *Manifest) LacksLineEnd() bool { return m.file.lacksLineEnd }

func gravestFirst(objections []Objection) []Objection {
	slices.SortStableFunc(objections, func(a, b Objection) int { return cmp.Compare(b.Severity, a.Severity) })
	return objections
}

// object returns an objection that naming the format lowers to a warning.
func (l layout) object(severity Severity, reason string) Objection {
	if l.forced {
		return Objection{Warning, reason}
	}
	if l.sent {
		return Objection{severity, reason + " (to anchor the root all the same, send the request without its manifest)"}
	}
	general := l.format
	if l.format.isDocument() {
		general = JSON
	} else if !l.format.isGeneral() {
		general = Lines
	}
	return Objection{severity, fmt.Sprintf("%s (to take the file as it stands, give --manifest-format %s)", reason, general)}
}

// shownName is the file as a suggested command names it.
func (l layout) shownName() string {
	if l.name == "" || l.name == "-" {
		return "FILE"
	}
	return shellWord(l.name)
}

func (s *sample) statesRoot() bool {
	return len(s.file.stated) > 0 || s.count > 1 && s.sharedRoot != nil
}

// otherRoots holds the computed root to those that the file states.
func (s *sample) otherRoots(computed digest.Digest, diagnose func(digest.Digest) string) []Objection {
	isComputed := func(r statedRoot) bool { return r.root == computed }
	if !s.statesRoot() || slices.ContainsFunc(s.file.stated, isComputed) {
		return nil
	}
	advise := func(stated digest.Digest) string {
		return fmt.Sprintf("%s; to find its rules, run: witness passport %s --root %s", diagnose(stated), s.file.shownName()+s.file.flags, stated)
	}
	if len(s.file.stated) > 0 {
		own := s.file.stated[0]
		reason := fmt.Sprintf("it states its own root at %s, %s, and these rules give %s; ", text.Quote(string(own.at)), own.root, computed)
		return []Objection{s.file.object(WrongRoot, reason+advise(own.root))}
	}
	if *s.sharedRoot == computed {
		return nil
	}
	reason := fmt.Sprintf("every step states the root %s, and these rules give %s; ", s.sharedRoot, computed)
	return []Objection{s.file.object(Unsignable, reason+advise(*s.sharedRoot))}
}
