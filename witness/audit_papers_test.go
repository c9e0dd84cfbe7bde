package witness_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

func unzipped(data []byte) map[string]string {
	files := map[string]string{}
	for _, f := range must(zip.NewReader(bytes.NewReader(data), int64(len(data)))).File {
		files[f.Name] = string(must(io.ReadAll(must(f.Open()))))
	}
	return files
}

// zipped makes a zip again. With newSums, it does so as a careful forger would.
func zipped(files map[string]string, newSums bool) []byte {
	if newSums {
		delete(files, "SHA256SUMS")
		var sums strings.Builder
		for name, content := range files {
			fmt.Fprintf(&sums, "%s  %s\n", digest.Sum([]byte(content)), name)
		}
		files["SHA256SUMS"] = sums.String()
	}
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(io.WriteString(must(w.Create(name)), files[name]))
	}
	must(0, w.Close())
	return out.Bytes()
}

func TestBadPapersAreRefusedByName(t *testing.T) {
	t.Parallel()
	q := firstDay(t, "scope\na\n", honest(t, sign(runOf("a", "a"))))
	good := papersOf(must(witness.Audit(t.Context(), q)))
	edited := func(name, old, replacement string, newSums bool) []byte {
		files := unzipped(good)
		files[name] = strings.Replace(files[name], old, replacement, 1)
		return zipped(files, newSums)
	}
	without := unzipped(good)
	delete(without, "list.txt")
	var huge bytes.Buffer
	w := zip.NewWriter(&huge)
	must(w.CreateRaw(&zip.FileHeader{Name: "events.jsonl", UncompressedSize64: 5 << 30}))
	must(0, w.Close())
	flipped := bytes.Clone(good)
	flipped[bytes.Index(good, []byte("events.jsonl"))+60] ^= 1

	for _, c := range []struct {
		zip  []byte
		want string
	}{
		{good[:len(good)/2], "it is damaged, or is not the zip"},
		{flipped, `"events.jsonl" is damaged`},
		{huge.Bytes(), "it is too large"},
		{zipped(map[string]string{"xl/workbook.xml": ""}, false), "it has no papers.json"},
		{zipped(without, false), `"list.txt" was taken out`},
		{edited("list.txt", "a\n", "b\n", false), `altered: its file "list.txt" does not have the SHA-256`},
		{edited("papers.json", "a test", "another", false), `altered: its file "papers.json"`},
		{edited("../../evil", "", "x", false), `altered: it has the file "../../evil"`},
		{edited("papers.json", `"papers_version": 1`, `"papers_version": 2`, false), "a newer release wrote it"},
		{edited("events.jsonl", `\"app\"`, `\"ppa\"`, true), "the stored event"},
		{edited("events.jsonl", unzipped(good)["events.jsonl"], "", true), "which events.jsonl lacks"},
		{edited("list.txt", "scope\na\n", "scope,file\na,/etc/passwd\n", true), "holds nothing of the file on line 2"},
	} {
		_, err := repeat(t, c.zip, q.Policy)
		mentions(t, fmt.Sprint(err), c.want)
	}
	if r := must(repeat(t, zipped(unzipped(good), false), q.Policy)); r.Opinion() != witness.Pass {
		t.Errorf("zipped again with no change, they give %s", outcomesOf(r))
	}
}

func TestAReviewerBringsTheirOwnPolicy(t *testing.T) {
	t.Parallel()
	ev := sign(runOf("a", "a"))
	first, second := honest(t, ev), honest(t, ev, sign(runOf("b", "b")), sign(runOf("b", "other")))
	q := firstDay(t, "scope\na\nc\n", first, second)
	q.Source = "app"
	data := papersOf(audited(t, q, "a=met c=missing b=rival b=rival; coverage pass; fail"))
	for want, change := range map[string]func(*policy.Policy){
		"a=met c=missing b=rival b=rival; coverage pass; fail; 0": func(p *policy.Policy) { p.Relays = nil },
		// Signed events count, whichever relay they came from.
		"a=met c=missing b=rival b=rival; coverage pass; fail; 0 ":      func(p *policy.Policy) { p.Relays = p.Relays[:1] },
		"a=unsettled c=missing b=rival b=rival; coverage pass; fail; 1": func(p *policy.Policy) { p.Require = []string{"root"} },
		"a=met c=unsettled b=rival b=rival; coverage unknown; fail; 1": func(p *policy.Policy) {
			p.Signers = append(p.Signers, policy.Signer{Key: stranger.Public()})
		},
		"a=met c=unsettled b=rival b=rival; coverage unknown; fail; 1 ": func(p *policy.Policy) {
			p.Relays = append(p.Relays, policy.Relay{URL: honest(t)})
		},
	} {
		p := *q.Policy
		change(&p)
		r := must(repeat(t, data, &p))
		if got := fmt.Sprint(outcomesOf(r), "; ", r.Repeated.OtherRows); got != strings.TrimSpace(want) {
			t.Errorf("\ngot  %s\nwant %s", got, want)
		}
		mentions(t, r.NotEstablished[0], "the first auditor's word")
	}
}

func TestPapersHoldNoSecretOfARelay(t *testing.T) {
	t.Parallel()
	url := strings.Replace(honest(t, sign(claim())).String(), "//", "//user:hunter2@", 1) + "?token=hunter2"
	p := readPolicy("quorum = 1\n[[signers]]\nkey = %q\nnot_after = 2100-01-01\n[[relays]]\nurl = %q\n", signer, url)
	files := unzipped(papersOf(audited(t, witness.AuditQuery{Policy: p}, "счёт/1=met; coverage pass; pass")))
	for name, content := range files {
		if strings.Contains(content, "hunter2") {
			t.Errorf("%s has the secret", name)
		}
	}
	kept := readPolicy("%s", files["policy.toml"])
	if !slices.Equal(kept.Signers, p.Signers) || kept.Relays[0].URL.String() != p.Relays[0].URL.String() || kept.Quorum != 1 {
		t.Errorf("the papers' policy is %s", files["policy.toml"])
	}
}

func TestFrozenPapersStillGiveTheirRows(t *testing.T) {
	t.Parallel()
	data := must(os.ReadFile("testdata/papers-v1.zip"))
	r := must(repeat(t, data, readPolicy("%s", unzipped(data)["policy.toml"])))
	const want = "run/1=met run/2=rival run/2=rival run/3=missing run/4=met run/5=late run/6=unexpected; coverage pass; fail"
	if got := outcomesOf(r); got != want || r.Repeated.OtherRows != 0 {
		t.Errorf("got %s, with %d other rows", got, r.Repeated.OtherRows)
	}
}
