package manifest_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

type namedReader struct {
	io.Reader
	name string
}

func (n namedReader) Name() string { return n.name }

func file(name, content string) io.Reader { return namedReader{strings.NewReader(content), name} }

// spellings returns a text as editors and shells may have saved it.
func spellings(s string) []string {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(s, "\n", "\r\n"))) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	return []string{s, s + "\n", "\ufeff" + s, string(wide), strings.ReplaceAll(s, "\n", "\r\n"), "\n" + strings.ReplaceAll(s, "\n", "\n \n\n")}
}

func TestEveryFormatGivesOneRoot(t *testing.T) {
	for rule, files := range map[string][][2]string{
		"raw": {
			{"-", `["é 1 ", "B"]`}, {"-", "{\"leaves\": [\n\"\\u00e9 1 \",\n\"B\"], \"steps\": null}"}, {"-", `{"steps": ["é 1 ", "B"]}`},
			{"-", "é 1 \nB"}, {"log.jsonl", "\"é 1 \"\n\"B\""},
		},
		"id": {
			{"-", `[{"id": "é 1 "}, {"id": "B"}]`}, {"-", "{\"id\": \"é 1 \"}\n{\"id\": \"B\"}"},
			{"-", "{\"goal\": \"x\",\n\"steps\": [{\"id\": \"é 1 \"}, {\"id\": \"B\"}]}"},
		},
	} {
		p, want := passport(rule, "utf-8"), must(read(`["é 1 ", "B"]`).Root(passport("raw", "utf-8")))
		for _, f := range files {
			for _, content := range spellings(f[1]) {
				streamed, err := manifest.ReadRoot(file(f[0], content), manifest.Detect, p)
				if err != nil || streamed.Root != want || must(must(manifest.Read(file(f[0], content))).Root(p)) != want {
					t.Errorf("%s holding %q: %v, %v", f[0], content, streamed, err)
				}
			}
		}
	}
}

func TestARawJSONLineIsItsOwnLeaf(t *testing.T) {
	p := passport("raw", "utf-8")
	if must(read("{\"a\":  1.0}\n{}").Root(p)) != must(read(`["{\"a\":  1.0}", "{}"]`).Root(p)) {
		t.Error("the line was changed")
	}
}

func TestWhatIsAmbiguousIsRefused(t *testing.T) {
	for in, want := range map[string]string{
		`{"steps": [], "leaves": []}`:           `has both "steps" and "leaves"`,
		`{"steps": {}}`:                         "steps: must be an array",
		`{"leafs": ["a"]}`:                      "has neither",
		"{\"steps\": [\n{\"a\": 1, \"a\": 2}]}": `line 2, column 10: member "steps.0.a" is repeated`,
		"{\"a\": 1}\n\n{\"a\": }":               "line 3, column 7: broken JSON",
		"[\"a\",\n\"b\"":                        "line 2, column 4: broken JSON: it ends too soon",
		"[\"a\"]\n [\"b\"]":                     "line 2, column 2: more text follows",
		"[info] started":                        `give the format "lines"`,
		"\"a\"\n\"b\"":                          "line 1: its quotes may be",
		"Output:\n{\"steps\": []}":              "line 2: it looks like JSON",
		"a\rb":                                  "line 1: it holds a carriage return",
		"a\n\ufeffb":                            "line 2: it starts with a byte-order mark",
		"a\n\xe9":                               "line 2: it is not valid UTF-8",
		"a\x00\n\x00":                           "zero byte",
		" \n":                                   "it is empty",
		"[" + strings.Repeat("[", 40) + strings.Repeat("]", 41):    "line 1, column 2: nested more than 32 deep",
		"a\n" + strings.Repeat("b", manifest.MaxStepBytes+1):       "line 2: it is longer than the limit",
		`["` + strings.Repeat("b", 2*manifest.MaxStepBytes) + `"]`: "longer than the limit",
	} {
		_, err := manifest.Read(strings.NewReader(in))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", in, err, want)
		}
	}
}

func TestAStatedFormatSettlesIt(t *testing.T) {
	p := passport("raw", "utf-8")
	for format, leaf := range map[manifest.Format]string{manifest.Lines: `"a"`, manifest.JSONLines: "a"} {
		if root := must(manifest.ReadRoot(strings.NewReader(`"a"`), format, p)).Root; root != digest.Sum([]byte(leaf)) {
			t.Errorf("as %s, the leaf is not %s", format, leaf)
		}
	}
}

// FuzzManifest also reaches the readers of timelines and ledgers.
func FuzzManifest(f *testing.F) {
	for _, seed := range []string{
		"a\r\nb", `["a", {"id": 1}]`, "{\"id\": 1}\n{\"id\": 2.0}", `{"merkle_root": "00", "steps": [{"seq": 1, "receipt_id": "a"}]}`,
		`{"timeline": [{"id": "a", "seq": 1, "job_id": "j", "tool": "t", "provenance_class": "p", "canonical_bytes": "", "close": true, "prev_digest": "` + strings.Repeat("0", 64) + `"}]}`,
		`{"format": "fuseone.ledger.v1", "steps": [{"seq": 1, "payload": {"a": 1.50}, "at": "2026-01-01T00:00:00Z", "hash": "00"}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, in string) {
		m, err := manifest.Read(strings.NewReader(in))
		if err != nil {
			return
		}
		var stored manifest.Manifest
		if err := stored.UnmarshalJSON(must(m.MarshalJSON())); err != nil {
			t.Fatal(err)
		}
		for _, name := range anchor.BuiltIns() {
			p := must(anchor.BuiltIn(name))
			held, heldErr := m.Result(p)
			streamed, streamErr := manifest.ReadRoot(strings.NewReader(in), manifest.Detect, p)
			again, _ := stored.Root(p)
			if held.Root != streamed.Root || held.Root != again || (heldErr == nil) != (streamErr == nil) {
				t.Fatalf("%s: held %v, %v; streamed %v, %v; stored %s", name, held, heldErr, streamed, streamErr, again)
			}
		}
	})
}

func FuzzProof(f *testing.F) {
	p, m := must(anchor.BuiltIn(anchor.RFC6962)), read(`["a", "b", "c"]`)
	p.LeafCount = m.Len()
	f.Add(must(json.Marshal(must(m.Prove(p, 2)))))
	f.Fuzz(func(t *testing.T, data []byte) {
		proof, err := manifest.ReadProof(bytes.NewReader(data))
		if err != nil {
			return
		}
		if root, err := proof.Reach(p); err == nil && root == must(m.Root(p)) {
			if got, want := must(proof.Manifest(p).Root(p)), must(must(m.Prove(p, proof.Index+1)).Manifest(p).Root(p)); got != want {
				t.Fatalf("%s was proved at index %d", proof.Step, proof.Index)
			}
		}
	})
}
