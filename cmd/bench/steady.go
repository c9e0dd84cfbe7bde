package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// maxIncomplete is how many roots of a steady load may wait at once. It is several
// batches, so the daemon never lacks work.
const maxIncomplete = 100_000

// A milestone is when a number of members had become complete.
type milestone struct {
	members int
	at      time.Time
}

// A steadyRun has a milestone for its start, and one for each batch.
type steadyRun []milestone

// rateBetween returns the rate from the last milestone up to from members, to the
// first that has reached to.
func (run steadyRun) rateBetween(from, to int) float64 {
	first, last := run[0], run[len(run)-1]
	for _, m := range run {
		if m.members <= from {
			first = m
		}
		if m.members >= to && m.members < last.members {
			last = m
		}
	}
	return rate(last.members-first.members, last.at.Sub(first.at))
}

// loadSteadily asks a daemon with compact batches for n new anchors, with no pause.
// Their members have no confirmations, so it counts the leaves of each batch that
// completes. observe is called after each.
func (d *daemon) loadSteadily(ctx context.Context, n int, observe func(milestone) error) (steadyRun, error) {
	conn, err := nats.Connect(d.natsURL, nats.NoReconnect())
	if err != nil {
		return nil, fmt.Errorf("connect to the daemon: %w", err)
	}
	defer conn.Close()
	batches, err := conn.SubscribeSync("anchord.anchors._batch.*")
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}

	run := steadyRun{{0, time.Now()}}
	for sent, complete := 0, 0; complete < n; {
		for sent < n && sent-complete < maxIncomplete {
			size := min(d.perMessage, n-sent)
			if _, err := js.Publish(ctx, "anchord.roots."+source, requestsFor(claim(d.anchors), size)); err != nil {
				return nil, fmt.Errorf("queue a request: %w", err)
			}
			d.anchors += size
			sent += size
			if waiting, _, _ := batches.Pending(); waiting > 0 {
				break // so that its milestone is on time
			}
		}
		msg, err := batches.NextMsg(patience)
		if err != nil {
			return nil, fmt.Errorf("%d of %d anchors completed: %w; the daemon last logged: %s", complete, n, err, d.lastLogLine())
		}
		members, err := completedMembers(msg.Data)
		if err != nil {
			return nil, err
		} else if members == 0 {
			continue
		}
		complete += members
		run = append(run, milestone{complete, time.Now()})
		if err := observe(run[len(run)-1]); err != nil {
			return nil, err
		}
	}
	return run, nil
}

// completedMembers returns zero for any record of a batch but the one that first completes it.
func completedMembers(record []byte) (int, error) {
	var batch struct {
		FirstComplete bool `json:"first_complete"`
		Claim         struct {
			Passport struct {
				LeafCount int `json:"leaf_count"`
			} `json:"passport"`
		} `json:"claim"`
		List *struct {
			Repeats string `json:"repeats"`
		} `json:"list"`
	}
	if err := json.Unmarshal(record, &batch); err != nil || !batch.FirstComplete {
		return 0, err
	}
	if batch.List == nil || batch.List.Repeats != "" {
		return 0, errors.New("a batch is not compact or has repeats, so its leaves cannot be counted")
	}
	return batch.Claim.Passport.LeafCount, nil
}
