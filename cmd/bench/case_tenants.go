package main

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nbd-wtf/go-nostr"
)

const (
	// quietSource sends one root at a time, while the usual source has a backlog.
	quietSource = "quiet"
	quietRoots  = 5
)

var pacedRelays = mode{perMessage: 100, relayRate: "120/m"}

func (b bench) tenants(ctx context.Context) ([]row, error) {
	backlog := max(b.scaled(10_000), 100)
	return b.repeat(func() ([]row, error) {
		d, err := b.startDaemon(ctx, pacedRelays, 0)
		if err != nil {
			return nil, err
		}
		defer d.close()
		conn, err := nats.Connect(d.natsURL, nats.NoReconnect())
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		for first := 0; first < backlog; first += d.perMessage {
			if err := submit(conn, source, requestsFor(claim(first), min(d.perMessage, backlog-first))); err != nil {
				return nil, err
			}
		}
		events, took, err := d.worstTurn(ctx, conn)
		label := "Another source's anchor behind " + count(backlog) + " at " + d.relayRate + ", worst of " + count(quietRoots)
		return []row{
			{label: label, unit: relayEvents, ours: float64(events), target: atMost(3, relayEvents)},
			{label: "The same, from request to complete", unit: seconds, ours: took.Seconds()},
		}, err
	})
}

// submit returns once the requests have their records.
func submit(conn *nats.Conn, source string, body []byte) error {
	reply, err := conn.Request("anchord.api.submit."+source, body, patience)
	if err != nil {
		return fmt.Errorf("submit: %w", err)
	}
	if reply.Header.Get("Nats-Service-Error-Code") != "" {
		return fmt.Errorf("submit: %s", reply.Data)
	}
	return nil
}

// worstTurn anchors the quiet source's roots one after another. It returns the most
// events that any relay took meanwhile for one of them, and the longest wait.
func (d *daemon) worstTurn(ctx context.Context, conn *nats.Conn) (events int64, took time.Duration, err error) {
	peer, err := d.relays.dial(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer peer.close()
	confirmations, err := conn.SubscribeSync("anchord.anchors." + quietSource + ".*")
	if err != nil {
		return 0, 0, err
	}
	for c := range claim(quietRoots) {
		before, err := countEvents(ctx, peer)
		if err != nil {
			return 0, 0, err
		}
		began := time.Now()
		if err := submit(conn, quietSource, requestsFor(c, 1)); err != nil {
			return 0, 0, err
		}
		if err := awaitFirstComplete(confirmations); err != nil {
			return 0, 0, err
		}
		took = max(took, time.Since(began))
		after, err := countEvents(ctx, peer)
		if err != nil {
			return 0, 0, err
		}
		for url := range after {
			events = max(events, after[url]-before[url])
		}
	}
	return events, took, nil
}

func awaitFirstComplete(confirmations *nats.Subscription) error {
	for {
		msg, err := confirmations.NextMsg(patience)
		if err != nil {
			return fmt.Errorf("wait for the anchor to complete: %w", err)
		}
		var record struct {
			FirstComplete bool `json:"first_complete"`
		}
		if err := json.Unmarshal(msg.Data, &record); err != nil || record.FirstComplete {
			return err
		}
	}
}

// countEvents returns how many anchors each relay holds, by its URL.
func countEvents(ctx context.Context, peer *nostrPeer) (map[string]int64, error) {
	var mu sync.Mutex
	held := map[string]int64{}
	err := peer.atEach(func(relay *nostr.Relay) error {
		n, _, err := relay.Count(ctx, nostr.Filters{{Kinds: []int{anchorKind}}})
		mu.Lock()
		defer mu.Unlock()
		held[relay.URL] = n
		return err
	})
	return held, err
}
