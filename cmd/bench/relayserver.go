package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/fiatjaf/eventstore/badger"
	"github.com/fiatjaf/khatru"
)

// relaysCommand, as the first argument, makes this program serve relays. They
// need their own process, or they would share a heap and scheduler with the peer.
const relaysCommand = "serve-relays"

const relayCount = 3

// serveRelays logs the relays' URLs, and serves them until it is killed.
func serveRelays(args []string) error {
	flags := flag.NewFlagSet(relaysCommand, flag.ExitOnError)
	dir := flags.String("dir", "", "keep the events in `DIR`")
	roundTrip := flags.Duration("round-trip", 0, "delay to add, half each way")
	if err := flags.Parse(args); err != nil {
		return err
	}
	failed := make(chan error)
	var urls []string
	for i := range relayCount {
		address, err := serveRelay(filepath.Join(*dir, strconv.Itoa(i)), *roundTrip, failed)
		if err != nil {
			return err
		}
		urls = append(urls, "ws://"+address)
	}
	log.Printf("serving %s", strings.Join(urls, ","))
	return <-failed
}

func serveRelay(dir string, roundTrip time.Duration, failed chan<- error) (address string, err error) {
	store := &badger.BadgerBackend{Path: dir}
	if err := store.Init(); err != nil {
		return "", fmt.Errorf("open a relay's store: %w", err)
	}
	relay := khatru.NewRelay()
	relay.StoreEvent = append(relay.StoreEvent, store.SaveEvent)
	relay.QueryEvents = append(relay.QueryEvents, store.QueryEvents)
	relay.CountEvents = append(relay.CountEvents, store.CountEvents)

	direct, err := listen(func(l net.Listener) error { return http.Serve(l, relay) }, failed)
	if err != nil || roundTrip == 0 {
		return direct, err
	}
	return listen(func(l net.Listener) error { return proxy(l, direct, roundTrip/2) }, failed)
}

// listen runs serve on a free loopback port.
func listen(serve func(net.Listener) error, failed chan<- error) (address string, err error) {
	l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() { failed <- serve(l) }()
	return l.Addr().String(), nil
}
