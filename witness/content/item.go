package content

import (
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/aer1"
	"github.com/nostranchor/nostr-anchor/witness/internal/fuseone"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A State says what there is of a step's content. The four are never merged.
type State string

// The states.
const (
	Present State = "present" // bytes were given; Fault says if they are the wrong ones
	Empty   State = "empty"   // the step commits to no bytes
	Missing State = "missing" // neither bytes nor a tombstone were given
	Erased  State = "erased"  // a tombstone stands in their place
)

// An Item is what is known of one step's content.
type Item struct {
	// State is empty if the step has no content, or none was looked for.
	State State `json:"content,omitzero"`
	// Ref is the receipt's id or the ledger's reference.
	Ref string `json:"ref,omitzero"`
	// File is the receipt's, within its folder.
	File string `json:"file,omitzero"`
	// Name is the step's tool or kind.
	Name string `json:"name,omitzero"`
	// Provenance is the class as it was written. Anchoring promotes nothing.
	Provenance string     `json:"provenance,omitzero"`
	Tombstone  *Tombstone `json:"tombstone,omitzero"`

	// Fault says why the bytes fail their own commitment, Mismatch why a good
	// receipt is not the step's, and Doubt why neither could be settled.
	Fault    string `json:"fault,omitzero"`
	Mismatch string `json:"mismatch,omitzero"`
	Doubt    string `json:"doubt,omitzero"`
	// MismatchIsBound is set if the receipt differs from its step in a member that
	// the anchor covers.
	MismatchIsBound bool `json:"-"`
	// Unbound is set if nothing signed covers a hash of the receipt or its output.
	Unbound bool `json:"unbound,omitzero"`
	// NotBound lists which of "ref", "name" and "provenance" the anchor does not
	// cover, so that they could have been changed since.
	NotBound []string `json:"not_bound,omitempty"`
	// Caveats name what a good receipt leaves unbound.
	Caveats []string `json:"caveats,omitempty"`
	// Digest is the SHA-256 of the receipt's canonical JSON, or of the content.
	Digest *digest.Digest `json:"digest,omitzero"`

	Private *Private `json:"private,omitzero"`
}

// Private is what a report shows only on request.
type Private struct {
	Principal string `json:"principal,omitzero"`
	// Payload is the content's first 4 KiB, and Inline a ledger step's own payload.
	Payload string `json:"payload,omitzero"`
	Inline  string `json:"inline,omitzero"`
}

func shown(data []byte) string {
	return text.Clip(string(data[:min(len(data), shownBytes+1)]), shownBytes)
}

// Examine returns an item for each step. Of a chain, it reads only the steps
// ahead of a break. Receipts and store may be nil. The passport must have a
// manifest digest only if the steps were found to have it.
func Examine(m *manifest.Manifest, p anchor.Passport, receipts *Receipts, store *Store) (items []Item) {
	var timeline aer1.Timeline
	var ledger fuseone.Ledger
	for step := range m.Steps() {
		var item Item
		switch p.Construction {
		case anchor.AER1Timeline:
			entry, err := timeline.Add(step)
			if err != nil {
				return items
			}
			item = receipts.forEntry(entry)
		case anchor.FuseOneLedger:
			entry, err := ledger.Add(step)
			if err != nil {
				return items
			}
			item = store.forStep(entry)
		default:
			item = receipts.forStep(step, p)
		}
		items = append(items, item)
	}
	return items
}
