package gather

import (
	"context"
	"iter"
	"runtime"

	"github.com/nbd-wtf/go-nostr"
	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/relay"
)

// Events are those of a file. They end at the first error.
type Events = iter.Seq2[*nostr.Event, error]

// VerifyEach checks the id and signature of each stored event, on all cores, and gives
// the good ones to take, which must be safe for concurrent use. Only good events are
// ever stored, so a bad one is an error.
func VerifyEach(events Events, take func(*nostr.Event)) error {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for ev, err := range events {
		group.Go(func() error {
			if err != nil {
				return err
			}
			if err := relay.Verify(ev); err != nil {
				return damaged(ev, err)
			}
			take(ev)
			return nil
		})
		if err != nil || ctx.Err() != nil {
			break
		}
	}
	return group.Wait()
}
