package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// PassportFlags are the ways to say how a root is built.
type PassportFlags struct {
	file  string
	rules flagRules
}

type flagRules struct {
	Construction string `json:"construction,omitzero"`
	LeafRule     string `json:"leaf_rule,omitzero"`
	OddNodeRule  string `json:"odd_node_rule,omitzero"`
	Encoding     string `json:"encoding,omitzero"`
	Hash         string `json:"hash,omitzero"`
	LeafHash     string `json:"leaf_hash,omitzero"`
	LeafPrefix   string `json:"leaf_prefix,omitzero"`
	NodePrefix   string `json:"node_prefix,omitzero"`
	NodeEncoding string `json:"node_encoding,omitzero"`
	LeafOrder    string `json:"leaf_order,omitzero"`
	PairOrder    string `json:"pair_order,omitzero"`
	ByteOrder    string `json:"byte_order,omitzero"`
	RootFormat   string `json:"root_format,omitzero"`
}

// Register adds the flags to a command.
func (p *PassportFlags) Register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&p.rules.Construction, "construction", "", "`NAME` of a built-in construction, such as rfc6962, log/lines-v1 or aer1/receipt-id-v0")
	f.StringVar(&p.file, "passport", "", "`FILE` that holds a passport, in place of --construction and the rules")
	p.RegisterRules(cmd)
}

// RegisterRules adds only the flags that each give one rule.
func (p *PassportFlags) RegisterRules(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&p.rules.LeafRule, "leaf-rule", "", "leaf `RULE`: raw, or a step's member names joined by \":\"")
	f.StringVar(&p.rules.OddNodeRule, "odd-node-rule", "", "odd-node `RULE`: duplicate, promote, heap, zero or pad")
	f.StringVar(&p.rules.Encoding, "encoding", "", "`NAME` of the leaves' encoding: utf-8, hex or base64")
	f.StringVar(&p.rules.Hash, "hash", "", "`NAME` of the tree's hash: sha256, sha256d or keccak256")
	f.StringVar(&p.rules.LeafHash, "leaf-hash", "", "how `OFTEN` a leaf is hashed: once, twice or none")
	f.StringVar(&p.rules.LeafPrefix, "leaf-prefix", "", "bytes in `HEX` that are put ahead of each leaf")
	f.StringVar(&p.rules.NodePrefix, "node-prefix", "", "bytes in `HEX` that are put ahead of each pair of nodes")
	f.StringVar(&p.rules.NodeEncoding, "node-encoding", "", "`FORM` in which a pair of nodes is hashed: bytes or hex")
	f.StringVar(&p.rules.LeafOrder, "leaf-order", "", "`ORDER` of the leaf hashes: given or sorted")
	f.StringVar(&p.rules.PairOrder, "pair-order", "", "`ORDER` within a pair of nodes: positional or sorted")
	f.StringVar(&p.rules.ByteOrder, "byte-order", "", "`ORDER` in which the bytes of leaves and root are written: natural or reversed")
	f.StringVar(&p.rules.RootFormat, "root-format", "", "`FORMAT` in which the producer writes the root: hex")
}

// Given reports whether any of the flags was used.
func (p *PassportFlags) Given() bool { return *p != PassportFlags{} }

// Implied is [PassportFlags.Passport] where the input, unless name is "", settles the
// construction. The flags may then be left out, and must not name another.
func (p *PassportFlags) Implied(name anchor.Construction) (anchor.Passport, error) {
	if name != "" && !p.Given() {
		return anchor.BuiltIn(name)
	}
	stated, err := p.Passport()
	if err == nil && name != "" && stated.Name() != name {
		err = fmt.Errorf("this input is always taken under %s, so name no other construction", name)
	}
	return stated, err
}

const maxPassportFile = 64 << 10

// Passport returns the passport that the flags describe.
func (p *PassportFlags) Passport() (anchor.Passport, error) {
	switch {
	case !p.Given():
		return anchor.Passport{}, fmt.Errorf("say how the root is built, with --passport FILE or --construction NAME; the built-ins are %s",
			append(anchor.BuiltIns(), anchor.FolderFiles, anchor.LogLines))
	case p.file != "" && p.rules != flagRules{}:
		return anchor.Passport{}, errors.New("--passport cannot be combined with --construction or a rule")
	case p.file != "":
		return Read(p.file, func(r io.Reader) (anchor.Passport, error) {
			data, err := text.Read(r, maxPassportFile)
			if err != nil {
				return anchor.Passport{}, err
			}
			return anchor.ParsePassport(data)
		})
	}
	data, err := json.Marshal(struct {
		SchemaVersion int `json:"schema_version"`
		flagRules
	}{anchor.NewestSchemaVersion, p.rules}) // it is signed as the earliest that will do
	if err != nil {
		return anchor.Passport{}, err
	}
	return anchor.ParsePassport(data)
}
