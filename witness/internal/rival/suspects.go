package rival

import (
	"cmp"
	"slices"
	"unique"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// maxCompared is how many claims of one name are all compared with each other.
const maxCompared = 100

// suspectsAmong returns the claims of one name with which the others must be
// compared. A signer chooses how many there are, so that must be few.
//
// A claim that is not joined to another was left by the walk before the other
// was entered, or entered after it was left. So if any claim with a certain root
// is a rival, the first to be left or the last to be entered is one too.
//
// For example, take a line of a thousand successors, and one claim beside it. The
// walk either left that one before it entered the line, or entered it afterwards.
// It is therefore the first to be left, or the last to be entered.
func suspectsAmong[T any](group []*node[T]) []*node[T] {
	if len(group) <= maxCompared {
		return group
	}
	firstLeft := slices.SortedFunc(slices.Values(group), func(a, b *node[T]) int { return cmp.Compare(a.left, b.left) })
	lastEntered := slices.SortedFunc(slices.Values(group), func(a, b *node[T]) int { return cmp.Compare(b.entered, a.entered) })
	var suspects []*node[T]
	for _, ordered := range [][]*node[T]{firstLeft, lastEntered} {
		suspects = slices.Concat(suspects,
			firstTwoValues(ordered, func(c *Claim) (digest.Digest, bool) { return c.root, true }),
			firstTwoValues(ordered, func(c *Claim) (uint64, bool) { return c.leafCount, c.leafCount != 0 }),
			firstTwoValues(ordered, func(c *Claim) (unique.Handle[Rules], bool) { return c.rules, true }),
			firstTwoValues(ordered, (*Claim).listDigest),
			firstTwoValues(ordered, (*Claim).bindsOnlyCount),
		)
	}
	return suspects
}

func (c *Claim) listDigest() (d digest.Digest, stated bool) {
	if c.manifestDigest == nil {
		return d, false
	}
	return *c.manifestDigest, true
}

// bindsOnlyCount is stated for a claim that signs a count or a digest, and not both.
func (c *Claim) bindsOnlyCount() (onlyCount, stated bool) {
	return c.leafCount != 0, (c.leafCount != 0) != (c.manifestDigest != nil)
}

// firstTwoValues returns the first claim that states a value, and the first that
// states another. Whatever value a third claim has, it differs from one of them.
func firstTwoValues[T any, V comparable](ordered []*node[T], valueOf func(*Claim) (V, bool)) (found []*node[T]) {
	var first V
	for _, n := range ordered {
		value, stated := valueOf(n.Claim)
		switch {
		case !stated:
		case len(found) == 0:
			first = value
			found = append(found, n)
		case value != first:
			return append(found, n)
		}
	}
	return found
}
