package anchor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/text"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A Construction is the name of a set of rules: a built-in, or the producer's
// own, starting with "x-".
type Construction string

// IsOwn reports whether the name is the producer's own.
func (c Construction) IsOwn() bool { return isOwn(string(c)) }

// The built-in constructions. Published events rely on their meaning, so it
// never changes: a changed rule gets a new name.
const (
	AER1ReceiptID      Construction = "aer1/receipt-id-v0"
	AER1SeqOutput      Construction = "aer1/seq-output-v1"
	AER1SeqReceiptHash Construction = "aer1/seq-receipt-hash"
	RFC6962            Construction = "rfc6962"
	Bitcoin            Construction = "bitcoin"
	OpenZeppelin       Construction = "openzeppelin/standard"
	SingleDigest       Construction = "digest"
	AER1Timeline       Construction = "aer1/timeline-v07"
	FuseOneLedger      Construction = "fuseone/ledger-v1"
)

// These are taken wherever a built-in is. They are signed as [RFC6962], with the
// name as the record schema, since earlier verifiers refuse an unknown built-in.
const (
	FolderFiles Construction = "files/sha256-v1"
	LogLines    Construction = "log/lines-v1"
)

var schemaNames = []Construction{FolderFiles, LogLines}

// Name returns the construction as people name it: [FolderFiles] or [LogLines] for
// a passport that is signed as one of those, and otherwise its Construction.
func (p Passport) Name() Construction {
	schema := Construction(p.RecordSchema)
	if p.Construction == RFC6962 && p.LeafRule == Raw && p.Encoding == UTF8 && slices.Contains(schemaNames, schema) {
		return schema
	}
	return p.Construction
}

// defaults holds every rule that a request may omit.
var defaults = Passport{
	SchemaVersion: SchemaVersion,
	Rules: tree.Rules{
		Hash:         tree.SHA256,
		LeafHash:     tree.HashOnce,
		LeafOrder:    tree.LeavesGiven,
		PairOrder:    tree.PairsPositional,
		ByteOrder:    tree.Natural,
		NodeEncoding: tree.NodesBytes,
	},
	RootFormat: HexRoot,
}

var builtIns = map[Construction]Passport{
	AER1ReceiptID:      define("receipt_id", UTF8, tree.Duplicate, nil),
	AER1SeqOutput:      define("seq:output_hash", UTF8, tree.Duplicate, nil),
	AER1SeqReceiptHash: define("seq:receipt_hash", UTF8, tree.Duplicate, nil),
	RFC6962: define(Raw, UTF8, tree.Promote, func(p *Passport) {
		p.LeafPrefix, p.NodePrefix = "00", "01"
	}),
	Bitcoin: define(Raw, Hex, tree.Duplicate, func(p *Passport) {
		p.Hash, p.LeafHash, p.ByteOrder = tree.SHA256d, tree.HashNone, tree.Reversed
	}),
	OpenZeppelin: define(Raw, Hex, tree.Heap, func(p *Passport) {
		p.Hash, p.LeafHash, p.LeafOrder, p.PairOrder = tree.Keccak256, tree.HashTwice, tree.LeavesSorted, tree.PairsSorted
	}),
	SingleDigest: define(Raw, Hex, tree.Promote, func(p *Passport) {
		p.LeafHash, p.LeafCount = tree.HashNone, 1
	}),
	AER1Timeline:  define("entry", UTF8, Chain, nil),
	FuseOneLedger: define("entry", UTF8, Chain, nil),
}

func define(leaves LeafRule, encoding Encoding, odd tree.OddNodeRule, differences func(*Passport)) Passport {
	p := defaults
	p.NodeEncoding = "" // every built-in is of schema 1
	p.LeafRule, p.Encoding, p.OddNode = leaves, encoding, odd
	if differences != nil {
		differences(&p)
	}
	return p
}

// BuiltIns returns the names of the built-in constructions that are signed under
// their own name, sorted.
func BuiltIns() []Construction { return slices.Sorted(maps.Keys(builtIns)) }

// BuiltIn returns the passport of a built-in construction, [FolderFiles] or [LogLines].
func BuiltIn(name Construction) (Passport, error) {
	folded := Construction(strings.ToLower(strings.TrimSpace(string(name))))
	if slices.Contains(schemaNames, folded) {
		p := builtIns[RFC6962]
		p.Construction = RFC6962
		p.RecordSchema = string(folded)
		return p, nil
	}
	p, ok := builtIns[folded]
	if !ok {
		known := append(BuiltIns(), schemaNames...)
		return p, fmt.Errorf("%s is not a built-in construction; %s", text.Quote(string(name)), text.Suggest(string(name), known))
	}
	p.Construction = folded
	return p, nil
}
