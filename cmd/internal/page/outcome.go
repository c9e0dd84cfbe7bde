package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// An outcome opens a report. Its status is what the exit code says, and it is no
// verdict on anything that was not required.
type outcome struct {
	badge
	// Sentences say what failed, or why nothing was settled.
	Sentences []string
	// Cautions are what a reader could otherwise take the outcome to cover.
	Cautions []string
}

func outcomeOf(r *witness.Report, q witness.Query) outcome {
	o := outcome{badge: statusBadge(r.Meets()), Sentences: whyNoAnchor(r, q), Cautions: cautions(r, q)}
	switch {
	case o.Status == witness.Pass:
		o.Word = "Requirements met"
		o.Sentences = []string{"All that was required was shown, and nothing failed."}
	case r.Event == nil:
	case o.Status == witness.Unknown:
		var unmet []string
		for _, name := range view.Unsettled(r) {
			unmet = append(unmet, wordingOf(r, name).Shown)
		}
		o.Sentences = []string{"This was required, and could not be shown: " + strings.Join(unmet, "; ") + "."}
	default:
		o.Sentences = failures(r, q)
	}
	return o
}

func failures(r *witness.Report, q witness.Query) (sentences []string) {
	failed := view.WithStatus(witness.Fail, r.Findings, witness.Questions())
	// The file may be genuine, so it is not said to differ.
	isOneFileForMany := q.File != nil && q.Proof == nil && r.Claim != nil && isOfMany(r.Claim.Passport)
	if isOneFileForMany && slices.Contains(failed, witness.Root) {
		sentences = []string{"This anchor is of a folder or a list, and you gave one file. Give the whole of it, or this file's proof as well."}
		failed = slices.DeleteFunc(failed, func(name witness.Question) bool {
			return name == witness.Manifest || name == witness.Construction || name == witness.Root
		})
	}
	for _, name := range failed {
		sentences = append(sentences, wordingOf(r, name).Failed)
	}
	return sentences
}

// whyNoAnchor keeps "nobody answered" apart from "it is not there". It returns nil if there is an anchor.
func whyNoAnchor(r *witness.Report, q witness.Query) []string {
	signers, _ := q.Named()
	switch {
	case r.Event != nil:
		return nil
	case view.NoRelayAnswered(r) && len(r.Candidates) == 0:
		return []string{"No relay could be reached, or none gave a full answer, so the anchor may or may not exist."}
	case len(signers) == 0:
		return []string{"No key was named as trusted, and anyone can publish an anchor."}
	case len(r.Candidates) > 0:
		return []string{"Several anchors fit what was asked for, and none was chosen."}
	case r.Findings[witness.Witnessed].Status == witness.Fail:
		return []string{"No anchor was found that a trusted key had signed."}
	default:
		return []string{"No anchor was found, but the search could not rule one out."}
	}
}

func cautions(r *witness.Report, q witness.Query) (sentences []string) {
	if silent := view.SilentRelays(r); silent > 0 && silent < len(r.Relays) {
		sentences = append(sentences, fmt.Sprintf("Of %d relays, %d could not be reached or gave no full answer.", len(r.Relays), silent))
	} else if silent > 0 && r.Event != nil && r.Findings[witness.Signature].Status != witness.Fail {
		sentences = append(sentences, "No relay could be reached, or none gave a full answer.")
	}
	switch {
	case r.Event == nil:
	case !hasOwnData(q) && q.Proof != nil:
		sentences = append(sentences, "Only the data in the proof was compared with the anchor, and no file of yours.")
	case !hasOwnData(q) && q.Receipts == nil && q.Content == nil:
		sentences = append(sentences, "No file or data of yours was compared with the anchor.")
	case isPartlyCovered(r, q):
		sentences = append(sentences, "Only part of the data is covered: "+view.Covered(r.Covered)+".")
	}
	if r.Findings[witness.Root].Status == witness.Pass && r.Claim != nil && leavesMembersOut(r.Claim.Passport) {
		sentences = append(sentences, "The anchor covers only chosen parts of each step. Anything else in a step could have been changed.")
	}
	if r.Choice != "" {
		sentences = append(sentences, r.Choice)
	}
	if len(r.Heads) > 1 {
		sentences = append(sentences, view.ShortfallOfHeads(r.Heads))
	}
	return append(sentences, view.Cautions(r)...)
}

// isOfMany reports whether a root under the passport is of something other than one file's SHA-256.
func isOfMany(p anchor.Passport) bool {
	name := p.Name()
	return name == anchor.FolderFiles || name == anchor.LogLines || name != anchor.SingleDigest && p.LeafCount != 1
}

// leavesMembersOut reports whether a root under the passport binds only some of a step's members.
func leavesMembersOut(p anchor.Passport) bool {
	return p.LeafRule != anchor.Raw && p.ManifestDigest == nil
}
