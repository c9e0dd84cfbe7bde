package anchord

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/nostranchor/nostr-anchor/anchord/internal/checksum"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/localrelay"
)

func (d *daemon) startLocalRelay(ctx context.Context) error {
	store := d.path("relay")
	if err := d.setAsideIfDamaged(store); err != nil {
		return fmt.Errorf("check the local relay's store: %w", err)
	}
	local, err := localrelay.Start(ctx, store, string(d.cfg.LocalRelay.Listen))
	if err != nil {
		return fmt.Errorf("start the local relay (local_relay.listen): %w", err)
	}
	d.closers = append(d.closers, func() error {
		if err := local.Close(); err != nil {
			return err
		}
		return checksum.Write(store)
	})
	url, err := relay.ParseURL(local.URL())
	d.relays = []config.Relay{{URL: config.RelayURL{URL: url}}}
	d.log.Warn("no relays are configured, so anchors go only to a relay inside this daemon; it is no outside witness", "relay", url.String())
	return err
}

// setAsideIfDamaged loses nothing for good, since the journal has every event.
func (d *daemon) setAsideIfDamaged(store string) error {
	_, err := checksum.Verify(store)
	switch {
	case errors.Is(err, checksum.ErrChanged):
		aside, err := os.MkdirTemp(d.cfg.DataDir, "relay-damaged-")
		if err != nil {
			return err
		}
		if err := os.Rename(store, aside+"/relay"); err != nil {
			return err
		}
		d.log.Warn("the local relay's store is damaged, so it starts empty, and is sent its events again", "moved_to", aside)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	d.localRelayIsEmpty = true
	return checksum.Remove(store)
}

// refillLocalRelay begins a new pass of re-reading, which finds its events lost.
func (d *daemon) refillLocalRelay(context.Context) error {
	if !d.localRelayIsEmpty {
		return nil
	}
	return d.index.SavePass(d.terms().LocalRelay, index.Pass{})
}
