package manifest_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/btcsuite/btcd/btcutil/base58"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

func TestAReviewObjects(t *testing.T) {
	other := strings.Repeat("ab", 32)
	checkpoint := input("checkpoint-5.txt")
	unsigned, _, _ := strings.Cut(checkpoint, "\n\n")
	large := strings.Repeat("a line of a file that is streamed\n", 40_000)
	for _, c := range []struct {
		name, content string
		passport      anchor.Passport
		want          string
	}{
		{"my log.txt", checkpoint, plainTree, "not leaves: this is a transparency log's checkpoint, not a list of leaves; use: anchord submit --checkpoint 'my log.txt'"},
		{"-", unsigned, plainTree, "not leaves: this is a transparency log's checkpoint"},
		{"-", "<!DOCTYPE html>\n<title>404</title>", plainTree, "not leaves: this is an HTML"},
		{"-", "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256", plainTree, "not leaves: this is a PEM or PGP block"},
		{"-", "version https://git-lfs.github.com/spec/v1\nsize 5", plainTree, "not leaves: this is a Git LFS pointer"},
		{"-", "size=5\nroot_hash=" + other, plainTree, "not leaves: step 2 states a root"},
		{"-", large + "Merkle root: 0x" + other, plainTree, "not leaves: step 40001 states a root"},
		{"-", input("allowlist.txt"), openZeppelin, "not leaves: step 1 is no ABI encoding"},
		{"-", `["0x` + other + `", "0xabcd"]`, openZeppelin, "not leaves: step 2 is no ABI encoding"},
		{"-", other + "  a\n" + other + "  b", oneDigest, "not leaves: it lists 2 hashes"},
		{"-", input("SHA256SUMS"), passport("raw", "hex"), "give --manifest-format sums"},

		{"-", "1,r-001\n2,r-002", receiptIDs, `not leaves: leaf_rule "receipt_id" cannot be applied: step 1`},
		{"-", "- receipt_id: r-001", receiptIDs, "cannot be applied"},
		{"-", "r-001\nreceipt_id=r-002", receiptIDs, "cannot be applied: step 2"},
		{"-", other, passport("seq:output_hash", "utf-8"), "cannot be applied"},

		{"a.json", input("merkletreejs-marshal.json"), passport("raw", "hex"), `it would come from leaf_hash "none" in place of "once"; to find its rules, run: witness passport a.json --root d71f8983`},
		{"-", input("oz-unsorted.json"), openZeppelin, `leaf_order "given"`},
		{"-", input("oz-simple.json"), openZeppelin, `leaf_hash "none"`},
		{"-", strings.Replace(input("getblock.json"), "95cd", "95ce", 1), bitcoinTree, `wrong root: it states its own root at "/merkleroot"`},
		{"-", `{"leaves": ["a"], "merkleRoot": "0x` + other + `"}`, plainTree, "wrong root"},
		{"-", `{"leaves": ["a"], "merkle_root": "` + other + `"}`, plainTree, "wrong root"},
		{"-", `{"tree": {"root_hash": "` + other + `"}, "leaves": ["a"]}`, plainTree, "wrong root"},
		{"-", `{"leaves": [` + strings.Repeat(`"a leaf of a file that is streamed",`, 40_000) + `"a"], "root": "` + other + `"}`, plainTree, "wrong root"},
		{"-", `{"leaves": ["a"], "root": [` + strings.Repeat("171, ", 31) + `171]}`, plainTree, `at "/root", ` + other},
		{"-", `{"leaves": ["a"], "root": {"type": "Buffer", "data": [` + strings.Repeat("171,", 31) + `171]}}`, plainTree, `at "/root", ` + other},
		{"a.csv", "Merkle root:,0x" + other + "\nseq,receipt_id,note\n1,a,", receiptIDs, `wrong root: it states its own root at "line 1", ` + other},
		{"-", input("zero-padded.json"), must(anchor.ParsePassport([]byte(input("zero-padded.passport.json")))), `it would come from odd_node_rule "zero"`},
		{"a.csv", "id,root\na," + other + "\nb," + other, passport("id", "utf-8"), "unsignable: every step states the root " + other},

		{"-", input("trailing-spaces.txt"), plainTree, "warning: step 1 starts or ends with a space or an invisible character, which is hashed as part of its leaf (steps like it: 2 of 3)"},
		{"-", large + "b\u00a0", plainTree, "warning: step 40001 starts or ends"},
		{"a.csv", "seq,receipt_id\n1, r-001", receiptIDs, "warning: step 1 starts or ends"},
		{"a.csv", "receipt_id\nr-001\u00a0", receiptIDs, "warning: step 1 starts or ends"},
		{"a.csv", input("receipt-ids.csv"), plainTree, "warning: each line is taken whole"},
		{"a.csv", "id\nr-001", receiptIDs, "warning: each line is taken whole"},
		{"a.csv", "receipt_id,amount\na,1\nb,2\nTotal,3", receiptIDs, "warning: the last row looks like a total"},
		{"a.csv", "receipt_id\na\n(1 row)", receiptIDs, "warning: the last row looks like a total"},
		{"a.csv", "receipt_id,amount\na,1\nroot," + other, receiptIDs, "warning: the last row looks like a total or a root"},
		{"a.csv", "receipt_id,amount\n17,1E+30\n1.23457E+18,2", receiptIDs, "warning: step 2 has a number like"},
		{"-", "{}\n{}\n" + `{"count": 2, "merkle_root": "` + other + `"}`, plainTree, "warning: step 3 states a root"},
		{"-", `{"root": "` + other + `"}` + "\n{}", plainTree, "warning: step 1 states a root"},
		{"sth.jsonl", `{"tree_size": 5, "sha256_root_hash": "` + other + `"}`, plainTree, "warning: step 1 states a root"},
		{"-", "# leaves\na", plainTree, "warning: the first line looks like a comment"},
		{"-", other, plainTree, "warning: its one line is taken as a leaf"},
	} {
		if got := outcome(c.name, c.content, noOptions, c.passport); !strings.Contains(got, c.want) {
			t.Errorf("%.60q: got %s\nwant %s", c.content, got, c.want)
		}
	}
}

func TestAReviewLeavesGoodFilesAlone(t *testing.T) {
	other := strings.Repeat("ab", 32)
	p := passport("id", "utf-8")
	root := must(read(`["a", "b"]`).Root(p))
	const steps = `"steps": [{"id": "a"}, {"id": "b"}]`
	for _, content := range []string{
		fmt.Sprintf(`{"root": "0x%s", %s}`, root, steps),
		fmt.Sprintf(`{"root": %q, %s}`, base64.StdEncoding.EncodeToString(root[:]), steps),
		fmt.Sprintf(`{"root": %q, %s}`, base58.Encode(root[:]), steps),
		fmt.Sprintf(`{"root": %q, "merkle_root": "%s", %s}`, other, root, steps),
		fmt.Sprintf(`{"root": "/srv/data", "state_root": %q, "previous": {"root": %[1]q}, %s}`, other, steps),
		fmt.Sprintf(`[{"id": "a", "root": "%s"}, {"id": "b", "root": "%[1]s"}]`, root),
		fmt.Sprintf(`[{"id": "a", "root": %q}, {"id": "b", "root": "%s"}]`, other, root),
		// AER-1 lets a workflow with its own root be anchored under other rules too.
		fmt.Sprintf(`{"workflow_id": "w", "merkle_root": "%s", "steps": [{"id": "a", "receipt_id": "x"}, {"id": "b", "receipt_id": "y"}]}`,
			must(read(`["x", "y"]`).Root(receiptIDs))),
		"a\nb",
		"id,total\na,1E+30\nb,2",
		`{"root": [` + strings.Repeat("1,", 32) + `1], "tree": {"root": [` + strings.Repeat("256,", 31) + `1]}, ` + steps + "}",
	} {
		if got := outcome("-", content, noOptions, p); got != root.String() {
			t.Errorf("%s: %s", content, got)
		}
	}
}

func TestARootBesideTheHolderOfTheList(t *testing.T) {
	for holder, isItsRoot := range map[string]bool{"tree": true, "data": true, "previous": false} {
		content := fmt.Sprintf(`{"root": %q, %q: {"leaves": ["a"]}}`, strings.Repeat("ab", 32), holder)
		got := outcome("-", content, manifest.Options{Steps: jsontext.Pointer("/" + holder + "/leaves")}, plainTree)
		if strings.Contains(got, "\nwrong root") != isItsRoot {
			t.Errorf("%s: %s", content, got)
		}
	}
}

func TestNamingTheFormatNeverMakesAnUnappliedRuleSignable(t *testing.T) {
	got := outcome("a.csv", input("receipts.csv"), manifest.Options{Format: manifest.Lines}, receiptIDs)
	if !strings.Contains(got, "\nunsignable: leaf_rule") {
		t.Error(got)
	}
}
