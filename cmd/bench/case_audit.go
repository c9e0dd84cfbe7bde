package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"golang.org/x/sync/errgroup"
)

func (b bench) audit(ctx context.Context) ([]row, error) {
	short, err := b.auditOf(ctx, b.scaled(10_000))
	if err != nil {
		return nil, err
	}
	long, err := b.auditOf(ctx, b.scaled(100_000))
	if err != nil {
		return nil, err
	}
	growth := row{
		label: "The same", beside: "An audit of a tenth as many",
		unit: seconds, ours: long.ours, peer: short.ours, target: ratioAtMost(12),
	}
	return []row{long, growth, long.memory(500)}, nil
}

// auditOf measures an audit of n anchors, against a list that has each one's root.
func (b bench) auditOf(ctx context.Context, n int) (row, error) {
	relays, err := b.startRelays(ctx, 0)
	if err != nil {
		return row{}, err
	}
	defer relays.kill()
	signer, err := relays.fill(ctx, n)
	if err != nil {
		return row{}, err
	}
	list, _, err := b.writeLines("expected.jsonl", n, func(c claim) string { return fmt.Sprintf(`{"scope":%q,"root":%q}`, c.scope(), c.root()) })
	if err != nil {
		return row{}, err
	}
	policy := filepath.Join(b.dir, "policy.toml")
	text := fmt.Sprintf("quorum = 'all'\n[[signers]]\nkey = %q\n[[relays]]\nurl = '%s'\n", signer, strings.Join(relays.urls, "'\n[[relays]]\nurl = '"))
	if err := os.WriteFile(policy, []byte(text), 0o600); err != nil {
		return row{}, err
	}
	rows, err := b.repeat(func() ([]row, error) {
		ours, err := b.witness(ctx, "audit", "--policy", policy, "--expect", list, "--json")
		if err != nil {
			return nil, err
		}
		var report struct{ Counts struct{ Met int } }
		if err := json.Unmarshal(ours.output, &report); err != nil || report.Counts.Met != n {
			return nil, fmt.Errorf("witness audit: %d of %d rows are met: %w", report.Counts.Met, n, err)
		}
		peer, err := relays.download(ctx, signer, n)
		return []row{{
			label: "`witness audit`, " + count(n) + " anchors on three relays", beside: "go-nostr, downloading them and verifying each once",
			unit: seconds, ours: ours.took.Seconds(), peer: peer.Seconds(), peakMB: ours.peakMB, target: ratioAtMost(2),
		}}, err
	})
	if err != nil {
		return row{}, err
	}
	return rows[0], nil
}

// fill gives each relay n anchors, a minute apart, and returns their signer.
func (r *relays) fill(ctx context.Context, n int) (signer string, err error) {
	peer, err := r.dial(ctx)
	if err != nil {
		return "", err
	}
	defer peer.close()
	key := nostr.GeneratePrivateKey()
	var group errgroup.Group
	group.SetLimit(32)
	for c := range claim(n) {
		group.Go(func() error {
			ev := c.event()
			ev.CreatedAt -= nostr.Timestamp(60 * c)
			if err := ev.Sign(key); err != nil {
				return err
			}
			return peer.atEach(func(relay *nostr.Relay) error { return relay.Publish(ctx, ev) })
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	return nostr.GetPublicKey(key)
}

// download returns how long go-nostr takes to page through the signer's n anchors on
// all relays at once, and to verify each signature only the first time that it comes.
func (r *relays) download(ctx context.Context, signer string, n int) (time.Duration, error) {
	began := time.Now()
	peer, err := r.dial(ctx)
	if err != nil {
		return 0, err
	}
	defer peer.close()
	var verified sync.Map
	err = peer.atEach(func(relay *nostr.Relay) error {
		relay.AssumeValid = true
		filter := nostr.Filter{Kinds: []int{anchorKind}, Authors: []string{signer}, Limit: 500}
		for read := 0; read < n; {
			page, err := relay.QuerySync(ctx, filter)
			if err != nil || len(page) == 0 {
				return fmt.Errorf("a relay gave %d of %d anchors: %w", read, n, err)
			}
			until := page[0].CreatedAt
			for _, ev := range page {
				until = min(until, ev.CreatedAt)
				if _, known := verified.LoadOrStore(ev.ID, true); known {
					continue
				}
				if good, err := ev.CheckSignature(); !good {
					return fmt.Errorf("event %s has a bad signature: %w", ev.ID, err)
				}
			}
			filter.Until = new(until - 1)
			read += len(page)
		}
		return nil
	})
	return time.Since(began), err
}
