// Command benchservice is the service that cmd/bench times. That is a module of its
// own, and so cannot import the client.
//
// It acts on a number of scopes, and prints how long that took.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/client"
)

var (
	url         = flag.String("nats", "", "`URL` of the daemon's NATS server")
	scopes      = flag.Int64("scopes", 0, "stop after `N` scopes")
	handlers    = flag.Int("handlers", 0, "have `N` executions under way at once")
	handlerTime = flag.Duration("handler-time", 0, "how long each act takes")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	nc, err := nats.Connect(*url)
	if err != nil {
		return err
	}
	defer nc.Close()
	c, err := client.New(nc, client.Options{})
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var calls atomic.Int64
	began := time.Now()
	// Serve returns only once each act that has happened is marked done.
	err = c.Serve(ctx, client.Service{Name: "bench", Handlers: *handlers}, func(_ context.Context, e client.Execution) error {
		time.Sleep(*handlerTime)
		if !e.Resumed && calls.Add(1) == *scopes {
			stop()
		}
		return nil
	})
	if err != nil {
		return err
	}
	took := time.Since(began)
	for _, err := range c.List(context.Background(), client.Filter{Unfinished: true}) {
		return cmp.Or(err, errors.New("an execution was left unfinished"))
	}
	fmt.Println(took)
	return nil
}
