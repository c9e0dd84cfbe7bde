package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/ots"
)

// bitcoinReader reads OpenTimestamps proofs.
var bitcoinReader = timeReader{
	kind:      ots.Kind,
	source:    SaidByBitcoin,
	party:     "source of Bitcoin headers",
	statement: "Bitcoin proof",
	isTrusted: trustsBitcoin,
	quorum:    func(*Trust) int { return 1 },
	read:      readBitcoinProof,
	describe:  describeBlock,
}

func trustsBitcoin(t *Trust) bool { return t.Headers.Kind() != "" }

// readBitcoinProof does not ask who published the proof: it speaks for itself.
func readBitcoinProof(s *search, timeEvent, subject *evidence.Event) (moments []Moment) {
	refuse := func(reason string) []Moment { return []Moment{{Says: "a proof", Refused: reason}} }
	proof := timeEvent.Bitcoin
	if proof == nil {
		return refuse(timeEvent.Malformed.Error())
	}
	if err := proof.Start.Check(subject.Event); err != nil {
		return refuse(err.Error())
	}
	if proof.IsPending {
		return refuse("it is pending, and leads to no block yet")
	}
	if len(proof.Blocks) == 0 {
		return refuse("it leads to no Bitcoin block")
	}
	for _, block := range proof.Blocks {
		moments = append(moments, s.readBlock(block))
	}
	slices.SortStableFunc(moments, func(a, b Moment) int { return trueFirst(a.Trusted, b.Trusted) })
	return moments
}

func (s *search) readBlock(block ots.Block) Moment {
	m := Moment{Says: fmt.Sprintf("a proof that names block %d", block.Height), BlockHeight: block.Height}
	header, gap := s.heard.Headers.At(block.Height)
	switch {
	case !trustsBitcoin(s.trust):
		m.Refused = "you named no source of Bitcoin headers"
	case gap != nil:
		m.Unsettled = true
		m.Refused = fmt.Sprintf("the header of block %d could not be read (%v)", block.Height, gap)
	case header.MerkleRoot() != block.MerkleRoot:
		m.Refused = fmt.Sprintf("it does not lead to block %d of your source of headers", block.Height)
	default:
		margin := s.trust.Margin()
		m.Trusted = true
		m.At = header.Time().Add(margin)
		m.BlockHash = header.Hash()
		m.BlockTime = header.Time()
		m.Says = fmt.Sprintf("block %d, dated %s, covers its id and signature; this adds a margin of %s", block.Height, date(m.BlockTime), SpelledOut(margin))
	}
	return m
}

func describeBlock(t *Trust, bound Moment) string {
	return fmt.Sprintf("by Bitcoin block %d: that block is dated %s, and a margin of %s is added, since a block's date can be early",
		bound.BlockHeight, date(bound.BlockTime), SpelledOut(t.Margin()))
}

// withPendingProof mentions the pending proof of the operator's record, unless it has been overtaken.
func (c *check) withPendingProof(f Finding) Finding {
	isFinished := func(m Moment) bool { return m.BlockHeight > 0 }
	if c.pendingProof() == nil || slices.ContainsFunc(c.timeEvidence(c.event).moments, isFinished) {
		return f
	}
	return f.and("The record has a Bitcoin proof that is pending, which counts for nothing until it leads to a block.")
}

// pendingProof returns the one in the operator's record, if that is of the event.
func (c *check) pendingProof() *ots.Proof {
	if p := c.File.PendingProof; p != nil && p.Start().Check(c.event.Event) == nil {
		return p
	}
	return nil
}

// BitcoinProof returns the best proof of the event, or nil: the one that gave the
// earliest bound, or else one that names a block, or else a pending one.
func (b Basis) BitcoinProof() *ots.Proof {
	c := b.check
	if c == nil || c.subject == nil {
		return nil
	}
	var best *evidence.Event
	for _, e := range slices.Concat(c.timeEvidence(c.event).timeEvents, c.findListedTimeEvents()) {
		isOfEvent := e.Bitcoin != nil && e.Bitcoin.Start.Check(c.event.Event) == nil
		if isOfEvent && (best == nil || c.compareProofs(e, best) < 0) {
			best = e
		}
	}
	if best == nil || !c.expects(best, c.event) && !c.readTime(best, c.event)[0].Trusted {
		return c.pendingProof()
	}
	proof, _ := ots.ReadEvent(best.Event) // it has been read before
	return proof
}

// compareProofs puts the better first.
func (c *check) compareProofs(a, b *evidence.Event) int {
	first, second := c.readTime(a, c.event)[0], c.readTime(b, c.event)[0]
	return cmp.Or(
		trueFirst(first.Trusted, second.Trusted),
		first.At.Compare(second.At),
		trueFirst(c.expects(a, c.event), c.expects(b, c.event)),
		trueFirst(first.BlockHeight > 0, second.BlockHeight > 0),
	)
}

// NeededHeaders returns the heights of the blocks on which the findings would rest.
// Their headers may lead to more queries.
func NeededHeaders(asked Case, e evidence.Evidence, t *Trust, now time.Time) []uint32 {
	if !trustsBitcoin(t) {
		return nil
	}
	c := newCheck(asked, e, t, now)
	events := slices.Clone(c.File.Signed)
	for _, q := range c.queries {
		events = append(events, c.found[q]...)
	}
	return HeightsIn(evidence.Sorted(events), t)
}

// maxStrangersBlocks bounds the requests that strangers' proofs of one event can cause.
const maxStrangersBlocks = 64

// HeightsIn returns the heights that the events' proofs name, with the signers' own
// first. It passes over a stranger's proof that is of none of the other events.
func HeightsIn(events []*evidence.Event, t *Trust) []uint32 {
	// allowed has each event's digest, and how many more blocks strangers may name for it.
	allowed := map[ots.Start]int{}
	for _, e := range events {
		if e.Bitcoin == nil {
			allowed[ots.StartOf(e.Event)] = maxStrangersBlocks
		}
	}
	var own, strangers []uint32
	for _, e := range events {
		if e.Bitcoin == nil {
			continue
		}
		for _, block := range e.Bitcoin.Blocks {
			if t.HasKey(e.PubKey) {
				own = append(own, block.Height)
			} else if allowed[e.Bitcoin.Start] > 0 {
				allowed[e.Bitcoin.Start]--
				strangers = append(strangers, block.Height)
			}
		}
	}
	return append(own, strangers...)
}
