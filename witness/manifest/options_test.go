package manifest_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

func input(name string) string { return string(must(os.ReadFile("../testdata/inputs/" + name))) }

var (
	receiptIDs   = must(anchor.BuiltIn(anchor.AER1ReceiptID))
	openZeppelin = must(anchor.BuiltIn(anchor.OpenZeppelin))
	bitcoinTree  = must(anchor.BuiltIn(anchor.Bitcoin))
	oneDigest    = must(anchor.BuiltIn(anchor.SingleDigest))
	plainTree    = must(anchor.BuiltIn(anchor.RFC6962))

	noOptions    = manifest.Options{}
	airdropTypes = manifest.Options{LeafTypes: "address,uint256"}
)

// outcome returns the root, and then each objection, or else the error.
func outcome(name, content string, o manifest.Options, p anchor.Passport) string {
	result, objections, err := o.ReadRoot(file(name, content), p)
	said := result.Root.String()
	if err != nil {
		said = "error: " + err.Error()
	}
	severities := map[manifest.Severity]string{
		manifest.Warning: "warning", manifest.Unsignable: "unsignable", manifest.WrongRoot: "wrong root", manifest.NotLeaves: "not leaves",
	}
	for _, objection := range objections {
		said += fmt.Sprintf("\n%s: %s", severities[objection.Severity], objection.Reason)
	}
	return said
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	block := input("getblock.json")
	wholeTransactions := strings.NewReplacer(`    "`, `{"hash": "00", "vin": [{"txid": "00"}], "txid": "`, `f6",`, `f6"},`, `1b",`, `1b"},`, `e3"`, `e3"}`)
	_, rows, _ := strings.Cut(input("airdrop.csv"), "\n")
	var values, objects []string
	for row := range strings.Lines(rows) {
		address, amount, _ := strings.Cut(strings.TrimSpace(row), ",")
		values = append(values, fmt.Sprintf("[%q, %s]", address, amount))
		objects = append(objects, fmt.Sprintf(`{"to": %q, "amount": %q}`, address, amount))
	}
	const dumpTypes = `,"leafEncoding":["address","uint256"]`
	const sum = "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881"
	entries := must(anchor.ParsePassport([]byte(`{"construction": "rfc6962", "leaf_rule": "leaf_input", "encoding": "base64"}`)))

	for _, kind := range []struct {
		options  manifest.Options
		passport anchor.Passport
		root     string
		files    [][2]string
	}{
		{noOptions, receiptIDs, "dfbdf3391e0e328b9d497ab7a642e305a51c738b65fa157f96b806683145aa19", [][2]string{
			{"a.csv", input("receipt-ids.csv")}, {"-", input("receipt-ids.csv")}, {"a.txt", "r-001\nr-002\nr-003"},
			{"a.csv", "\"receipt_id\"\n\"r-001\"\n\"r-002\"\n\"r-003\""},
			{"a.csv", "seq;Receipt ID;note\n1;r-001;\"a;\nb\"\n;;\n2;r-002;\n3;r-003;x,y,z"},
			{"a.csv", "seq, receipt_id\n1, r-001\n2, \"r-002\"\n3, r-003"},
			{"a.tsv", "\treceipt_id\t\n0\tr-001\t\n1\tr-002\t\n2\tr-003\t"},
			{"a.csv", "receipt_id\rr-001\rr-002\rr-003\r"},
			{"-", "seq;receipt_id;note\r1;r-001;\"a\nb\"\r2;r-002;\r3;r-003;"},
			{"a.csv", "\n\nseq|receipt_id\n1|r-001\n2|r-002\n3|r-003"},
		}},
		{airdropTypes, openZeppelin, "50b516b2ccf8509b903f56c262cce9ac1423bc0a88482a64f18645c4b90af5c9", [][2]string{
			{"a.csv", input("airdrop.csv")}, {"-", rows}, {"a.txt", strings.ReplaceAll(rows, ",", "  ")},
			{"a.csv", strings.ReplaceAll(input("airdrop.csv"), ",", "; ")}, {"a.json", input("oz-dump.json")},
			{"a.csv", strings.ReplaceAll(input("airdrop.csv"), "\n", "\r")},
			{"a.json", "[" + strings.Join(values, ",") + "]"}, {"a.jsonl", strings.Join(objects, "\n")},
		}},
		{noOptions, openZeppelin, "50b516b2ccf8509b903f56c262cce9ac1423bc0a88482a64f18645c4b90af5c9", [][2]string{
			{"-", input("oz-dump.json")},
			{"-", strings.NewReplacer(dumpTypes, "", "4}]}", "4}]"+dumpTypes+"}").Replace(input("oz-dump.json"))},
		}},
		{manifest.Options{LeafTypes: "address"}, openZeppelin, "7f334cd3b25523e8a451faadb2fa5cf024a6093adddcfa31d331b379c6183d29", [][2]string{
			{"a.txt", input("allowlist.txt")}, {"a.csv", "Wallet address\n" + strings.ToUpper(input("allowlist.txt"))},
			{"a.json", string(must(json.Marshal(strings.Fields(input("allowlist.txt")))))},
		}},
		{noOptions, bitcoinTree, "9358139fbdc7adb54f494d9cd28f48336d261fdfc44f76a327f8c79db58aa94f", [][2]string{
			{"-", block}, {"-", `{"result": ` + block + `, "error": null, "id": 1}`}, {"-", wholeTransactions.Replace(block)},
		}},
		{noOptions, oneDigest, sum, [][2]string{
			{"SHA256SUMS", input("SHA256SUMS")}, {"-", sum + "  -"}, {"-", "# made today\n" + strings.ToUpper(sum) + " */tmp/a b"},
			{"-", "SHA256 (a) = " + sum}, {"-", "SHA2-256(stdin)= " + sum}, {"-", sum},
		}},
		{manifest.Options{Steps: "/entries"}, entries, "2daebf74cac80122544e112e481fa5feecd03b30d1f5281e729cf7f232853b58", [][2]string{{"-", input("ct-entries.json")}}},
		{manifest.Options{Steps: "/1/a~1b/entries"}, entries, "2daebf74cac80122544e112e481fa5feecd03b30d1f5281e729cf7f232853b58", [][2]string{
			{"-", `[{"root": "` + sum + `"}, {"steps": [], "a/b": ` + input("ct-entries.json") + `}]`},
		}},
		{noOptions, must(anchor.BuiltIn(anchor.AER1SeqOutput)), "ac82931b84ea73a10ba86f0e6d42a75c51de39961055e966c73a97b59abc4486", [][2]string{
			{"a.jsonl", input("cr-ends.jsonl")}, {"-", input("cr-ends.jsonl")},
			{"a.csv", fmt.Sprintf("output_hash,seq\n%064d,1\n%064d,2", 1, 2)},
		}},
	} {
		for _, f := range kind.files {
			for _, content := range spellings(f[1]) {
				if got := outcome(f[0], content, kind.options, kind.passport); got != kind.root {
					t.Errorf("%s holding %.200q gives %s", f[0], content, got)
				}
			}
		}
	}
	if got := outcome("a.csv", "sep=;\r\nreceipt_id;a,b,c\r\nr-001;\r\nr-002;\r\nr-003;", noOptions, receiptIDs); !strings.HasPrefix(got, "dfbdf339") {
		t.Errorf("with its separator named, the table gives %s", got)
	}
}

func TestATitleAboveAHeaderIsPassedOverWithAWarning(t *testing.T) {
	const receipts, airdrop = "dfbdf3391e0e328b9d497ab7a642e305a51c738b65fa157f96b806683145aa19", "50b516b2ccf8509b903f56c262cce9ac1423bc0a88482a64f18645c4b90af5c9"
	const table = "seq;receipt_id;note\n1;r-001;\n2;r-002;\n3;r-003;x"
	for _, c := range []struct {
		content  string
		options  manifest.Options
		passport anchor.Passport
		root     string
		titles   int
	}{
		{"Receipts\n" + table, noOptions, receiptIDs, receipts, 1},
		{"sep=;\rReceipts;;\r;;\r" + strings.ReplaceAll(table, "\n", "\r"), noOptions, receiptIDs, receipts, 1},
		{"Receipts, invoices, notes, and more\n\nExported;2026-12-25\n" + table, noOptions, receiptIDs, receipts, 2},
		{"Receipts of March\nreceipt_id\nr-001\nr-002\nr-003", noOptions, receiptIDs, receipts, 1},
		{"Airdrop of March,\n" + input("airdrop.csv"), airdropTypes, openZeppelin, airdrop, 1},
	} {
		want := fmt.Sprintf("%s\nwarning: what is above the header is taken for a title, and gives no step (rows like it: %d)", c.root, c.titles)
		if got := outcome("a.csv", c.content, c.options, c.passport); got != want {
			t.Errorf("%q gives %s", c.content, got)
		}
		var search manifest.SearchOptions
		if !strings.ContainsAny(c.content, ",;") { // in one column, only its name shows the header
			search.Known.LeafRule = c.passport.LeafRule
		}
		held := must(c.options.Hold(file("a.csv", c.content)))
		found, err := held.FindPassport(t.Context(), must(digest.Parse(c.root)), search)
		if err != nil || found.Passport == nil || outcome("a.csv", c.content, c.options, *found.Passport) != want {
			t.Errorf("%q: the search gives %+v, %v", c.content, found, err)
		}
	}
}

// The dumps were written by @openzeppelin/merkle-tree 1.0.8.
func TestLeavesOfEveryABITypeAreOpenZeppelins(t *testing.T) {
	for dump := range strings.Lines(input("oz-types.jsonl")) {
		var stated struct {
			Tree []string `json:"tree"`
		}
		must(0, json.Unmarshal([]byte(dump), &stated))
		if got := outcome("dump.json", dump, noOptions, openZeppelin); "0x"+got != stated.Tree[0] {
			t.Errorf("%.120s gives %s", dump, got)
		}
	}
}

func TestWhatCannotBeReadNamesItsCause(t *testing.T) {
	address := "0x" + strings.Repeat("ab", 20)
	typed := func(types string) manifest.Options { return manifest.Options{LeafTypes: types} }
	for _, c := range []struct {
		name, content string
		options       manifest.Options
		passport      anchor.Passport
		want          string
	}{
		{"-", input("ct-entries.json"), noOptions, plainTree, "with --steps /entries"},
		{"-", `{"data": {"my rows": ["a"]}}`, manifest.Options{Steps: "/rows"}, plainTree, `no list at "/rows"; say where its list is, with --steps '/data/my rows'`},
		{"-", `{"a": {}}`, manifest.Options{Steps: "/a"}, plainTree, "a: must be an array"},
		{"-", "a", manifest.Options{Steps: "a.b"}, plainTree, "is not a JSON pointer"},
		{"-", input("oz-dump.json"), noOptions, plainTree, "give --manifest-format openzeppelin"},
		{"-", input("input-empty-head.json"), noOptions, plainTree, "it only states a root"},
		{"-", `{"result": null, "error": {"message": "Block not found"}}`, noOptions, bitcoinTree, "Block not found"},
		{"-", "{\n\"id\": 1\n}\n{\n\"id\": 2\n}", noOptions, plainTree, "put several values in an array"},
		{"a.log", "[2026-12-25 10:00:00] started\n", noOptions, plainTree, "log/lines-v1"},
		{"a.log", "[1234] started\n", noOptions, plainTree, "log/lines-v1"},
		{"a.log", "caf\xe9\n", noOptions, plainTree, "log/lines-v1"},

		{"a.csv", "id,amount\n1,2", noOptions, receiptIDs, `line 1: the header must come first, or after a title alone, and this row has no column "receipt_id"`},
		// What could be a step must not pass for a title.
		{"a.csv", "r-000\nreceipt_id\na", noOptions, receiptIDs, "line 1: the header must come first"},
		{"a.csv", "0,r-000\nseq,receipt_id\n1,a", noOptions, receiptIDs, "line 1: the header must come first"},
		{"a.csv", address + "\n" + address + ",1", airdropTypes, openZeppelin, "line 1: step 1: the number of values is 1"},
		{"a.csv", "Receipt ID,receipt-id\na,b", noOptions, receiptIDs, `several of the header's columns could be "receipt_id"`},
		{"a.csv", "receipt_id\na\nreceipt_id\nb", noOptions, receiptIDs, "line 3: it repeats the header"},
		{"a.csv", "receipt_id,receipt_id\na,b", noOptions, receiptIDs, "twice"},
		{"a.csv", "note,receipt_id\na,b,c", noOptions, receiptIDs, "line 2: the number of its cells is 3, and the header has 2"},
		{"a.csv", "note,receipt_id\na,", noOptions, receiptIDs, `has no "receipt_id"`},
		{"a.csv", "receipt_id\ncaf\xe9", noOptions, receiptIDs, "line 2: it is not valid UTF-8"},
		{"a.csv", "receipt_id\r\"a\rb\"\rc", noOptions, receiptIDs, "line 2: it holds a carriage return"},
		{"a.csv", "receipt_id\na\rb", noOptions, receiptIDs, "line 2: it holds a carriage return"},
		{"a.csv", "a,b", manifest.Options{Format: manifest.CSV}, plainTree, `under leaf_rule "raw" a table has no leaves`},

		{"a.csv", address + ",1", airdropTypes, plainTree, "needs rules that take those"},
		{"a.csv", address + ",1", typed("address,unit256"), openZeppelin, `did you mean "uint256"`},
		{"a.csv", address + ",1,2", airdropTypes, openZeppelin, "the number of values is 3, and that of the types is 2"},
		{"a.csv", address + ",1.23457E+18", airdropTypes, openZeppelin, "value 2: the type uint256 needs a whole number in plain digits"},
		{"a.json", `[["` + address + `", 1.23457e18]]`, airdropTypes, openZeppelin, "in plain digits"},
		{"a.csv", address + ",-1", airdropTypes, openZeppelin, "within its range"},
		{"a.txt", "256", typed("uint8"), openZeppelin, "within its range"},
		{"a.txt", "128", typed("int8"), openZeppelin, "within its range"},
		{"a.txt", "-129", typed("int8"), openZeppelin, "within its range"},
		// A mistyped first value must not pass for a header.
		{"a.txt", address[2:41] + "\n" + address, typed("address"), openZeppelin, "line 1: step 1: value 1: the type address needs 40 hex digits"},
		{"a.txt", "alice.eth\n" + address, typed("address"), openZeppelin, "needs 40 hex digits"},
		{"a.csv", "name\nalice", typed("string"), openZeppelin, "a header cannot be told from a row"},
		{"a.json", `[{"a": 1, "b": 2}, {"b": 2, "a": 1}]`, typed("uint,uint"), openZeppelin, "step 2: its members are not those of the first"},
	} {
		if got := outcome(c.name, c.content, c.options, c.passport); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, c.want) {
			t.Errorf("%.60q: got %s\nwant %s", c.content, got, c.want)
		}
	}
}

func FuzzOptions(f *testing.F) {
	for _, name := range []string{"airdrop.csv", "receipts.csv", "oz-dump.json", "getblock.json", "SHA256SUMS", "zero-padded.json", "cr-ends.jsonl"} {
		f.Add(input(name), "address,uint256")
	}
	f.Add(`[[["a", [1, 2]], true]]`, "(string,uint8[]),bool")
	f.Fuzz(func(t *testing.T, content, types string) {
		for _, p := range []anchor.Passport{receiptIDs, openZeppelin, bitcoinTree, oneDigest} {
			for _, o := range []manifest.Options{noOptions, {LeafTypes: types}} {
				m, err := o.Read(file("a.csv", content), p)
				if err != nil {
					continue
				}
				// A bundle keeps the steps, and neither the file nor the options.
				var stored manifest.Manifest
				must(0, stored.UnmarshalJSON(must(m.MarshalJSON())))
				held, _ := m.Root(p)
				if again, _ := stored.Root(p); again != held {
					t.Fatalf("%s: held %s, stored %s", p.Construction, held, again)
				}
			}
		}
	})
}
