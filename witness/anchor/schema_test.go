package anchor_test

import (
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

func TestAPassportIsSignedInTheEarliestSchemaThatStatesIt(t *testing.T) {
	const leaves = `"leaf_rule": "raw", "encoding": "hex", `
	for members, want := range map[string]string{
		`"schema_version": 2, "construction": "bitcoin", "node_encoding": "bytes"`:              `"node_prefix":"","odd_node_rule":"duplicate","pair_order":"positional","root_format":"hex","schema_version":1`,
		leaves + `"schema_version": 1, "odd_node_rule": "heap", "node_encoding": "Bytes"`:       `"leaf_rule":"raw","node_prefix":"","odd_node_rule":"heap","pair_order":"positional","root_format":"hex","schema_version":1`,
		leaves + `"schema_version": 2, "odd_node_rule": "heap"`:                                 `"leaf_rule":"raw","node_prefix":"","odd_node_rule":"heap","pair_order":"positional","root_format":"hex","schema_version":1`,
		leaves + `"schema_version": 2, "odd_node_rule": "ZERO"`:                                 `"node_encoding":"bytes","node_prefix":"","odd_node_rule":"zero","pair_order":"positional","root_format":"hex","schema_version":2`,
		leaves + `"schema_version": 2, "odd_node_rule": "promote", "node_encoding": "HEX"`:      `"node_encoding":"hex","node_prefix":"","odd_node_rule":"promote","pair_order":"positional","root_format":"hex","schema_version":2`,
		leaves + `"schema_version": 2, "odd_node_rule": "promote", "node_encoding": "x-base64"`: `"schema_version":2`,
		leaves + `"schema_version": 1, "odd_node_rule": "pad"`:                                  `odd_node_rule "pad" is not in schema 1; state version 2`,
		leaves + `"schema_version": 1, "odd_node_rule": "promote", "node_encoding": "hex"`:      `node_encoding "hex" is not in schema 1; state version 2`,
		`"schema_version": 2, "construction": "rfc6962", "node_encoding": "hex"`:                `"hex" contradicts construction "rfc6962", which has "bytes"`,
	} {
		got, err := signedText(`{` + members + `}`)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s:\ngot  %s\nwant %s", members, got, want)
		}
	}
}

func signedText(passport string) (string, error) {
	p, err := anchor.ParsePassport([]byte(passport))
	if err != nil {
		return "", err
	}
	claim := anchor.Claim{Source: "app", Passport: p}
	if err := claim.Validate(); err != nil {
		return "", err
	}
	canonical, err := claim.Canonical()
	return string(canonical), err
}

// A second signed form would give one claim two anchor ids.
func TestTheRulesOfSchema2HaveOneSignedForm(t *testing.T) {
	for name, change := range map[string]func(*anchor.Passport){
		"schema 1":               func(p *anchor.Passport) { p.SchemaVersion = 1 },
		"no node_encoding":       func(p *anchor.Passport) { p.NodeEncoding = "" },
		"no rule of schema 2":    func(p *anchor.Passport) { p.OddNode = tree.Promote },
		"schema 1 with a member": func(p *anchor.Passport) { p.OddNode, p.SchemaVersion = tree.Promote, 1 },
	} {
		p, err := anchor.ParsePassport([]byte(`{"schema_version": 2, "leaf_rule": "raw", "encoding": "hex", "odd_node_rule": "pad"}`))
		if err != nil {
			t.Fatal(err)
		}
		change(&p)
		if (anchor.Claim{Source: "app", Passport: p}).Validate() == nil {
			t.Errorf("%s: it may be signed", name)
		}
	}
}
