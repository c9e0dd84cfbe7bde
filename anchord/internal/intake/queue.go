package intake

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
)

// retryDelay is how long a request waits after the journal failed to take it.
const retryDelay = 2 * time.Second

// Consume accepts queued requests until stop ends. The one in hand may take
// until work ends.
func (in *Intake) Consume(stop, work context.Context, queue jetstream.Consumer, prefix names.Prefix) error {
	err := pull.Each(stop, queue, func(msg jetstream.Msg) error {
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		_, _, err = in.Accept(work, Message{
			Source: strings.TrimPrefix(msg.Subject(), prefix.Roots("")),
			Data:   msg.Data(),
			Origin: fmt.Sprintf("%s/%d", meta.Stream, meta.Sequence.Stream),
		})
		// If either answer is lost, the request comes again, which is harmless.
		if err != nil {
			in.Log.Warn("request not recorded; it stays queued", "sequence", meta.Sequence.Stream, "err", err)
			_ = msg.NakWithDelay(retryDelay)
		} else {
			_ = msg.Ack()
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("take requests: %w", err)
	}
	return nil
}
