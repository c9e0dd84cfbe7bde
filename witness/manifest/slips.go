package manifest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A slip is a way in which two programs take different leaves from the same lines.
type slip struct {
	description string
	edit        func(line []byte) []byte
}

var slips = []slip{
	{"the same lines without their trailing spaces", func(line []byte) []byte { return bytes.TrimRightFunc(line, isUnseen) }},
	{"the same lines without the spaces around them", func(line []byte) []byte { return bytes.TrimFunc(line, isUnseen) }},
	{"the same lines, each with its line feed", withEnding("\n")},
	{"the same lines, each with a carriage return", withEnding("\r")},
	{"the same lines, each with its CRLF", withEnding("\r\n")},
}

func withEnding(ending string) func([]byte) []byte {
	return func(line []byte) []byte { return append(slices.Clip(line), ending...) }
}

// isText reports whether the step is hashed as it is written.
func (s step) isText(p anchor.Passport) bool {
	return s.form == finished || s.form == jsonLine && p.LeafRule == anchor.Raw
}

// slipThatGives describes a slip in reading lines that gives the root, or returns "".
func (m *Manifest) slipThatGives(p anchor.Passport, want digest.Digest) string {
	if len(m.steps) == 0 || m.listsFolder || !m.steps[0].isText(p) {
		return ""
	}
	gives := func(steps []step) bool {
		root, err := (&Manifest{steps: steps}).Root(p)
		return err == nil && root == want
	}
	edited := make([]step, len(m.steps))
	for _, s := range slips {
		isChanged := false
		for i, line := range m.steps {
			edited[i] = step{s.edit(line.data), line.form}
			isChanged = isChanged || len(edited[i].data) != len(line.data)
		}
		if isChanged && p.Encoding == anchor.UTF8 && gives(edited) {
			return s.description
		}
	}
	if len(m.steps) > 1 && gives(m.steps[1:]) {
		return "the same lines without the first, which may be a header"
	}
	if kept := m.cutThatGives(p, want); kept > 0 {
		return "these steps with " + m.describeCut(kept)
	}
	return ""
}

// maxCutLine bounds the search for a cut, whose cost is the square of a line's length.
const maxCutLine = 8 << 10

// cutThatGives returns how many bytes of the last line give the root, or 0 if no
// number does. That is the root of a log whose last line was half written.
func (m *Manifest) cutThatGives(p anchor.Passport, want digest.Digest) int {
	if len(m.steps) == 0 || !m.steps[len(m.steps)-1].isText(p) {
		return 0
	}
	t, err := m.Tree(p)
	if err != nil {
		return 0
	}
	path := t.Prove(m.Len() - 1)
	line := m.steps[len(m.steps)-1].data
	for kept := 1; kept < min(len(line), maxCutLine); kept++ {
		leaf, err := step{data: line[:kept]}.leaf(p)
		if err != nil {
			continue
		}
		if root, err := path.Root(p.Rules, leaf); err == nil && root == want {
			return kept
		}
	}
	return 0
}

func (m *Manifest) describeCut(kept int) string {
	whole := len(m.steps[len(m.steps)-1].data)
	return fmt.Sprintf("step %d cut short, to %d of its %d bytes, as when a log is anchored while a line is half written", m.Len(), kept, whole)
}

// describeDoubts returns what the file itself shows that may explain another root.
func (m *Manifest) describeDoubts(p anchor.Passport) string {
	objections := m.sample(p).objections()
	if len(objections) == 0 || p.Name() != p.Construction {
		return ""
	}
	return "; also, " + objections[0].Reason
}
