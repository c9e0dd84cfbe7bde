package anchor

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/nbd-wtf/go-nostr"
	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// These bound a head's event to a size that relays take. No tree that a passport
// can count has a longer path.
const (
	maxProofs = 8
	maxPath   = 64
)

const consistencyTag = "consistency"

// A Consistency is the proof of RFC 6962, section 2.1.2, that a head extends an
// earlier one. It travels as a tag of the later head's event:
//
//	["consistency", "5", "root at 5", "hash", "hash", …]
type Consistency struct {
	// LeafCount and Root are the earlier head's.
	LeafCount uint64          `json:"leaf_count"`
	Root      digest.Digest   `json:"root"`
	Path      []digest.Digest `json:"path"`
}

// Verify reports whether the proof leads to the head with this count and root.
func (c Consistency) Verify(leafCount uint64, root digest.Digest) error {
	if c.LeafCount == 0 || c.LeafCount >= leafCount {
		return fmt.Errorf("the proof is from %d leaves; an earlier head has at least 1, and fewer than %d", c.LeafCount, leafCount)
	}
	path := make([][]byte, len(c.Path))
	for i := range c.Path {
		path[i] = c.Path[i][:]
	}
	err := proof.VerifyConsistency(rfc6962.DefaultHasher, c.LeafCount, leafCount, path, c.Root[:], root[:])
	if _, mismatch := errors.AsType[proof.RootMismatchError](err); mismatch {
		err = errors.New("its path does not give both roots") // the library prints them in decimal
	}
	if err != nil {
		return fmt.Errorf("the proof from %d leaves to %d does not hold: %w", c.LeafCount, leafCount, err)
	}
	return nil
}

// HasRFC6962Tree reports whether the passport's tree is that of RFC 6962, whatever
// its name and its leaves. Only such trees have consistency proofs.
func (p Passport) HasRFC6962Tree() bool { return p.Rules == builtIns[RFC6962].Rules }

// CheckConsistency reports whether the claim may be signed with these proofs.
func (c Claim) CheckConsistency(proofs []Consistency) error {
	switch {
	case len(proofs) == 0:
		return nil
	case len(proofs) > maxProofs:
		return fmt.Errorf("has %d proofs; the limit is %d", len(proofs), maxProofs)
	case c.Series == "":
		return errors.New("needs a series, since it joins the heads of one")
	case !c.Passport.HasRFC6962Tree():
		return errors.New("needs a passport with the tree of RFC 6962")
	}
	seen := map[uint64]bool{}
	for _, p := range proofs {
		if seen[p.LeafCount] {
			return fmt.Errorf("has two proofs from %d leaves", p.LeafCount)
		}
		seen[p.LeafCount] = true
		if err := p.Verify(c.Passport.LeafCount, c.Root); err != nil {
			return err
		}
	}
	return nil
}

// Tag returns the proof as an event carries it.
func (c Consistency) Tag() nostr.Tag {
	tag := nostr.Tag{consistencyTag, strconv.FormatUint(c.LeafCount, 10), c.Root.String()}
	for _, hash := range c.Path {
		tag = append(tag, hash.String())
	}
	return tag
}

// ReadConsistency returns the proofs in an event's tags, and does not verify them.
// If some tags are malformed, it returns the others together with an error.
func ReadConsistency(ev *nostr.Event) ([]Consistency, error) {
	var proofs []Consistency
	var first error
	for i, tag := range ev.Tags {
		if len(tag) == 0 || tag[0] != consistencyTag {
			continue
		}
		p, err := readConsistencyTag(tag)
		if err == nil {
			proofs = append(proofs, p)
		} else if first == nil {
			first = fmt.Errorf("tag %d is not a consistency proof: %w", i+1, err)
		}
	}
	return proofs, first
}

func readConsistencyTag(tag nostr.Tag) (Consistency, error) {
	if len(tag) < 3 || len(tag) > 3+maxPath {
		return Consistency{}, fmt.Errorf("it needs a count, a root and at most %d hashes", maxPath)
	}
	count, err := strconv.ParseUint(tag[1], 10, 64)
	if err != nil || strconv.FormatUint(count, 10) != tag[1] {
		return Consistency{}, fmt.Errorf("%s is not a count in plain decimal", text.Quote(tag[1]))
	}
	hashes := make([]digest.Digest, len(tag)-2)
	for i, value := range tag[2:] {
		if err := hashes[i].UnmarshalText([]byte(value)); err != nil {
			return Consistency{}, fmt.Errorf("%s is %w", text.Quote(value), err)
		}
	}
	return Consistency{LeafCount: count, Root: hashes[0], Path: hashes[1:]}, nil
}
