package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A compact batch stores its members as two lists, with one line for each leaf: their
// claims, and what is private to them. Each list is compressed and cut into pieces,
// and each piece is stored as a record, ahead of the batch's first.

// PieceSource is the source under which pieces are filed.
const PieceSource anchor.Source = "_list"

// pieceState is the state of every piece. It is no state of an anchor.
const pieceState State = "piece"

// The limits of one batch.
const (
	MaxMembers = 1 << 15
	// MaxListBytes bounds each of its lists, before compression.
	MaxListBytes = 32 << 20
)

// A List says where a compact batch's members are stored.
type List struct {
	// Claims and Private are the ids of the two lists' pieces, in order.
	Claims  []anchor.ID `json:"claims"`
	Private []anchor.ID `json:"private"`
	// Counted is set once Repeats is. The batch is sent to no relay before.
	Counted bool `json:"counted,omitzero"`
	// Repeats has a bit for each leaf, lowest first. It is set for a leaf whose anchor
	// is earlier in the journal, and which therefore states nothing.
	Repeats []byte `json:"repeats,omitempty"`
}

// IsRepeat reports whether a leaf states nothing.
func (l List) IsRepeat(leaf int) bool {
	return leaf/8 < len(l.Repeats) && l.Repeats[leaf/8]&(1<<(leaf%8)) != 0
}

// MarkRepeat sets a leaf's bit.
func (l *List) MarkRepeat(leaf int) {
	for len(l.Repeats) <= leaf/8 {
		l.Repeats = append(l.Repeats, 0)
	}
	l.Repeats[leaf/8] |= 1 << (leaf % 8)
}

// IsPiece reports whether r is a piece of a list, and no anchor's record.
func (r Record) IsPiece() bool { return r.Source == PieceSource }

// pieceID cannot be an anchor's, since a claim's canonical form starts with "{".
func pieceID(data []byte) anchor.ID {
	return anchor.ID(digest.Sum(slices.Concat([]byte("piece\n"), data)))
}

// The options are valid, so neither can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxListBytes))
		return d
	})
)

// Pack returns the pieces of a list, each with at most pieceBytes of data.
func Pack(lines [][]byte, pieceBytes int, now time.Time) (pieces []Record) {
	packed := compressor().EncodeAll(bytes.Join(lines, []byte("\n")), nil)
	for data := range slices.Chunk(packed, pieceBytes) {
		pieces = append(pieces, Record{AnchorID: pieceID(data), Source: PieceSource, Revision: 1, State: pieceState, At: now, Piece: data})
	}
	return pieces
}

// Unpack returns the lines of a list that has count of them. piece returns the
// data of the piece that has an id.
func Unpack(ids []anchor.ID, count uint64, piece func(anchor.ID) ([]byte, error)) ([][]byte, error) {
	if count > MaxMembers {
		return nil, fmt.Errorf("a batch of %d members is past the limit of %d", count, MaxMembers)
	}
	var packed []byte
	for _, id := range ids {
		data, err := piece(id)
		if err != nil {
			return nil, fmt.Errorf("piece %s: %w", id, err)
		}
		if pieceID(data) != id {
			return nil, fmt.Errorf("piece %s has been altered", id)
		}
		if len(packed)+len(data) > MaxListBytes {
			return nil, errTooLarge
		}
		packed = append(packed, data...)
	}
	list, err := decompressor().DecodeAll(packed, nil)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
		return nil, errTooLarge
	} else if err != nil {
		return nil, fmt.Errorf("it cannot be decompressed: %w", err)
	}
	if lines := uint64(bytes.Count(list, []byte("\n")) + 1); lines != count {
		return nil, fmt.Errorf("it has %d lines, and its batch has %d members", lines, count)
	}
	return bytes.Split(list, []byte("\n")), nil
}

var errTooLarge = fmt.Errorf("it is past the limit of %d bytes", MaxListBytes)

// checkCompact holds a record to the members that its version and source allow.
func (r Record) checkCompact() error {
	switch {
	case r.Version != r.FormatVersion():
		return fmt.Errorf("not a record: with these members it needs record_version %d", r.FormatVersion())
	case r.List != nil && (r.Source != BatchSource || r.Event == nil):
		return errors.New("not a record: only a batch has a list")
	case r.IsPiece() != (r.Piece != nil), r.IsPiece() != (r.State == pieceState):
		return fmt.Errorf("not a record: a piece has the source %s, the state %s and its data", PieceSource, pieceState)
	case r.IsPiece() && (r.AnchorID != pieceID(r.Piece) || r.Revision != 1 || r.Claim != nil || r.Event != nil || r.Batch != nil):
		return errors.New("not a record: a piece has one revision, no claim, and the id of its data")
	}
	return nil
}
