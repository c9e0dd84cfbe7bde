package anchord

import (
	"context"
	"errors"
	"fmt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/delivery"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/anchord/internal/replicas"
)

// reloadOnRequest runs until ctx ends.
func (d *daemon) reloadOnRequest(ctx context.Context, workers *delivery.Delivery, peers *replicas.Peers) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.opts.Reload:
		}
		d.systemd.Reloading()
		if err := d.reload(workers); err != nil {
			d.lastReload.Store(&overview.Reload{At: d.journal.Now().UTC(), Refusal: err.Error()})
			d.log.Error("not reloaded; the running configuration stays", "err", err)
			d.systemd.Ready(fmt.Sprintf("%s; not reloaded: %v", d.status(), err))
		} else {
			peers.Announce()
			d.systemd.Ready(d.status())
		}
	}
}

// reload applies the relays, quorum and require of the file as it is now, and the HTTP
// API's clients and certificate: all of them, or with an error, none.
func (d *daemon) reload(workers *delivery.Delivery) error {
	next, _, err := d.opts.load()
	if err != nil {
		return err
	}
	relays := next.Relays
	if len(relays) == 0 {
		if relays = d.relays; d.terms().LocalRelay != d.terms().Policy.Relays[0].URL {
			return errors.New("the configuration lists no relay; if anchors really should go only to the daemon's own, restart it")
		}
	}
	if err := d.reloadClients(next); err != nil {
		return err
	}
	// Workers first, so that no new anchor names a relay that has none.
	workers.SetRelays(relays)
	terms := d.terms()
	terms.Policy = next.Policy(relays)
	d.present.Store(&terms)

	keys := d.cfg.NeedsRestart(next)
	d.lastReload.Store(&overview.Reload{At: d.journal.Now().UTC(), NeedRestart: keys})
	d.log.Info("reloaded", "relays", len(relays), "quorum", terms.Policy.Quorum, "require", terms.Policy.Require)
	if len(keys) > 0 {
		d.log.Warn("other changes wait for a restart", "keys", keys)
	}
	return nil
}

func (d *daemon) status() string {
	if err := d.journal.Loss().Err(); err != nil {
		return err.Error()
	}
	p := d.terms().Policy
	return fmt.Sprintf("quorum %d of %d relays; status page at %s", p.Quorum, len(p.Relays), d.httpURL())
}
