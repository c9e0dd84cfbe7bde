package witness_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

const inputs = "testdata/inputs/"

func inputFile(t *testing.T, name string) *witness.ManifestFile {
	t.Helper()
	file := must(os.Open(inputs + name))
	t.Cleanup(func() { _ = file.Close() })
	return &witness.ManifestFile{File: file, Name: name}
}

// The frozen roots are all that dd4fa47's witness root gave for these files under nine
// passports. Many are not what the files' owners meant, and may be anchored all the same.
func TestAnchorsOfTheReleaseStillRecompute(t *testing.T) {
	for line := range strings.Lines(readFile("testdata/inputs-dd4fa47.jsonl")) {
		var frozen struct {
			File     string         `json:"file"`
			Passport jsontext.Value `json:"passport"`
			Root     digest.Digest  `json:"root"`
		}
		must(0, json.Unmarshal([]byte(line), &frozen))
		p := must(anchor.ParsePassport(frozen.Passport))
		t.Run(frozen.File+" under "+p.Summary(), func(t *testing.T) {
			r := offline(t, anchor.Claim{Source: "app", Root: frozen.Root, Passport: p}, witness.Query{ManifestFile: inputFile(t, frozen.File)})
			says(t, r, witness.Root, witness.Pass, "give the anchored root")
			says(t, r, witness.Manifest, witness.Pass, "")

			forced := manifest.Options{Format: manifest.Lines}
			if _, extension, _ := strings.Cut(frozen.File, "."); strings.HasPrefix(extension, "json") {
				forced.Format = manifest.Format(extension)
			}
			result, objections, err := forced.ReadRoot(inputFile(t, frozen.File).File, p)
			stops := func(o manifest.Objection) bool { return o.Severity >= manifest.WrongRoot }
			if err != nil || result.Root != frozen.Root || slices.ContainsFunc(objections, stops) {
				t.Errorf("as %s: %s, %v, %v", forced.Format, result.Root, objections, err)
			}
		})
	}
}

func TestACheckReadsTheFileAsItsPassportDoes(t *testing.T) {
	for _, c := range []struct {
		file, types  string
		construction anchor.Construction
		root         string
	}{
		{"receipt-ids.csv", "", anchor.AER1ReceiptID, "dfbdf3391e0e328b9d497ab7a642e305a51c738b65fa157f96b806683145aa19"},
		{"oz-dump.json", "", anchor.OpenZeppelin, "50b516b2ccf8509b903f56c262cce9ac1423bc0a88482a64f18645c4b90af5c9"},
		{"airdrop.csv", "address,uint256", anchor.OpenZeppelin, "50b516b2ccf8509b903f56c262cce9ac1423bc0a88482a64f18645c4b90af5c9"},
		{"getblock.json", "", anchor.Bitcoin, "9358139fbdc7adb54f494d9cd28f48336d261fdfc44f76a327f8c79db58aa94f"},
		{"SHA256SUMS", "", anchor.SingleDigest, "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881"},
	} {
		claim := anchor.Claim{Source: "app", Root: must(digest.Parse(c.root)), Passport: must(anchor.BuiltIn(c.construction))}
		file := inputFile(t, c.file)
		file.LeafTypes = c.types
		r := offline(t, claim, witness.Query{ManifestFile: file})
		says(t, r, witness.Root, witness.Pass, "the anchored root")

		// A bundle has the steps, and needs neither the file nor its options.
		bundle := must(json.Marshal(must(r.Bundle(true))))
		target := must(witness.ReadTarget(strings.NewReader(string(bundle))))
		again := check(t, witness.Query{Target: target, Offline: true, Signers: []relay.PublicKey{signer.Public()}})
		says(t, again, witness.Root, witness.Pass, "the anchored root")

		claim.Root[0]++
		file = inputFile(t, c.file)
		file.LeafTypes = c.types
		says(t, offline(t, claim, witness.Query{ManifestFile: file}), witness.Root, witness.Fail, "the steps give "+c.root)
	}
}

func TestAFailedRootNamesASlipInTheText(t *testing.T) {
	for _, c := range []struct{ anchored, held, want string }{
		{`["a", "b"]`, "a \nb\t\n", "without their trailing spaces"},
		{`["a", "b"]`, "\u00a0a\nb\u200b\n", "without the spaces around them"},
		{`["a\n", "b\n"]`, "a\nb\n", "each with its line feed"},
		{`["a\r", "b\r"]`, "a\r\nb\r\n", "each with a carriage return"},
		{`["a", "b"]`, "id\na\nb\n", "without the first, which may be a header"},
		{`["a", "bc"]`, "a\nbcde\n", "step 2 cut short, to 2 of its 4 bytes"},
		{`["a", "c"]`, "a \nb\n", "step 1 starts or ends with a space"},
	} {
		r := offline(t, claimOf(read(c.anchored), anchor.RFC6962), witness.Query{Manifest: read(c.held)})
		says(t, r, witness.Root, witness.Fail, c.want)
	}
}

func TestAHeadWithAHalfWrittenLineIsNotCalledRewritten(t *testing.T) {
	head := claimOf(read(readFile(inputs+"half-written.log")), anchor.RFC6962)
	head.Series = "log"
	for log, want := range map[string]string{
		"entry 0\nentry 1\nentry 2\nentry 3\n": "would fit but for step 3 cut short, to 4 of its 7 bytes",
		"entry 0\nENTRY 1\nentry 2\nentry 3\n": "they were rewritten",
	} {
		q := byRoot(honest(t, sign(head)))
		q.Target, q.Manifest = witness.SeriesTarget("log"), read(log)
		says(t, check(t, q), witness.Root, witness.Fail, want)
	}
}

func TestATargetAsAClientGivesIt(t *testing.T) {
	ev := sign(claim())
	nevent, note := must(nip19.EncodeEvent(ev.ID, nil, "")), must(nip19.EncodeNote(ev.ID))
	frame := `["EVENT", "sub", ` + ev.String() + `]`
	q := byRoot(honest(t, ev))
	for _, written := range []string{
		"https://viewer.example/" + nevent + "\r\n", "https://viewer.example/#/e/" + note + "?lang=en", "viewer.example/e/" + nevent,
		"https://viewer.example/thread/" + ev.ID, "web+nostr:" + nevent,
		frame, `["EVENT", ` + ev.String() + `]`, frame + "\n" + `["EOSE", "sub"]`, "[\n" + ev.String() + "\n]",
	} {
		q.Target = must(witness.ReadTarget(strings.NewReader(written)))
		if r := check(t, q); r.Event == nil || r.Event.ID != ev.ID {
			t.Errorf("%.60q names %v", written, r.Event)
		}
	}
	for written, want := range map[string]string{
		readFile(inputs + "two-events.jsonl"):       "it holds 2 targets; to check each, give it to witness check as --from",
		"[" + ev.String() + "," + ev.String() + "]": "--from",
		nevent + "\n" + note:                        "--from",
		`["EOSE", "sub"]`:                           "it lists no target",
		ev.String()[:100]:                           "it ends too soon",
	} {
		if _, err := witness.ReadTarget(strings.NewReader(written)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", written, err, want)
		}
	}
	for written, want := range map[string]string{
		"https://viewer.example/about":                "never fetched",
		"https://viewer.example/" + note + "/" + hash: "one event id",
		must(nip19.EncodePublicKey(ev.PubKey)):        "names a signer",
	} {
		if _, err := witness.ParseTarget(written); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", written, err, want)
		}
	}
}

func TestAListTakesJSONOfAnyLayout(t *testing.T) {
	indented := jsontext.Value(sign(claim()).String())
	must(0, indented.Indent())
	height := strings.Count(string(indented), "\n")
	list := fmt.Sprintf("# events\n%s%s\n[\n%q,\n%q\n]\n%s", indented, indented, hash, hash, readFile(inputs+"event-frame.json"))
	_, lines, err := witness.ReadTargets(strings.NewReader(list))
	if want := []int{2, 2 + height, 4 + 2*height, 5 + 2*height, 7 + 2*height}; err != nil || !slices.Equal(lines, want) {
		t.Errorf("the targets are on lines %v, not %v: %v", lines, want, err)
	}
}
