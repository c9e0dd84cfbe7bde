package witness_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/vectors"
)

func states(r *witness.Report) string {
	var each []string
	for _, s := range r.Steps {
		each = append(each, cmp.Or(string(s.State), "-"))
	}
	return strings.Join(each, " ")
}

func TestReceipts(t *testing.T) {
	workflow := readFile("../docs/example/workflow.json")
	first, stone, third := readFile("../docs/example/receipts/1.json"), readFile("../docs/example/receipts/2.json"), readFile("../docs/example/receipts/3.json")
	c := claimOf(read(workflow), anchor.AER1ReceiptID)
	with := func(workflow string, reveal bool, files ...string) *witness.Report {
		r := offline(t, c, witness.Query{Manifest: read(workflow), Receipts: must(content.ReadReceipts(folder(files...))), Reveal: reveal})
		says(t, r, witness.Root, witness.Pass, "")
		return r
	}

	r := with(workflow, false, "a.json", first, "b/c.JSON", stone, "d.json", "\ufeff"+third, "notes.txt", "{", "workflow.json", workflow)
	says(t, r, witness.Receipts, witness.Pass, "2 present, 1 erased")
	says(t, r, witness.Receipts, witness.Pass, "binds only the receipts' ids")
	says(t, r, witness.Manifest, witness.Pass, "2 good receipts")
	if report := string(must(json.Marshal(r))); r.Steps[0].Provenance != "OBSERVED VIA GATEWAY" || strings.Contains(report, "svc-billing") || strings.Contains(report, "kwh") {
		t.Errorf("the report is %s", report)
	}
	r = with(workflow, true, "a.json", first)
	if says(t, r, witness.Receipts, witness.Unknown, "2 missing"); !strings.Contains(r.Steps[0].Private.Principal, "svc-billing") || states(r) != "present missing missing" {
		t.Errorf("the steps are %+v", r.Steps)
	}

	r = with(workflow, false, "a.json", strings.Replace(first, "OBSERVED VIA GATEWAY", "EXECUTED BY US", 1), "b.json", stone, "c.json", third)
	says(t, r, witness.Receipts, witness.Fail, "step 1: a.json: metadata_hash")

	// The receipt is good in itself, and is not the one that the step names.
	r = with(strings.Replace(workflow, `"output_hash": "`, `"output_hash": "`+hash+`", "was": "`, 1), false, "a.json", first, "b.json", stone, "c.json", third)
	says(t, r, witness.Receipts, witness.Pass, "")
	says(t, r, witness.Manifest, witness.Fail, "step 1: the step commits to other output")
}

func TestAnEmptyPayloadIsNotAMissingOne(t *testing.T) {
	const id = "00000000-0000-4000-8000-000000000001"
	receipt := `{"id": "` + id + `", "receipt_schema_version": "0.3", "timestamp": "2026-01-01T00:00:00Z", "tool": "t",
		"tool_context": {"name": "t", "version": "1", "scope": "s"}, "provenance_class": "LOGGED BY AGENT",
		"canonical_bytes": "", "output_hash": "sha256:` + digest.Sum(nil).String() + `", "verification_status": "ok"}`
	m := read(id + "\n../a")
	r := offline(t, claimOf(m, anchor.AER1ReceiptID), witness.Query{Manifest: m, Receipts: must(content.ReadReceipts(folder("a.json", receipt)))})
	if states(r) != "empty missing" {
		t.Errorf("the steps are %+v", r.Steps)
	}
}

func TestAmbiguousFoldersAreRefused(t *testing.T) {
	receipt := readFile("../docs/example/receipts/1.json")
	for want, files := range map[string][]string{
		"b.json: it has the id of a.json": {"a.json", receipt, "b.json", strings.Replace(receipt, "09:00", "10:00", 1)},
		"a.json: line 1, column 2":        {"a.json", "{"},
		"upgrade":                         {"a.json", `{"tombstone_version": 2}`},
		"needs ref, erased_at and reason": {"a.json", `{"tombstone_version": 1, "ref": "a"}`},
	} {
		if _, err := content.ReadReceipts(folder(files...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func published(name anchor.Construction) *manifest.Manifest {
	all := must(vectors.Read(strings.NewReader(readFile("../docs/vectors.json")))).Vectors
	return all[slices.IndexFunc(all, func(v vectors.Vector) bool { return v.Construction == name })].Manifest
}

func TestLedgerContent(t *testing.T) {
	m := published(anchor.FuseOneLedger)
	c, result := claimOf(m, anchor.FuseOneLedger), digest.Sum([]byte("12 kg")).String()[:16]
	stone := `{"tombstone_version": 1, "ref": "run://run-1/3/` + result + `", "erased_at": "2026-02-01T00:00:00Z", "reason": "retention"}`
	for _, row := range []struct {
		files  []string
		states string
		status witness.Status
	}{
		{[]string{"x", "12 kg"}, "present - present empty", witness.Pass},
		{[]string{result + ".json", stone}, "present - erased empty", witness.Pass},
		{[]string{"x", "13 kg"}, "present - missing empty", witness.Unknown},
		{[]string{"run-1/3/" + result, "13 kg"}, "present - present empty", witness.Fail},
		{[]string{result, strings.Repeat("x", 1<<20)}, "present - present empty", witness.Unknown},
	} {
		r := offline(t, c, witness.Query{Manifest: m, Content: must(content.ReadStore(folder(append(row.files, "input", "weigh crate 4")...)))})
		says(t, r, witness.Root, witness.Pass, "")
		if says(t, r, witness.Receipts, row.status, ""); states(r) != row.states {
			t.Errorf("with %.40q the states are %s", row.files, states(r))
		}
	}
}

func TestNothingAfterABreakIsRead(t *testing.T) {
	m := published(anchor.FuseOneLedger)
	changed := read(strings.Replace(string(must(m.MarshalJSON())), `"micros":7`, `"micros":8`, 1))
	r := offline(t, claimOf(m, anchor.FuseOneLedger), witness.Query{Manifest: changed, Reveal: true, Content: must(content.ReadStore(folder("a", "weigh crate 4", "b", "12 kg")))})
	says(t, r, witness.Root, witness.Fail, "breaks at step 2")
	says(t, r, witness.Receipts, witness.Unknown, "3 steps")
	want := []witness.Step{r.Steps[0], {Number: 2, Fit: witness.Broken}, {Number: 3, Fit: witness.Unread}, {Number: 4, Fit: witness.Unread}}
	if !reflect.DeepEqual(r.Steps, want) || r.Steps[0].Fit != witness.Unanchored {
		t.Errorf("the steps are %+v", r.Steps)
	}
}

func FuzzFolder(f *testing.F) {
	for _, name := range must(filepath.Glob("../docs/example/receipts/*.json")) {
		f.Add(readFile(name))
	}
	f.Fuzz(func(t *testing.T, file string) {
		_, _ = content.ReadStore(folder("a.json", file))
		receipts, err := content.ReadReceipts(folder("a.json", file))
		if err != nil {
			return
		}
		for _, item := range receipts.All() {
			if item.State != content.Erased && item.Fault == "" && (len(item.Ref) != 36 || item.Provenance == "" || item.Name == "") {
				t.Fatalf("a receipt without an id, a class or a tool passed: %+v", item)
			}
		}
	})
}

func TestOnlyAHashThatWasCheckedBindsAReceipt(t *testing.T) {
	m, receipts := read(readFile("../docs/example/workflow.json")), must(content.ReadReceipts(os.DirFS("../docs/example/receipts")))
	bound := claimOf(m, anchor.AER1ReceiptID)
	bound.Passport.ManifestDigest = new(must(m.Digest()))
	for i, c := range []struct {
		claim   anchor.Claim
		query   witness.Query
		unbound bool
	}{
		{bound, witness.Query{Manifest: m}, false},
		{bound, witness.Query{Proof: must(m.Prove(bound.Passport, 1))}, true},
		{claimOf(m, anchor.AER1SeqOutput), witness.Query{Proof: must(m.Prove(must(anchor.BuiltIn(anchor.AER1SeqOutput)), 1))}, false},
	} {
		c.query.Receipts = receipts
		if s := offline(t, c.claim, c.query).Steps[0]; s.State != content.Present || s.Unbound != c.unbound {
			t.Errorf("case %d: %+v", i, s)
		}
	}
}

func TestAFolderThatDoesNotApplyIsNotPassedOver(t *testing.T) {
	m := published(anchor.FuseOneLedger)
	q := witness.Query{Manifest: m, Content: must(content.ReadStore(folder("a", "weigh crate 4", "b", "12 kg"))), Receipts: must(content.ReadReceipts(folder()))}
	says(t, offline(t, claimOf(m, anchor.FuseOneLedger), q), witness.Receipts, witness.Unknown, "receipts were not checked")
}

// rewritten returns the example's first receipt after a change, with a good metadata_hash.
func rewritten(change func(receipt map[string]any)) string {
	var receipt map[string]any
	must(0, json.Unmarshal([]byte(readFile("../docs/example/receipts/1.json")), &receipt))
	change(receipt)
	if receipt["metadata_hash"] != nil {
		covered := map[string]any{}
		for _, name := range []string{"created_at", "id", "output_hash", "provenance_class", "receipt_schema_version", "tool"} {
			covered[name] = receipt[name]
		}
		receipt["metadata_hash"] = "sha256:" + digest.Sum(must(json.Marshal(covered, json.Deterministic(true)))).String()
	}
	return string(must(json.Marshal(receipt)))
}

// withFirstStep checks a receipt against the example's first step.
func withFirstStep(t *testing.T, name anchor.Construction, receipt string) *witness.Report {
	t.Helper()
	m := read(readFile("../docs/example/workflow.json")).Prefix(1)
	return offline(t, claimOf(m, name), witness.Query{Manifest: m, Receipts: must(content.ReadReceipts(folder("a.json", receipt)))})
}

func TestWhatIsShownOfAStepIsBoundOrMarked(t *testing.T) {
	renamed := rewritten(func(r map[string]any) { r["tool"].(map[string]any)["name"] = "wire_money" })
	says(t, withFirstStep(t, anchor.AER1SeqOutput, renamed), witness.Receipts, witness.Fail, `the payload has "read_meter"`)

	receipt := rewritten(func(map[string]any) {})
	for name, want := range map[anchor.Construction]string{anchor.AER1SeqOutput: "ref", anchor.AER1ReceiptID: "name provenance"} {
		r := withFirstStep(t, name, receipt)
		says(t, r, witness.Receipts, witness.Pass, "")
		if got := strings.Join(r.Steps[0].NotBound, " "); got != want {
			t.Errorf("under %s, what is not bound is %q", name, got)
		}
	}
}

func TestAMemberThatNoHashCoversGivesACaveat(t *testing.T) {
	for want, change := range map[string]func(map[string]any){
		"commitment_matches": func(r map[string]any) { r["verification_status"] = "commitment_matches" },
		"no metadata_hash":   func(r map[string]any) { delete(r, "metadata_hash") },
	} {
		r := withFirstStep(t, anchor.AER1SeqOutput, rewritten(change))
		says(t, r, witness.Receipts, witness.Pass, "A caveat applies")
		if got := strings.Join(r.Steps[0].Caveats, "; "); !strings.Contains(got, want) {
			t.Errorf("the caveats are %q", got)
		}
	}
}

func TestErasedContentIsNeverEstablished(t *testing.T) {
	m := read(`[{"seq": 1, "receipt_id": "a"}]`)
	for _, c := range []struct {
		erasedAt, rule string
		status         witness.Status
		detail         string
	}{
		{"2024-01-01", "allow", witness.Pass, "only its author's word"},
		{"2024-01-01", "unknown", witness.Unknown, "your policy"},
		{"2999-01-01", "allow", witness.Fail, "in the future"},
	} {
		stone := `{"tombstone_version": 1, "ref": "a", "erased_at": "` + c.erasedAt + `T00:00:00Z", "reason": "asked"}`
		q := witness.Query{Manifest: m, Receipts: must(content.ReadReceipts(folder("a.json", stone)))}
		q.Policy = readPolicy("erased = %q\n[[signers]]\nkey = %q", c.rule, signer)
		r := offline(t, claimOf(m, anchor.AER1ReceiptID), q)
		says(t, r, witness.Receipts, c.status, c.detail)
		if !unproven(r, "erased content of 1 step") {
			t.Errorf("not established: %q", r.NotEstablished)
		}
	}
}

func TestReceiptsThatNothingTiesToTheAnchorDoNotCount(t *testing.T) {
	workflow, receipts := read(readFile("../docs/example/workflow.json")), must(content.ReadReceipts(os.DirFS("../docs/example/receipts")))
	ownHash, seqOnly := claimOf(workflow, anchor.AER1ReceiptID), anchor.Claim{Source: "app"}
	ownHash.Passport.Construction, ownHash.Passport.Hash = "", "x-blake3"
	seqOnly.Passport = must(anchor.ParsePassport([]byte(`{"construction": "rfc6962", "leaf_rule": "seq"}`)))
	seqOnly.Root = must(workflow.Root(seqOnly.Passport))
	for _, c := range []struct {
		claim  anchor.Claim
		steps  *manifest.Manifest
		detail string
	}{
		{claim(), nil, "without a manifest"},
		{claim(), workflow, "not shown to give the anchored root"},
		{ownHash, workflow, "not shown to give the anchored root"},
		{seqOnly, workflow, "neither the id nor the output"},
	} {
		q := witness.Query{Target: witness.EventTarget(sign(c.claim)), Manifest: c.steps, Receipts: receipts, Offline: true}
		q.Policy = readPolicy("require = ['receipts']\n[[signers]]\nkey = %q", signer)
		r, decision, err := witness.Accept(t.Context(), q, stranger, "")
		says(t, must(r, err), witness.Receipts, witness.Unknown, c.detail)
		if decision != nil {
			t.Errorf("a decision was signed: %s", decision.Content)
		}
	}
}

// oneStepLedger builds the ledger of a step that has only a kind and a payload.
func oneStepLedger(kind, payload string) *manifest.Manifest {
	var input []byte
	for _, field := range []any{"fuseone.agents.step.v1", "", "run", 1, kind, "", "", "", "", "", payload, 0, 0, 0, 0, 0, 0, "", "", 0} {
		if text, ok := field.(string); ok {
			input = append(binary.BigEndian.AppendUint64(input, uint64(len(text))), text...)
		} else {
			input = binary.BigEndian.AppendUint64(input, uint64(field.(int)))
		}
	}
	return read(fmt.Sprintf(`[{"run": "run", "seq": 1, "kind": %q, "payload": %s, "at": "1970-01-01T00:00:00Z", "hash": "%s"}]`, kind, payload, digest.Sum(input)))
}

func TestABlockedCallsArgumentsAreNotMissing(t *testing.T) {
	for kind, want := range map[string]string{"gate_decided": "-", "tool_called": "missing"} {
		m := oneStepLedger(kind, `{"args_digest":"sha256:91ae3165840c60f3","verdict":4}`)
		r := offline(t, claimOf(m, anchor.FuseOneLedger), witness.Query{Manifest: m, Content: must(content.ReadStore(folder()))})
		says(t, r, witness.Root, witness.Pass, "")
		if states(r) != want {
			t.Errorf("the content of %s is %s", kind, states(r))
		}
		if passed := r.Findings[witness.Receipts].Status == witness.Pass; passed != (want == "-") {
			t.Errorf("for %s, receipts is %v", kind, r.Findings[witness.Receipts])
		}
	}
}
