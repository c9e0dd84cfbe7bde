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
}

// Register adds the flags to a command.
func (p *PassportFlags) Register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&p.rules.Construction, "construction", "", "`NAME` of a built-in construction, such as rfc6962, log/lines-v1 or aer1/receipt-id-v0")
	f.StringVar(&p.rules.LeafRule, "leaf-rule", "", "leaf `RULE`: raw, or a step's member names joined by \":\"")
	f.StringVar(&p.rules.OddNodeRule, "odd-node-rule", "", "odd-node `RULE`: duplicate, promote or heap")
	f.StringVar(&p.rules.Encoding, "encoding", "", "`NAME` of the leaves' encoding: utf-8, hex or base64")
	f.StringVar(&p.file, "passport", "", "`FILE` that holds a passport, in place of --construction and the rules")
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
	}{anchor.SchemaVersion, p.rules})
	if err != nil {
		return anchor.Passport{}, err
	}
	return anchor.ParsePassport(data)
}
