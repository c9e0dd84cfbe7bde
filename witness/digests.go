package witness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// citeEvidence records the digest of each kind of evidence that was given.
func (in *inquiry) citeEvidence(r *Report) error {
	cite := func(ref string, d digest.Digest) { r.Evidence = append(r.Evidence, EvidenceDigest{ref, d}) }
	if in.Manifest != nil {
		d, err := in.Manifest.Fingerprint()
		if err != nil {
			return err
		}
		cite("manifest", d)
	}
	if in.Proof != nil {
		data, err := strictjson.Canonical(in.Proof)
		if err != nil {
			return err
		}
		cite("proof", digest.Sum(data))
	}
	// A folder counts for what the steps took from it, whatever its files are called.
	var lines []string
	for _, s := range r.Steps {
		line := fmt.Sprint(s.Number, " ", s.State)
		if s.Digest != nil {
			line += " " + s.Digest.String()
		} else if stone := s.Tombstone; stone != nil {
			line += " " + digest.Sum([]byte(stone.Ref+"\n"+stone.ErasedAt.UTC().Format(time.RFC3339Nano)+"\n"+stone.Reason)).String()
		}
		if s.State != "" {
			lines = append(lines, line+"\n")
		}
	}
	slices.Sort(lines)
	if in.Receipts != nil {
		cite("receipts", digest.Sum([]byte(strings.Join(lines, ""))))
	}
	if in.Content != nil {
		cite("content", digest.Sum([]byte(strings.Join(lines, ""))))
	}
	return nil
}

// An EvidenceDigest identifies a piece of the auditor's evidence.
type EvidenceDigest struct {
	// Ref is "manifest", "proof", "receipts" or "content".
	Ref    string        `json:"ref"`
	Digest digest.Digest `json:"digest"`
}
