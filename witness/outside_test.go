package witness_test

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// verdictOn checks steps against an anchor of the stated root, as an auditor would.
func verdictOn(t *testing.T, steps jsontext.Value, name anchor.Construction, root digest.Digest) string {
	t.Helper()
	c := anchor.Claim{Source: "app", Root: root, Passport: must(anchor.BuiltIn(name))}
	if offline(t, c, witness.Query{Manifest: read(string(steps))}).Meets(witness.Root) == witness.Pass {
		return "valid"
	}
	return "invalid"
}

func suite[T any](t *testing.T, path ...string) []T {
	t.Helper()
	all := readJSON[struct {
		Vectors []T `json:"vectors"`
	}](t, outside(t, path...)).Vectors
	if len(all) == 0 {
		t.Fatalf("no vectors in %s", path)
	}
	return all
}

func TestOutsideWorkflows(t *testing.T) {
	type expectation struct {
		Version string `json:"merkle_version"`
		Verdict string `json:"expected_verdict"`
	}
	for _, raw := range suite[jsontext.Value](t, "aer1", "workflow-merkle-seq-output-v1.json") {
		var v struct {
			expectation
			Root  digest.Digest `json:"merkle_root"`
			Cross *expectation  `json:"cross_version_evaluation"`
		}
		must(0, json.Unmarshal(raw, &v))
		for _, e := range []*expectation{&v.expectation, v.Cross} {
			if e != nil && verdictOn(t, raw, anchor.Construction("aer1/"+e.Version), v.Root) != e.Verdict {
				t.Errorf("under %s, this is not %s: %s", e.Version, e.Verdict, raw)
			}
		}
	}

	for _, v := range suite[struct {
		Name    string         `json:"name"`
		IDs     jsontext.Value `json:"receipt_ids"`
		Leaves  jsontext.Value `json:"leaves"`
		Root    digest.Digest  `json:"expected_root"`
		Verdict string         `json:"expected_workflow_verdict"`
	}](t, "aer1", "base", "merkle-vectors.json") {
		p, list := must(anchor.BuiltIn(anchor.AER1ReceiptID)), v.IDs
		if v.Leaves != nil {
			p.Construction, p.LeafRule, list = "", "preimage", v.Leaves
		}
		if root := must(read(string(list)).Root(p)); root != v.Root || v.Verdict != "" && verdictOn(t, list, p.Construction, v.Root) != v.Verdict {
			t.Errorf("%s: the root is %s, or the verdict is not %q", v.Name, root, v.Verdict)
		}
	}
}

func TestOutsideTimelines(t *testing.T) {
	for _, v := range suite[struct {
		Name     string         `json:"name"`
		Verdict  string         `json:"expected_verdict"`
		Timeline jsontext.Value `json:"timeline"`
	}](t, "aer1", "base", "chain-vectors-v07.json") {
		head, err := read(string(v.Timeline)).Root(must(anchor.BuiltIn(anchor.AER1Timeline)))
		if got := verdictOn(t, v.Timeline, anchor.AER1Timeline, head); got != v.Verdict {
			t.Errorf("%s is %s: %v", v.Name, got, err)
		}
	}
}

func TestOutsideReceipts(t *testing.T) {
	faults := map[string]string{
		"uppercase-id": "id is not", "bad-provenance": "not a class", "hash-mismatch": "output_hash is not the hash", "tool-not-object": "tool: must be",
		"duplicate-member-name": "is repeated", "leap-second-created-at": "not a real time", "tampered-provenance": "",
	}
	names := must(filepath.Glob(outside(t, "aer1", "base", "test-vectors", "*", "*.json")))
	if len(names) < len(faults) {
		t.Fatalf("only %d receipts", len(names))
	}
	for _, name := range names {
		r := offline(t, claim(), witness.Query{Receipts: must(content.ReadReceipts(folder(filepath.Base(name), readFile(name))))})
		if filepath.Base(filepath.Dir(name)) == "invalid" {
			says(t, r, witness.Receipts, witness.Fail, faults[strings.TrimSuffix(filepath.Base(name), ".json")])
		} else {
			says(t, r, witness.Receipts, witness.Unknown, "agree with themselves")
		}
	}
}

func TestOutsideLedgers(t *testing.T) {
	ledger := func(name string) *manifest.Manifest { return read(readFile(outside(t, "fuseone", name+".json"))) }
	intact := claimOf(ledger("intact"), anchor.FuseOneLedger)
	for name, head := range map[string]string{"intact": "65f14988310a", "encoding-edges": "f6c746620b41", "rewritten-resigned": "d4b80d2e030d"} {
		result := must(ledger(name).Result(must(anchor.BuiltIn(anchor.FuseOneLedger))))
		if !strings.HasPrefix(result.Root.String(), head) || result.Fault != nil {
			t.Errorf("%s: %+v", name, result)
		}
	}
	for _, c := range []struct {
		name         string
		construction witness.Status
		about        string
		root         witness.Status
	}{
		{"intact", witness.Pass, "5f54cd203c2dae30", witness.Pass},
		{"changed-step", witness.Fail, "step 3: its members do not give the hash", witness.Fail},
		{"dropped-step", witness.Fail, "step 3: has seq 4", witness.Fail},
		{"dropped-tail", witness.Fail, "signature does not cover", witness.Fail},
		{"rewritten-resigned", witness.Pass, "", witness.Fail},
	} {
		r := offline(t, intact, witness.Query{Manifest: ledger(c.name)})
		says(t, r, witness.Construction, c.construction, c.about)
		says(t, r, witness.Root, c.root, "")
	}

	var files []string
	for ref, data := range readJSON[map[string]string](t, outside(t, "fuseone", "content.json")) {
		files = append(files, url.QueryEscape(ref), data)
	}
	r := offline(t, intact, witness.Query{Manifest: ledger("intact"), Content: must(content.ReadStore(folder(files...)))})
	says(t, r, witness.Receipts, witness.Pass, "5 present")
}
