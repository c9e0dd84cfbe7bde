package policy_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/policy"
)

const signer = "\n[[signers]]\nkey = 'f9308a019258c31049344f85f89d5229b531c845836f99b08601f113bce036f9'\n"

func TestTheExampleLoads(t *testing.T) {
	f, err := os.Open("../../configs/policy.toml")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	if p, err := policy.Read(f); err != nil || p.Quorum != 2 || policy.Voices(p.Relays) != 3 || p.Signers[0].NotAfter.IsZero() {
		t.Errorf("%+v, %v", p, err)
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	const relay = "[[relays]]\nurl = 'wss://user:secret@a.example'\n"
	for in, want := range map[string]string{
		"":                                                         "names no signer",
		"qourum = 1" + signer:                                      `line 1: unknown key "qourum"; did you mean "quorum"?`,
		signer + "quorum = 1":                                      "line 4: unknown key \"quorum\"; it belongs above",
		"require = []\nRequire = []" + signer:                      "lower case",
		"quorum = 0" + signer:                                      "quorum: must be",
		"quorum = 2" + signer + relay:                              "cannot be met by 1",
		"require = 'root'" + signer:                                "line 1: wrong type",
		"constructions = []" + signer:                              "is empty",
		"constructions = ['rfc']" + signer:                         "not a built-in",
		signer + "not_after = 'soon'":                              "signers[1].not_after",
		signer + "not_after = ''":                                  "signers[1].not_after",
		signer + relay + relay:                                     "relays[2].url: names the same relay",
		signer + relay + "operator = secret":                       "line 6",
		"successors = 'migrations'" + signer:                       `successors: unknown value "migrations"; did you mean "migration"?`,
		"erased = 'deny'" + signer:                                 "erased: unknown value",
		signer + "sources = []":                                    "signers[1].sources: is empty",
		signer + "sources = ['a b']":                               "signers[1].sources",
		signer + "operator = 'a'" + signer:                         "signers[2].operator: signers[1] gives the same key",
		signer + "[time]\nmax_delay = 600":                         "time.max_delay",
		signer + "not_before = 2026-02-01\nnot_after = 2026-01-31": "earlier than not_before",
	} {
		if _, err := policy.Read(strings.NewReader(in)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", in, err, want)
		}
	}
}

func TestAnOperatorCountsOnceHoweverItIsSpelled(t *testing.T) {
	for other, want := range map[string]int{
		"Café\u00a0Relays": 1, "CAFE\u0301  RELAYS ": 1, "Café Re\u200blays": 1, "Ｃafé Relays": 1, "Café Relay": 2,
	} {
		if got := policy.Voices([]policy.Relay{{Operator: "Café Relays"}, {Operator: other}}); got != want {
			t.Errorf("beside %q, there are %d voices", other, got)
		}
	}
}

func TestTimes(t *testing.T) {
	want := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	for _, s := range []string{"2026-01-31", " 2026-01-31t00:00:00z", "2026-01-31 02:00:00+02:00", "2026-01-31T00:00", "1769817600", "@1769817600"} {
		if got, err := policy.ParseTime(s); err != nil || !got.Equal(want) {
			t.Errorf("%q: %v, %v", s, got, err)
		}
	}
	for _, s := range []string{"", "2026", "20260131", "1769817600000", "31/01/2026", "2026-02-30"} {
		if got, err := policy.ParseTime(s); err == nil {
			t.Errorf("%q was read as %v", s, got)
		}
	}
}

func FuzzPolicy(f *testing.F) {
	f.Add("quorum = 'all'" + signer + "not_after = 2026-01-31\n[[relays]]\nurl = 'a.example'\noperator = 'a'")
	f.Fuzz(func(t *testing.T, in string) {
		if p, err := policy.Read(strings.NewReader(in)); err == nil && (len(p.Signers) == 0 || p.Quorum < 0 || len(p.Relays) > 0 && p.Quorum > len(p.Relays)) {
			t.Fatalf("%+v was taken", p)
		}
	})
}
