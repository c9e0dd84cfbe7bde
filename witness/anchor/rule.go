package anchor

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/text"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A rule is one of the passport's members that decide the root.
type rule struct {
	name  string
	field func(*Passport) *string
	// normalise maps each ordinary spelling to the one that is signed.
	normalise func(string) (string, error)
	// required rules have no default; for a prefix, "" is a value.
	required, isPrefix bool
}

var rules = []rule{
	{name: "leaf_rule", required: true, normalise: normaliseLeafRule,
		field: func(p *Passport) *string { return (*string)(&p.LeafRule) }},
	{name: "odd_node_rule", required: true, normalise: oneOf(tree.Duplicate, tree.Promote, tree.Heap, tree.Zero, tree.Pad, Chain),
		field: func(p *Passport) *string { return (*string)(&p.OddNode) }},
	{name: "encoding", required: true, normalise: oneOf(UTF8, Hex, Base64),
		field: func(p *Passport) *string { return (*string)(&p.Encoding) }},
	{name: "hash", normalise: oneOf(tree.SHA256, tree.SHA256d, tree.Keccak256),
		field: func(p *Passport) *string { return (*string)(&p.Hash) }},
	{name: "leaf_hash", normalise: oneOf(tree.HashNone, tree.HashOnce, tree.HashTwice),
		field: func(p *Passport) *string { return (*string)(&p.LeafHash) }},
	{name: "leaf_prefix", isPrefix: true, normalise: normalisePrefix,
		field: func(p *Passport) *string { return (*string)(&p.LeafPrefix) }},
	{name: "node_prefix", isPrefix: true, normalise: normalisePrefix,
		field: func(p *Passport) *string { return (*string)(&p.NodePrefix) }},
	{name: "node_encoding", normalise: oneOf(tree.NodesBytes, tree.NodesHex),
		field: func(p *Passport) *string { return (*string)(&p.NodeEncoding) }},
	{name: "leaf_order", normalise: oneOf(tree.LeavesGiven, tree.LeavesSorted),
		field: func(p *Passport) *string { return (*string)(&p.LeafOrder) }},
	{name: "pair_order", normalise: oneOf(tree.PairsPositional, tree.PairsSorted),
		field: func(p *Passport) *string { return (*string)(&p.PairOrder) }},
	{name: "byte_order", normalise: oneOf(tree.Natural, tree.Reversed),
		field: func(p *Passport) *string { return (*string)(&p.ByteOrder) }},
	{name: "root_format", normalise: oneOf(HexRoot),
		field: func(p *Passport) *string { return (*string)(&p.RootFormat) }},
}

// maxStatement bounds each text in a passport, in bytes.
const maxStatement = 256

func (r rule) read(value string) (string, error) {
	value = strings.TrimSpace(value)
	if err := checkText(value, maxStatement); err != nil || isOwn(value) {
		return value, err
	}
	return r.normalise(value)
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// oneOf accepts the known values in any case and with any separators, so that
// "UTF8" is "utf-8" and "SHA-256" is "sha256".
func oneOf[T ~string](known ...T) func(string) (string, error) {
	return func(value string) (string, error) {
		// Folding is slow, and a passport that is validated needs none.
		if slices.Contains(known, T(value)) {
			return value, nil
		}
		folded := separators.Replace(strings.ToLower(value))
		for _, k := range known {
			if folded == separators.Replace(string(k)) {
				return string(k), nil
			}
		}
		return "", fmt.Errorf(`unknown value %s (a value of your own starts with "x-"); %s`, text.Quote(value), text.Suggest(value, known))
	}
}

var memberNames = regexp.MustCompile(`^[A-Za-z_][\w.-]*(:[A-Za-z_][\w.-]*)*$`)

func normaliseLeafRule(value string) (string, error) {
	if strings.EqualFold(value, string(Raw)) {
		return string(Raw), nil
	}
	if !memberNames.MatchString(value) {
		return "", fmt.Errorf(`%s is neither "raw" nor member names joined by ":"`, text.Quote(value))
	}
	return value, nil
}

func normalisePrefix(value string) (string, error) {
	b, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(value), "0x"))
	if err != nil {
		return "", errors.New(text.Quote(value) + ` is not whole bytes in hex, such as "00"`)
	}
	return hex.EncodeToString(b), nil
}
