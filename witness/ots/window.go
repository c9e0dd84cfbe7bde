package ots

import (
	"crypto/rand"
	"errors"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A Window joins some events in one tree, so that one request to a calendar covers
// them all.
type Window struct {
	// levels[0] has each event's digest, and the last level has the tree's root.
	levels [][]digest.Digest
	// nonce is hashed with the root, so that no two windows have the same digest.
	nonce [16]byte
}

// NewWindow returns the window over one or more events.
func NewWindow(events []*nostr.Event) (*Window, error) {
	if len(events) == 0 {
		return nil, errors.New("a window needs an event")
	}
	level := make([]digest.Digest, len(events))
	for i, ev := range events {
		var err error
		if level[i], err = digestOf(ev); err != nil {
			return nil, err
		}
	}
	w := &Window{levels: [][]digest.Digest{level}}
	for len(level) > 1 {
		level = parents(level)
		w.levels = append(w.levels, level)
	}
	_, err := rand.Read(w.nonce[:])
	return w, err
}

// parents carries an odd node up as it is.
func parents(level []digest.Digest) (above []digest.Digest) {
	for pair := range slices.Chunk(level, 2) {
		if len(pair) == 1 {
			above = append(above, pair[0])
		} else {
			above = append(above, digest.Sum(slices.Concat(pair[0][:], pair[1][:])))
		}
	}
	return above
}

// Digest returns what is sent to the calendars.
func (w *Window) Digest() digest.Digest {
	root := w.levels[len(w.levels)-1][0]
	return digest.Sum(slices.Concat(root[:], w.nonce[:]))
}

// Proof returns the proof of the event at an index, given what one or more calendars
// answered to the window's digest.
func (w *Window) Proof(index int, answers ...[]byte) (*Proof, error) {
	p := &Proof{fileHash: opSHA256, root: &node{message: w.levels[0][index][:]}}
	tip := p.root
	for _, op := range w.path(index) {
		result, err := op.apply(tip.message)
		if err != nil {
			return nil, err
		}
		next := &node{message: result}
		tip.addEdge(edge{op, next})
		tip = next
	}
	for _, answer := range answers {
		branch, err := parseBranch(tip.message, answer)
		if err != nil {
			return nil, err
		}
		tip.merge(branch)
	}
	return Parse(p.Bytes()) // which applies the limits to the whole
}

// path returns the operations that lead from an event's digest to the window's.
func (w *Window) path(index int) (ops []operation) {
	for _, level := range w.levels {
		switch sibling := index ^ 1; {
		case sibling < index:
			ops = append(ops, operation{opPrepend, level[sibling][:]}, operation{tag: opSHA256})
		case sibling < len(level):
			ops = append(ops, operation{opAppend, level[sibling][:]}, operation{tag: opSHA256})
		}
		index /= 2
	}
	return append(ops, operation{opAppend, w.nonce[:]}, operation{tag: opSHA256})
}
