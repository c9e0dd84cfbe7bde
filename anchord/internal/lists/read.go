package lists

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Compact reads a compact batch's lists from the journal.
func Compact(ctx context.Context, journal jetstream.Stream, prefix names.Prefix, batch record.Record) (*record.Members, error) {
	return record.OpenMembers(batch, piecesIn(ctx, journal, prefix))
}

// CompactClaims reads only its claims, and checks that they give its root.
func CompactClaims(ctx context.Context, journal jetstream.Stream, prefix names.Prefix, batch record.Record) ([][]byte, error) {
	claims, err := record.Unpack(batch.List.Claims, batch.Claim.Passport.LeafCount, piecesIn(ctx, journal, prefix))
	if err != nil {
		return nil, fmt.Errorf("the claims list of batch %s: %w", batch.AnchorID, err)
	}
	return claims, Check(batch, claims)
}

func piecesIn(ctx context.Context, journal jetstream.Stream, prefix names.Prefix) func(anchor.ID) ([]byte, error) {
	return func(id anchor.ID) ([]byte, error) {
		msg, err := journal.GetLastMsgForSubject(ctx, prefix.Journal(string(record.PieceSource), id.String()))
		if err != nil {
			return nil, err
		}
		piece, err := record.Parse(msg.Data)
		return piece.Piece, err
	}
}

// A Head names the pieces of a list in the claims stream. It is stored under the
// batch's id, and each piece's data under its own.
type Head struct {
	Version int         `json:"list_version"`
	Pieces  []anchor.ID `json:"pieces"`
}

// HeadVersion is the format of a Head.
const HeadVersion = 1

// Kept reads any other batch's claims from the claims stream, and checks that they
// give its root.
func Kept(ctx context.Context, stream jetstream.Stream, prefix names.Prefix, batch record.Record) ([][]byte, error) {
	read := func(id anchor.ID) ([]byte, error) {
		msg, err := stream.GetLastMsgForSubject(ctx, prefix.Claims(id.String()))
		if err != nil {
			return nil, err
		}
		return msg.Data, nil
	}
	data, err := read(batch.AnchorID)
	if err != nil {
		return nil, err
	}
	var head Head
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	if head.Version > HeadVersion {
		return nil, fmt.Errorf("it has list_version %d; a newer release wrote it", head.Version)
	}
	claims, err := record.Unpack(head.Pieces, batch.Claim.Passport.LeafCount, read)
	if err != nil {
		return nil, err
	}
	return claims, Check(batch, claims)
}

// Check reports whether the claims give the batch's root and count.
func Check(batch record.Record, claims [][]byte) error {
	members, err := record.NewMembers(claims, nil)
	if err != nil {
		return err
	}
	if id, err := members.Batch().ID(); err != nil || id != batch.AnchorID {
		return fmt.Errorf("the claims do not give the root of batch %s", batch.AnchorID)
	}
	return nil
}
