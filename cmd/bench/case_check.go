package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr"
)

func (b bench) check(ctx context.Context) ([]row, error) {
	n := b.scaled(10_000)
	d, err := b.startDaemon(ctx, eventPerRoot, 0)
	if err != nil {
		return nil, err
	}
	defer d.close()
	if _, err := d.anchor(ctx, n, 0); err != nil {
		return nil, err
	}
	if _, err := d.finish(ctx); err != nil {
		return nil, err
	}
	file, _, err := b.writeLines("anchors.txt", n, claim.id)
	if err != nil {
		return nil, err
	}

	return b.repeat(func() ([]row, error) {
		ours, err := b.witness(ctx, "check", "--from", file, "--signer", d.signer, "--relay", strings.Join(d.relays.urls, ","))
		if err != nil {
			return nil, err
		}
		if err := checkReports(ours.output, n); err != nil {
			return nil, fmt.Errorf("witness check: %w", err)
		}
		peer, err := queryLoop(ctx, d.relays, d.signer, n)
		return []row{{
			label: "`witness check --from`, " + count(n) + " anchors", beside: "go-nostr, one query at a time",
			unit: perSecond, ours: rate(n, ours.took), peer: peer, peakMB: ours.peakMB, target: ratioAtLeast(5),
		}}, err
	})
}

// checkReports wants a report for each anchor, in order, with an answer from
// every relay: exit 0 alone would allow giving up on one of the three.
func checkReports(output []byte, n int) error {
	lines := slices.Collect(bytes.Lines(output))
	if len(lines) != n {
		return fmt.Errorf("%d reports for %d anchors", len(lines), n)
	}
	type answer struct{ Status string }
	allServed := slices.Repeat([]answer{{"served"}}, relayCount)
	for i, line := range lines {
		var report struct {
			AnchorID string `json:"anchor_id"`
			Relays   []answer
		}
		if err := json.Unmarshal(line, &report); err != nil {
			return fmt.Errorf("report %d: %w", i+1, err)
		}
		if want := claim(i).id(); report.AnchorID != want || !slices.Equal(report.Relays, allServed) {
			return fmt.Errorf("report %d is %v, but every relay holds %s", i+1, report, want)
		}
	}
	return nil
}

// queryLoop returns how many anchors a second go-nostr fetches from all relays.
func queryLoop(ctx context.Context, relays *relays, signer string, n int) (float64, error) {
	began := time.Now()
	peer, err := relays.dial(ctx)
	if err != nil {
		return 0, err
	}
	defer peer.close()
	for c := range claim(n) {
		filter := nostr.Filter{Kinds: []int{anchorKind}, Authors: []string{signer}, Tags: nostr.TagMap{"i": {c.idTag()}}}
		for _, relay := range peer.relays {
			if err := fetch(ctx, relay, filter, c); err != nil {
				return 0, err
			}
		}
	}
	return rate(n, time.Since(began)), nil
}
