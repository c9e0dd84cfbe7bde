package checker

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness"
)

const (
	// The frozen bundle is an anchor of steps, so the reader's file is read as a manifest.
	frozenBundle = "../../../witness/testdata/bundle-v1.json"
	someKey      = "903666579807e469173ce8861a548d498416b52bd24d0bbd6c917d11b8d11260"
)

func TestBadInputGetsASentenceAndNoReport(t *testing.T) {
	file := func(name, data string) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	large := file("large.json", "")
	if err := os.Truncate(large, maxHeldBytes+1<<20); err != nil {
		t.Fatal(err)
	}
	const signers = "[[signers]]\nkey = '" + someKey + "'\n"
	for _, c := range []struct {
		field       Field
		value, want string
	}{
		{Bundle, file("empty.json", ""), "“empty.json” cannot be read as a bundle"},
		{Bundle, file("photo.jpg", "\xff\xd8\xff\xe0\x00\x10JFIF"), "“photo.jpg” cannot be read as a bundle"},
		{Bundle, file("steps.json", `{"steps": []}`), "“steps.json” cannot be read as a bundle"},
		{Bundle, file("new.json", `{"bundle_version": 99}`), "upgrade"},
		{Bundle, file("id.txt", someKey), "must be a file that holds a bundle"},
		{File, file("photo.jpg", "\xff\xd8\xff\xe0\x00\x10JFIF"), "“photo.jpg” cannot be compared with this anchor"},
		{File, large, "too large, at 65 MiB"},
		{Signer, "nsec1hidden", "that is a secret key"},
		{Signer, someKey[:12], "64 hex digits or an npub"},
		{Policy, frozenBundle, "“bundle-v1.json” cannot be read as a policy"},
		{Policy, file("p.toml", "require = ['rot']\n"+signers), `did you mean "root"?`},
		{Policy, file("p.toml", signers+"[time]\nbitcoin_headers = 'blocks'"), "names the file “blocks”"},
		{Roots, frozenBundle, "cannot be read as an authority's certificates"},
		{Proof, frozenBundle, "cannot be read as a proof"},
	} {
		fields := map[Field]string{Bundle: frozenBundle, Signer: someKey}
		fields[c.field] = c.value
		answers := slices.Collect(Check(t.Context(), Request{Fields: fields}))
		last := answers[len(answers)-1]
		got := last.Problems[c.field]
		if last.Report != nil || !strings.Contains(got, c.want) || strings.Contains(got, "hidden") {
			t.Errorf("%s: got %q, want %q and no report", c.field, slices.Collect(maps.Values(last.Problems)), c.want)
		}
	}
}

func TestOnlyWhatNoRelayWasAskedAboutIsWaived(t *testing.T) {
	r := &witness.Report{
		Required: []witness.Question{witness.Witnessed, witness.History, witness.Root},
		Findings: map[witness.Question]witness.Finding{
			witness.Witnessed: {Status: witness.Unchecked},
			witness.History:   {Status: witness.Unknown},
			witness.Root:      {Status: witness.Unchecked},
		},
	}
	want := []witness.Question{witness.Signature, witness.Signer, witness.History, witness.Root}
	if got := requiredWithoutRelays(r); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
