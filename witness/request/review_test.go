package request_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

func TestAManifestInARequestIsReviewed(t *testing.T) {
	input := func(name string) string {
		data, err := os.ReadFile("../testdata/inputs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	const (
		hexLeaves    = `{"schema_version": 1, "leaf_rule": "raw", "encoding": "hex", "odd_node_rule": "promote"}`
		openZeppelin = `{"construction": "openzeppelin/standard"}`
		successor    = `, "supersedes": "` + root + `"`
	)
	marshalled := input("merkletreejs-marshal.json")
	addresses := `["` + strings.Join(strings.Fields(input("allowlist.txt")), `", "`) + `"]`
	for _, c := range []struct{ root, passport, rest, want string }{
		{"1a15a60e1ff5155bb41ffefba1fab07cc1aa19a555138024617c792cf454d88f", hexLeaves, marshalled, `states its own root at "/root", d71f8983`},
		{"1a15a60e1ff5155bb41ffefba1fab07cc1aa19a555138024617c792cf454d88f", hexLeaves, marshalled + successor, ""},
		{"d71f8983ad4ee170f8129f1ebcdd7440be7798d8e1c80420bf11f1eced610dba", `{"leaf_hash": "none", ` + hexLeaves[1:], marshalled, ""},
		{"16304de84d4d930c2d9c732a95d3f8a9f3acd6e01b02a7ffb89311344120cfcd", input("zero-padded.passport.json"), input("zero-padded.json"), "every step states the root a4cb0536"},
		{"e2e5478f6926fd7554c0d8acfec25b5d9fb03a22d8240dfdc654ae7f98796900", openZeppelin, addresses + successor, "step 1 is no ABI encoding"},
		{"50b516b2ccf8509b903f56c262cce9ac1423bc0a88482a64f18645c4b90af5c9", openZeppelin, input("oz-dump.json"), ""},
		{"9358139fbdc7adb54f494d9cd28f48336d261fdfc44f76a327f8c79db58aa94f", `{"construction": "bitcoin"}`, input("getblock.json"), ""},
		{root, `{"construction": "x-own", "hash": "x-blake3", ` + hexLeaves[1:], marshalled, ""},
	} {
		message := fmt.Sprintf(`{"root": %q, "passport": %s, "manifest": %s}`, c.root, c.passport, c.rest)
		fault := request.Parse("app", []byte(message))[0].Fault
		switch {
		case fault == nil && c.want == "":
		case fault == nil, c.want == "", fault.Code != record.CodeManifestMismatch, !strings.Contains(fault.Message, c.want),
			!strings.HasSuffix(fault.Message, "send the request without its manifest)"):
			t.Errorf("%.300s:\ngot  %v\nwant %q", message, fault, c.want)
		}
	}

	fault := request.Parse("app", []byte(with(`"manifest": `+input("ct-entries.json"))))[0].Fault
	if fault == nil || !strings.HasSuffix(fault.Message, "send the list itself") {
		t.Errorf("a sender has no flags, and is told: %v", fault)
	}
}
