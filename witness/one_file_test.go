package witness_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

func TestTheReportOnOneFileSpeaksOfNoList(t *testing.T) {
	sum, other := digest.Sum([]byte("invoice")), digest.Sum([]byte("another"))
	claim := anchor.Claim{Source: "app", Root: sum, Passport: must(anchor.BuiltIn(anchor.SingleDigest))}
	jargon := regexp.MustCompile(`manifest|step|list|leaf`)
	for want, file := range map[witness.Status]*digest.Digest{witness.Pass: &sum, witness.Fail: &other, witness.Unchecked: nil} {
		r := offline(t, claim, witness.Query{File: file})
		says(t, r, witness.Root, want, "file")
		if !r.IsOfOneFile() || unproven(r, "that your copy is the file") != (want != witness.Pass) {
			t.Errorf("%s: not established is %q", want, r.NotEstablished)
		}
		lines := r.NotEstablished
		for _, f := range r.Findings {
			lines = append(lines, f.Detail)
		}
		for _, line := range lines {
			if jargon.MatchString(line) {
				t.Errorf("%s: it says %q", want, line)
			}
		}
	}
}

func TestOneFileIsToldFromAnAnchoredList(t *testing.T) {
	sum := digest.Sum([]byte("invoice"))
	against := func(steps string) *witness.Report {
		list := must(manifest.ReadAs(strings.NewReader(steps), manifest.Lines))
		return offline(t, claimOf(list, anchor.RFC6962), witness.Query{File: &sum})
	}
	r := against("one\ntwo\nthree\n")
	says(t, r, witness.Manifest, witness.Fail, "a list of 3 items, and you gave one file")
	says(t, r, witness.Root, witness.Fail, "If your file is that list, give it as the manifest")

	uncounted := claimOf(must(manifest.ReadAs(strings.NewReader("one\ntwo\n"), manifest.Lines)), anchor.RFC6962)
	uncounted.Passport.LeafCount = 0
	says(t, offline(t, uncounted, witness.Query{File: &sum}), witness.Root, witness.Fail, "If your file is that list, give it as the manifest")

	// Here the file's hash really is a step, so what is said of lists applies.
	r = against(sum.String())
	says(t, r, witness.Root, witness.Pass, "The one step is the file's SHA-256")
	if r.IsOfOneFile() {
		t.Error("a list of one step was taken for a file")
	}
}
