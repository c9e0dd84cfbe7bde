package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr"
)

var servingLine = regexp.MustCompile(`serving (ws://\S+)\n`)

// relays is the process that serves three relays.
type relays struct {
	*process
	urls []string
}

// startRelays starts empty relays that are roundTrip away.
func (b bench) startRelays(ctx context.Context, roundTrip time.Duration) (*relays, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := b.folder("relays")
	if err != nil {
		return nil, err
	}
	p, err := start(ctx, dir, nil, self, relaysCommand, "-dir", dir, "-round-trip", roundTrip.String())
	if err != nil {
		return nil, err
	}
	serving, err := p.awaitLog(ctx, servingLine)
	if err != nil {
		p.kill()
		return nil, fmt.Errorf("start the relays: %w", err)
	}
	return &relays{p, strings.Split(serving[0], ",")}, nil
}

// awaitEvents waits until each relay says that it holds at least n anchors.
func (r *relays) awaitEvents(ctx context.Context, n int) error {
	peer, err := r.dial(ctx)
	if err != nil {
		return err
	}
	defer peer.close()
	return peer.atEach(func(relay *nostr.Relay) error {
		var held int64
		err := poll(ctx, 200*time.Millisecond, func() (_ bool, err error) {
			held, _, err = relay.Count(ctx, nostr.Filters{{Kinds: []int{anchorKind}}})
			return held >= int64(n), err
		})
		if err != nil {
			return fmt.Errorf("a relay holds %d of %d events: %w", held, n, err)
		}
		return nil
	})
}
