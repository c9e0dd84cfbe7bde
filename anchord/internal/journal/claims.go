package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/internal/lists"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A batch whose members have records of their own keeps its claims list in a stream
// apart, since programs that read the journal expect only anchors' records there. Such
// a list is needed only where a crash left some members without a record.

// claimsTimeout is short, since a server does not answer a user who lacks permission.
const claimsTimeout = 3 * time.Second

// OpenClaims makes the stream that [Journal.KeepClaims] writes.
func (j *Journal) OpenClaims(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, claimsTimeout)
	defer cancel()
	name := names.ClaimsStream(j.cfg.JournalStream)
	_, err := j.ensure(ctx, j.newStream(name, "The claims lists of batches whose members have records", j.cfg.Prefix.Claims(names.Any)))
	j.keepsClaims.Store(err == nil)
	return err
}

// KeepClaims stores a list's pieces, and then their ids under the batch's own.
func (j *Journal) KeepClaims(ctx context.Context, batch anchor.ID, claims [][]byte) error {
	if !j.keepsClaims.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, claimsTimeout)
	defer cancel()
	pieces := record.Pack(claims, j.pieceBytes(), j.Now())
	ids, err := json.Marshal(lists.Head{Version: lists.HeadVersion, Pieces: lists.IDs(pieces)})
	for i := 0; i < len(pieces) && err == nil; i++ {
		_, err = j.js.Publish(ctx, j.cfg.Prefix.Claims(pieces[i].AnchorID.String()), pieces[i].Piece)
	}
	if err == nil {
		_, err = j.js.Publish(ctx, j.cfg.Prefix.Claims(batch.String()), ids)
	}
	if denial := j.js.Conn().LastError(); err != nil && errors.Is(denial, nats.ErrPermissionViolation) {
		j.keepsClaims.Store(false) // or every batch would wait for the timeout
		return fmt.Errorf("%w; no more are kept until a restart", denial)
	}
	return err
}
