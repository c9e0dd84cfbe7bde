package fuseone

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// ShortHash returns the 64 bits of a SHA-256 by which a ledger names content.
func ShortHash(d digest.Digest) string { return d.String()[:16] }

// A Reference is a step's commitment to content that is kept outside the chain.
type Reference struct {
	// Ref is "run://RUN/SEQ/HASH". It is empty if the step has only a digest.
	Ref string
	// Hash is the content's [ShortHash].
	Hash string
	// NeverStored is set for a gate's decision. Its arguments are stored only by a
	// later step, and so never for a call that was blocked.
	NeverStored bool
}

var shortHashForm = regexp.MustCompile(`^[0-9a-f]{16}$`)

// Reference returns the content that the step commits to, or nil if its kind
// has none. A kind that has content but names none commits to empty content.
func (s Step) Reference() (*Reference, error) {
	stem, ok := map[string]string{
		"run_started": "input", "gate_decided": "args", "tool_called": "args",
		"approval_requested": "args", "tool_returned": "result", "run_finished": "outcome",
	}[s.Kind]
	payload, _ := strictjson.ReadObject(s.Payload)
	if !ok || stem == "outcome" && payload.Has("outcome") && !payload.Has("outcome_ref") { // old runs have it inline
		return nil, nil
	}
	ref, refErr := payload.Text(stem + "_ref")
	stated, digestErr := payload.Text(stem + "_digest")
	named, stated := ref[strings.LastIndex(ref, "/")+1:], strings.TrimPrefix(stated, "sha256:")
	r := &Reference{Ref: ref, Hash: cmp.Or(named, stated, ShortHash(digest.Sum(nil))), NeverStored: s.Kind == "gate_decided" && ref == ""}
	switch {
	case refErr != nil || digestErr != nil || !shortHashForm.MatchString(r.Hash) || ref != "" && named == "":
		return r, fmt.Errorf("%s_ref or %[1]s_digest does not end in 16 hex digits", stem)
	case stated != "" && stated != r.Hash:
		return r, fmt.Errorf("%s_ref and %[1]s_digest name different content", stem)
	}
	return r, nil
}
