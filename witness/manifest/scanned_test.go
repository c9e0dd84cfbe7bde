package manifest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

func TestAScannedLogAgreesWithAKeptOne(t *testing.T) {
	p := must(anchor.BuiltIn(anchor.LogLines))
	longestQuoted := strings.Repeat("x", manifest.MaxStepBytes/8)
	for i, log := range []string{
		"",
		"no line feed",
		"{\"a\": <1>}\r\n\n\x00\\\u2028\x7f\n\xff\xfe\nlast\nunfinished",
		"a\n" + longestQuoted + "\n" + longestQuoted + "y\nb\n",
		"a\n" + longestQuoted + "unfinished",
	} {
		kept := must(manifest.ReadAs(strings.NewReader(log), manifest.Log))
		scanned := must(manifest.ScanLog(strings.NewReader(log), 2, 99))
		describe := func(m *manifest.Manifest) string {
			return fmt.Sprint(m.Len(), m.Unfinished(), must(m.Fingerprint()), must(m.Root(p)), must(m.Prefix(2).Root(p)))
		}
		if got, want := describe(scanned), describe(kept); got != want {
			t.Errorf("log %d:\ngot  %s\nwant %s", i, got, want)
		}
	}
}

func TestAScannedLogGivesNoRootThatItDidNotNote(t *testing.T) {
	scanned := must(manifest.ScanLog(strings.NewReader("a\nb\nc\n"), 2))
	_, otherSize := scanned.Prefix(1).Root(must(anchor.BuiltIn(anchor.LogLines)))
	_, otherRules := scanned.Root(passport("raw", "utf-8"))
	if !errors.Is(otherSize, manifest.ErrNotRecomputable) || !errors.Is(otherRules, manifest.ErrNotRecomputable) {
		t.Errorf("got %v and %v", otherSize, otherRules)
	}
	if data, err := scanned.MarshalJSON(); err == nil {
		t.Errorf("it was written as %s", data)
	}
}
