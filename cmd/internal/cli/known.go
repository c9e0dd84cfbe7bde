package cli

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// Known returns the rules that were given as flags, in their signed spelling, and
// leaves all others empty.
func (p *PassportFlags) Known() (known anchor.Passport, err error) {
	// Only a whole passport can be parsed, so the rules without a default get stand-ins.
	whole := *p
	whole.rules.LeafRule = cmp.Or(p.rules.LeafRule, string(anchor.Raw))
	whole.rules.Encoding = cmp.Or(p.rules.Encoding, string(anchor.UTF8))
	whole.rules.OddNodeRule = cmp.Or(p.rules.OddNodeRule, string(tree.Promote))
	parsed, err := whole.Passport()
	if err != nil {
		return known, err
	}
	parsed.NodeEncoding = cmp.Or(parsed.NodeEncoding, tree.NodesBytes)

	var given, spelled map[string]jsontext.Value
	if err := cmp.Or(convert(p.rules, &given), convert(parsed, &spelled)); err != nil {
		return known, err
	}
	for name := range given {
		given[name] = spelled[name]
	}
	err = convert(given, &known)
	return known, err
}

// convert copies the members of one value's JSON form to another's.
func convert[From, To any](from From, to *To) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}
