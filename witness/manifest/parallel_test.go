package manifest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// manyLeaves has long lines among the short ones, so that chunks end at odd places.
func manyLeaves() (lines []string) {
	for i := range 45_001 {
		line := fmt.Sprintf("%08x", i)
		if i%7000 == 10 {
			line = strings.Repeat(line, 40_000)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestAStreamedRootIsThatOfTheWholeList(t *testing.T) {
	text := strings.Join(manyLeaves(), "\n")
	m := read(text)
	for _, shape := range []string{"pad", "heap"} {
		p := rules{"leaf_rule": "raw", "encoding": "hex", "odd_node_rule": shape, "leaf_count": "45001"}.passport()
		got, err := manifest.ReadRoot(strings.NewReader(text), manifest.Detect, p)
		if err != nil || got.Fault != nil || got.Root != must(m.Root(p)) {
			t.Errorf("%s: got %+v, %v", shape, got, err)
		}
	}
}

func TestAStreamReportsItsEarliestFault(t *testing.T) {
	lines := manyLeaves()
	lines[20_000] = "not hex"
	lines[24_000] = "nor this"
	lines[24_001] = "\xff" // the reader's own fault, which it meets before those are hashed
	_, err := manifest.ReadRoot(strings.NewReader(strings.Join(lines, "\n")), manifest.Lines, passport("raw", "hex"))
	if fault, ok := errors.AsType[*manifest.StepError](err); !ok || fault.Step != 20_001 {
		t.Errorf("got %v", err)
	}
}
