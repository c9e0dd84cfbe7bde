package anchor

import (
	"fmt"
	"math/big"

	"github.com/nostranchor/nostr-anchor/witness/tree"
)

const (
	// SchemaVersion is the schema of every passport that needs no later one.
	SchemaVersion = 1
	// NewestSchemaVersion is the last that this package reads. Schema 2 adds
	// node_encoding, and the odd-node rules "zero" and "pad".
	NewestSchemaVersion = 2
)

func checkSchemaVersion(v *big.Int) error {
	if !v.IsInt64() || v.Int64() < SchemaVersion || v.Int64() > NewestSchemaVersion {
		return fmt.Errorf("version %d is not supported; this software knows versions %d and %d", v, SchemaVersion, NewestSchemaVersion)
	}
	return nil
}

// schema2Rule names a rule that schema 1 cannot state, or returns "".
func (p Passport) schema2Rule() string {
	switch {
	case p.NodeEncoding != tree.NodesBytes:
		return fmt.Sprintf("node_encoding %q", p.NodeEncoding)
	case p.OddNode == tree.Zero || p.OddNode == tree.Pad:
		return fmt.Sprintf("odd_node_rule %q", p.OddNode)
	default:
		return ""
	}
}

// setSchema gives p the earliest schema that can state its rules, so that they have
// one signed form. That must not be later than the stated one: its producer may count
// on verifiers that know no other.
func (p *Passport) setSchema(stated int) error {
	rule := p.schema2Rule()
	switch {
	case rule == "":
		p.SchemaVersion = SchemaVersion
		p.NodeEncoding = ""
	case stated < NewestSchemaVersion:
		return fmt.Errorf("schema_version: %s is not in schema %d; state version %d", rule, stated, NewestSchemaVersion)
	default:
		p.SchemaVersion = NewestSchemaVersion
	}
	return nil
}
