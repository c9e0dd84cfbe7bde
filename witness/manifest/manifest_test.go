package manifest_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func read(s string) *manifest.Manifest { return must(manifest.Read(strings.NewReader(s))) }

func passport(leafRule, encoding string) anchor.Passport {
	return must(anchor.ParsePassport([]byte(`{"schema_version": 1, "odd_node_rule": "promote", "leaf_rule": "` + leafRule + `", "encoding": "` + encoding + `"}`)))
}

func TestLeaves(t *testing.T) {
	for _, c := range []struct{ rule, encoding, step, want string }{
		{"raw", "utf-8", `" Mixed Case\n"`, " Mixed Case\n"},
		{"raw", "hex", `"0x4A4b"`, "JK"},
		{"raw", "base64", `"+/8="`, "\xfb\xff"},
		{"raw", "base64", `"-_8"`, "\xfb\xff"},
		{"id", "utf-8", `{"id": "Ab"}`, "Ab"},
		{"seq:out_hash", "utf-8", `{"seq": 1.0, "out_hash": "sha256:AB"}`, "1:ab"},
		{"seq", "utf-8", `{"seq": 9007199254740993}`, "9007199254740993"},
	} {
		if root, err := read("[" + c.step + "]").Root(passport(c.rule, c.encoding)); err != nil || root != digest.Sum([]byte(c.want)) {
			t.Errorf("%s under %s, %s does not give the leaf %q: %v", c.step, c.rule, c.encoding, c.want, err)
		}
	}
}

func TestFaultsNameTheStep(t *testing.T) {
	hash := strings.Repeat("ab", 32)
	for _, c := range []struct {
		construction anchor.Construction
		steps, want  string
	}{
		{anchor.RFC6962, `["a", {"id": 1}]`, `step 2: under leaf_rule "raw" a step must be a string`},
		{anchor.Bitcoin, `["zz"]`, `step 1: the leaf is not valid hex`},
		{anchor.Bitcoin, `[]`, "no steps"},
		{anchor.SingleDigest, `["` + hash + `", "` + hash + `"]`, "has 2 steps"},
		{anchor.AER1ReceiptID, `[]`, "at least one step"},
		{anchor.AER1ReceiptID, `{"merkle_version": "seq-output-v1", "leaves": ["a"]}`, `merkle_version is "seq-output-v1"`},
		{anchor.AER1ReceiptID, `{"merkle_version": true, "leaves": ["a"]}`, `merkle_version is "true"`},
		{anchor.AER1ReceiptID, `{"merkle_root": "` + hash + `", "leaves": ["a"]}`, "states the merkle_root"},
		{anchor.AER1ReceiptID, `[{"receipt_id": "a"}, {"receipt_id": "a"}]`, "step 2: repeats step 1's receipt_id"},
		{anchor.AER1ReceiptID, `[{"seq": 2, "receipt_id": "a"}]`, "step 1: its seq is not 1"},
		{anchor.AER1SeqOutput, `[{"seq": 1, "receipt_hash": "` + hash + `"}]`, `step 1: has no "output_hash"`},
		{anchor.AER1SeqOutput, `[{"seq": 1, "output_hash": "abcd"}]`, "step 1: its hash has 4 digits"},
	} {
		m, p := read(c.steps), must(anchor.BuiltIn(c.construction))
		_, err := m.Root(p)
		if err = cmp.Or(err, m.CheckConstruction(p), m.CheckBinding(p)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s under %s: got %v, want %q", c.steps, c.construction, err, c.want)
		}
	}
}

func TestOwnRulesAreNeverRecomputed(t *testing.T) {
	if _, err := read(`["a"]`).Root(passport("x-mine", "utf-8")); !errors.Is(err, manifest.ErrNotRecomputable) {
		t.Errorf("got %v", err)
	}
}

func TestDigestBindsWhatLeavesLeaveOut(t *testing.T) {
	p := passport("id", "utf-8")
	p.ManifestDigest = new(digest.Sum([]byte(`[{"id":"a","n":1}]`)))
	if err := read(`{"steps": [ {"n": 1.0, "id": "\u0061"} ], "goal": "x"}`).CheckBinding(p); err != nil {
		t.Error(err)
	}
	if err := read(`[{"id": "a", "n": 2}]`).CheckBinding(p); err == nil {
		t.Error("a changed step kept its digest")
	}
}

func TestScope(t *testing.T) {
	for members, want := range map[string]string{
		`"workflow_id": "007", "run_id": "b"`: "007",
		`"workflow_id": null, "run_id": 17`:   "17",
		`"run": {"id": 1}`:                    "",
	} {
		if got := read(`{"steps": [], ` + members + `}`).Scope(); got != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}

func TestAWorkflowWithItsOwnRootMayMigrate(t *testing.T) {
	steps := `"steps": [{"seq": 1, "receipt_id": "a", "output_hash": "` + strings.Repeat("ab", 32) + `"}]}`
	old, next := must(anchor.BuiltIn(anchor.AER1ReceiptID)), must(anchor.BuiltIn(anchor.AER1SeqOutput))
	m := read(`{"merkle_version": "seq-output-v1", "merkle_root": "` + must(read("{"+steps).Root(next)).String() + `", ` + steps)
	if err := cmp.Or(m.CheckConstruction(old), m.CheckConstruction(next)); err != nil {
		t.Error(err)
	}
}

func TestUpperCaseHashesKeepTheDigest(t *testing.T) {
	p := passport("id", "utf-8")
	p.ManifestDigest = new(must(read(`[{"id": "ab", "out_hash": "sha256:ab"}]`).Digest()))
	if err := read(`[{"id": "ab", "out_hash": "sha256:AB"}]`).CheckBinding(p); err != nil {
		t.Error(err)
	}
	if read(`[{"id": "AB", "out_hash": "sha256:ab"}]`).CheckBinding(p) == nil {
		t.Error("an id was folded")
	}
}

func TestDiagnose(t *testing.T) {
	m := read(`[{"seq": 1, "id": "a", "out_hash": "01"}, {"seq": 2, "id": "b", "out_hash": "02"}, {"seq": 3, "id": "c", "out_hash": "03"}]`)
	signed := passport("id", "utf-8")
	duplicate, prefixed, twoChanges := signed, signed, passport("seq:id", "utf-8")
	duplicate.OddNode, twoChanges.OddNode = tree.Duplicate, tree.Duplicate
	prefixed.LeafPrefix, prefixed.NodePrefix = "00", "01"
	for want, root := range map[string]digest.Digest{
		`it would come from odd_node_rule "duplicate" in place of "promote"`:                                                             must(m.Root(duplicate)),
		`it would come from leaf_rule "seq:out_hash" in place of "id"`:                                                                   must(m.Root(passport("seq:out_hash", "utf-8"))),
		`it would come from construction rfc6962`:                                                                                        must(m.Root(prefixed)),
		`it would come from the first 2 steps alone`:                                                                                     must(m.Prefix(2).Root(signed)),
		`it would come from leaf_rule "seq:id" in place of "id" and odd_node_rule "duplicate" in place of "promote"`:                     must(m.Root(twoChanges)),
		`no other built-in construction and no single changed rule gives it, so the steps may differ; witness passport tries more rules`: {1},
	} {
		if got := m.Diagnose(signed, root); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnInnerNodeCannotBeProvedAsAStep(t *testing.T) {
	p := passport("raw", "hex")
	m := read(`["01", "02", "03", "04"]`)
	levels := must(m.Explain(p)).Levels
	forged := &manifest.Proof{Step: []byte(`"` + levels[0][0].String() + levels[0][1].String() + `"`), Proof: tree.Proof{LeafCount: 2, Path: levels[1][1:]}}
	if root, err := forged.Reach(p); root != must(m.Root(p)) || !errors.Is(err, manifest.ErrMayBeInner) {
		t.Errorf("without a signed count: %s, %v", root, err)
	}
	p.LeafCount = 4
	if _, err := forged.Reach(p); err == nil || !strings.Contains(err.Error(), "needs 2") {
		t.Errorf("with a signed count: %v", err)
	}
}
