package client_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// A producer submits a root and waits until enough relays serve it.
func Example() {
	url, stop := startDaemon()
	defer stop()
	ctx := context.Background()

	nc, err := nats.Connect(url)
	check(err)
	defer nc.Close()
	c, err := client.New(nc, client.Options{})
	check(err)

	root, err := digest.Parse("7c4817ca249edfeae259b98abf63ed38a31d9dbeebf5ee23139410a7a7f63b37")
	check(err)
	passport, err := anchor.BuiltIn(anchor.AER1ReceiptID)
	check(err)
	passport.LeafCount = 5

	r, err := c.Submit(ctx, "billing", request.Request{Root: root, Passport: passport, Scope: "workflow/42a3c2cf"})
	check(err)
	fmt.Println(r.State)
	r, err = c.Wait(ctx, r.AnchorID)
	check(err)
	fmt.Println(r.State, r.Relays[0].Status)
	// Output:
	// pending
	// complete served
}

// A subscriber acts on each anchor's first completion. The durable name lets it
// catch up on what happened while it was away.
func ExampleClient_Follow() {
	url, stop := startDaemon()
	defer stop()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	c, nc, err := anchord.Dial(anchord.Options{NATSURL: url})
	check(err)
	defer nc.Close()
	_, err = c.Enqueue(ctx, "billing", []byte(`{"scope": "invoice/17", "passport": {"construction": "digest"},
		"root": "8ed3f6ad685b959ead7022518e1af76cd816f8e8ec7ccdda1ed4018e8f2223f8"}`))
	check(err)

	opts := client.FollowOptions{Durable: "mailer", Source: "billing", States: []record.State{record.Complete}}
	check(c.Follow(ctx, opts, func(r client.Record) error {
		// After a crash this record may come again, so key the action on r.AnchorID.
		if r.FirstComplete {
			fmt.Println("anchored:", r.Claim.Scope)
			cancel()
		}
		return nil
	}))
	// Output: anchored: invoice/17
}

// A service pays once for each scope, whatever becomes of it or of the daemon.
func ExampleClient_Serve() {
	url, stop := startDaemon()
	defer stop()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	c, nc, err := anchord.Dial(anchord.Options{NATSURL: url})
	check(err)
	defer nc.Close()
	_, err = c.Enqueue(ctx, "billing", []byte(`{"scope": "invoice/17", "passport": {"construction": "digest"},
		"root": "8ed3f6ad685b959ead7022518e1af76cd816f8e8ec7ccdda1ed4018e8f2223f8"}`))
	check(err)

	check(c.Serve(ctx, client.Service{Name: "payouts", Source: "billing"}, func(_ context.Context, e client.Execution) error {
		// Give e.ID to the bank as the idempotency key. After a crash it is the same.
		fmt.Println("paying for", e.Record.Claim.Scope, "resumed:", e.Resumed)
		cancel()
		return nil
	}))
	// Output: paying for invoice/17 resumed: false
}

// startDaemon runs a real daemon, with its own NATS server and relay.
func startDaemon() (natsURL string, stop func()) {
	dir, err := os.MkdirTemp("", "anchord-example-")
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan anchord.Info), make(chan struct{})
	go func() {
		defer close(ended)
		check(anchord.Run(ctx, anchord.Options{
			Ready: func(info anchord.Info) { ready <- info },
			Getenv: func(name string) string {
				if strings.HasSuffix(name, "_LISTEN") && name != "ANCHORD_API_LISTEN" {
					return "127.0.0.1:0"
				}
				return map[string]string{"ANCHORD_DATA_DIR": dir}[name]
			},
		}))
	}()
	return (<-ready).NATSURL, func() {
		cancel()
		<-ended
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
