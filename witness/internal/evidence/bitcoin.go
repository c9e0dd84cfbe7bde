package evidence

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/ots"
)

// A BitcoinProof is what a proof comes to, without the operations that lead there.
type BitcoinProof struct {
	Start ots.Start
	// Blocks are lowest first. A pending proof has none.
	Blocks    []ots.Block
	IsPending bool
}

func readBitcoinProof(ev *nostr.Event) (*BitcoinProof, error) {
	p, err := ots.ReadEvent(ev)
	if err != nil {
		return nil, err
	}
	blocks := p.Blocks()
	return &BitcoinProof{Start: p.Start(), Blocks: blocks, IsPending: len(blocks) == 0 && len(p.Promises()) > 0}, nil
}

// A Header is the 80 bytes that head a Bitcoin block.
type Header [80]byte

// Previous returns the hash of the block before it, in the header's byte order.
func (h Header) Previous() digest.Digest { return digest.Digest(h[4:36]) }

// MerkleRoot returns the root of the block's transactions, in the header's byte order.
func (h Header) MerkleRoot() digest.Digest { return digest.Digest(h[36:68]) }

// Time returns the time that the block's miner gave it.
func (h Header) Time() time.Time {
	return time.Unix(int64(binary.LittleEndian.Uint32(h[68:72])), 0).UTC()
}

// Bits returns the block's target, in compact form.
func (h Header) Bits() uint32 { return binary.LittleEndian.Uint32(h[72:76]) }

// Hash returns the block's hash, as nodes and explorers write it.
func (h Header) Hash() string {
	once := digest.Sum(h[:])
	twice := digest.Sum(once[:])
	slices.Reverse(twice[:])
	return hex.EncodeToString(twice[:])
}

// Headers holds what the auditor's source of headers said about each height.
type Headers map[uint32]HeaderAnswer

// A HeaderAnswer is a header, or the reason why there is none.
type HeaderAnswer struct {
	Header Header
	Gap    error
}

// At returns the header at a height. One that was never asked for gives [ErrNotAsked].
func (h Headers) At(height uint32) (Header, error) {
	answer, asked := h[height]
	if !asked {
		return Header{}, ErrNotAsked
	}
	return answer.Header, answer.Gap
}
