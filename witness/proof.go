package witness

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

func (r *Report) findProof(proof *manifest.Proof, step *manifest.Manifest) {
	p := r.Claim.Passport
	r.set(finding(Unchecked, "a proof shows one step, not the list"), Manifest)
	if p.LeafCount != 0 && p.LeafCount != proof.LeafCount {
		r.set(finding(Fail, "the proof is for %s, but the passport's leaf_count is %d", count(proof.LeafCount, "step"), p.LeafCount), Manifest)
	}
	place := fmt.Sprintf("it is step %d of the signed %d", proof.Index+1, p.LeafCount)
	if p.LeafCount == 0 {
		place = "with no signed leaf_count, its place and the list's length are not bound"
	} else if p.LeafOrder == tree.LeavesSorted || p.PairOrder == tree.PairsSorted {
		place = "these rules sort, so its place is not bound"
	}
	reached, err := proof.Reach(p)
	switch {
	case errors.Is(err, manifest.ErrNotRecomputable):
		r.set(finding(Unknown, "%v", err), Construction, Root)
		return
	case err != nil && !errors.Is(err, manifest.ErrMayBeInner):
		r.set(finding(Fail, "%v", err), Root)
	case reached != r.Claim.Root:
		r.set(finding(Fail, "under the signed passport, the proof leads to %s, not the anchored root", reached), Root)
	case err != nil:
		r.set(finding(Unknown, "the proof leads to the anchored root, but %v", err), Root)
	default:
		r.set(finding(Pass, "the proof leads from its step to the anchored root; %s; the other steps were not seen", place), Root)
	}
	_, unfit := step.Tree(p)
	f := findConstruction(step, p, cmp.Or(proof.CheckConstruction(p), unfit))
	if f.Status == Pass {
		f.Detail = fmt.Sprintf("the proof's one step follows leaf_rule %q", p.LeafRule)
	}
	r.set(f, Construction)
}
