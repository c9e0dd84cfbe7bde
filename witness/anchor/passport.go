// Package anchor defines what is signed: the construction passport, the claim
// that carries it, the claim's id, and the Nostr event. docs/passport.md and
// docs/event.md are the specification.
package anchor

import (
	"fmt"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A Passport says how a root was built. Get one from [BuiltIn] or
// [ParsePassport], which spell out every rule:
//
//	{"schema_version": 1, "leaf_rule": "receipt_id", "encoding": "utf-8",
//	 "odd_node_rule": "duplicate", "hash": "sha256", "leaf_hash": "once",
//	 "leaf_prefix": "", "node_prefix": "", "leaf_order": "given",
//	 "pair_order": "positional", "byte_order": "natural", "root_format": "hex"}
type Passport struct {
	SchemaVersion int      `json:"schema_version"`
	LeafRule      LeafRule `json:"leaf_rule"`
	Encoding      Encoding `json:"encoding"`
	tree.Rules
	RootFormat RootFormat `json:"root_format"`

	// Construction names the rules. It is never inferred from them.
	Construction Construction `json:"construction,omitzero"`
	LeafCount    uint64       `json:"leaf_count,omitzero"`
	// ManifestDigest is the SHA-256 of the RFC 8785 form of the steps. It
	// binds what the leaves leave out.
	ManifestDigest *digest.Digest `json:"manifest_digest,omitzero"`

	// The rest are the producer's statements. Nothing checks them, except for a
	// record schema that is a construction's name: see [Passport.Name].

	RecordSchema string   `json:"record_schema,omitzero"` // the steps' schema
	OutputBytes  string   `json:"output_bytes,omitzero"`  // which bytes an output hash covers
	TestVector   string   `json:"test_vector,omitzero"`   // the vector version that the producer passes
	Provenance   []string `json:"provenance,omitempty"`   // the classes present, sorted, without repeats
}

// A LeafRule says what text a step's leaf has: [Raw], or the names of the
// step's members joined by ":".
type LeafRule string

// Raw means that each step is its leaf's text.
const Raw LeafRule = "raw"

// An Encoding says how a leaf's text becomes bytes.
type Encoding string

// The encodings.
const (
	UTF8   Encoding = "utf-8"
	Hex    Encoding = "hex"
	Base64 Encoding = "base64"
)

// A RootFormat says how the root is written.
type RootFormat string

// HexRoot is the only format that this package defines.
const HexRoot RootFormat = "hex"

// Chain is the odd-node rule of a hash chain, which is no tree.
const Chain tree.OddNodeRule = "none"

// ownPrefix marks a value that the producer defines.
const ownPrefix = "x-"

func isOwn(value string) bool { return strings.HasPrefix(value, ownPrefix) }

// OwnRule names the first rule whose value is the producer's own, such as
// `hash "x-blake3"`. Such a passport is anchored as stated and never recomputed.
func (p Passport) OwnRule() (description string, ok bool) {
	for _, r := range rules {
		if value := *r.field(&p); isOwn(value) {
			return fmt.Sprintf("%s %q", r.name, value), true
		}
	}
	return "", false
}

// Summary describes the passport in one line: its name, its three main rules,
// any other rule that differs from the default, and its leaf count.
func (p Passport) Summary() string {
	var parts []string
	for _, r := range rules {
		if value := *r.field(&p); value != "" && value != *r.field(&defaults) {
			parts = append(parts, r.name+" "+value)
		}
	}
	if p.LeafCount > 0 {
		parts = append(parts, fmt.Sprint("leaf_count ", p.LeafCount))
	}
	if p.Construction == "" {
		return strings.Join(parts, ", ")
	}
	return fmt.Sprintf("%s (%s)", p.Name(), strings.Join(parts, ", "))
}
