package tree

import "github.com/nostranchor/nostr-anchor/witness/digest"

// A subtree is a full one, over 2^height leaves.
type subtree struct {
	height int
	top    digest.Digest
}

// A frontier holds the fewest full subtrees that cover a run of leaves, from the left.
type frontier struct {
	// end is the index of the leaf after the run.
	end      uint64
	subtrees []subtree
}

// add appends a subtree, and joins it with each left sibling that is in the run.
func (f *frontier) add(h *hasher, s subtree) {
	f.end += 1 << s.height
	for len(f.subtrees) > 0 {
		last := len(f.subtrees) - 1
		isRightChild := f.end>>s.height%2 == 0
		if !isRightChild || f.subtrees[last].height != s.height {
			break
		}
		s.top = h.parent(f.subtrees[last].top, s.top)
		s.height++
		f.subtrees = f.subtrees[:last]
	}
	f.subtrees = append(f.subtrees, s)
}

// join appends the run that starts where f ends.
func (f *frontier) join(h *hasher, next *frontier) {
	for _, s := range next.subtrees {
		f.add(h, s)
	}
}

// top returns the top node over a run that starts at the first leaf. The odd-node
// rule has no part in the subtrees, only here.
func (f *frontier) top(h *hasher) digest.Digest {
	if len(f.subtrees) == 0 {
		return h.hash(nil)
	}
	last := len(f.subtrees) - 1
	node, height := f.subtrees[last].top, f.subtrees[last].height
	for left := last - 1; left >= 0; height++ {
		if f.subtrees[left].height == height {
			node = h.parent(f.subtrees[left].top, node)
			left--
		} else {
			node = h.unpaired(node, height)
		}
	}
	return node
}

// frontierOver returns the frontier of a list whose i-th leaf node is leaf(i).
func frontierOver(h *hasher, count uint64, leaf func(uint64) digest.Digest) *frontier {
	f := &frontier{subtrees: make([]subtree, 0, 8)}
	if h.rules.OddNode != Heap || count < 2 {
		for i := range count {
			f.add(h, subtree{top: leaf(i)})
		}
		return f
	}
	// A heap's second level is full, so the frontier can take it as leaves.
	deep := count - shallowLeaves(count)
	for i := deep; i > 0; i -= 2 {
		f.add(h, subtree{top: h.parent(leaf(i-1), leaf(i-2))})
	}
	for i := count; i > deep; i-- {
		f.add(h, subtree{top: leaf(i - 1)})
	}
	return f
}
