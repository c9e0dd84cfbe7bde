// Package localrelay runs a khatru relay that stores its events on disk. It is
// for trying things out and for tests: a relay that the signer runs is no
// outside witness.
package localrelay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/fiatjaf/eventstore"
	badgerstore "github.com/fiatjaf/eventstore/badger"
	"github.com/fiatjaf/khatru"
	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip11"
)

// A Relay is a running relay.
type Relay struct {
	listener *listener
	server   *http.Server
	feed     feed

	mu    sync.RWMutex // held for writing only to close the store
	store *badgerstore.BadgerBackend
}

var errClosed = errors.New("error: the relay is shutting down")

// Start opens or creates the store in dir and listens on addr.
// The context bounds only the start; the relay runs until Close.
func Start(ctx context.Context, dir, addr string) (*Relay, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	r := &Relay{
		listener: &listener{Listener: l, conns: map[*conn]bool{}},
		store:    &badgerstore.BadgerBackend{Path: dir, BadgerOptionsModifier: smallAndDurable},
	}
	if err := r.store.Init(); err != nil {
		return nil, errors.Join(fmt.Errorf("open the relay's store: %w", err), l.Close())
	}

	k := khatru.NewRelay()
	k.Log = log.New(io.Discard, "", 0)
	// NIP-77 stays off: khatru allocates for whatever count a client claims.
	k.Info.Name = "nostr-anchor local relay"
	k.Info.Description = "Run beside the signer. It is no outside witness."
	k.Info.Limitation = &nip11.RelayLimitationDocument{MaxLimit: r.store.MaxLimit}
	k.StoreEvent = append(k.StoreEvent, r.save)
	k.QueryEvents = append(k.QueryEvents, r.query)
	k.DeleteEvent = append(k.DeleteEvent, r.delete)
	r.server = &http.Server{Handler: k, ReadHeaderTimeout: 10 * time.Second, ErrorLog: k.Log}
	go func() { _ = r.server.Serve(r.listener) }() // ends with Close
	return r, nil
}

// smallAndDurable trades Badger's server-sized buffers for an OK that means
// "on disk".
func smallAndDurable(o badger.Options) badger.Options {
	return o.WithLogger(nil).WithSyncWrites(true).WithMemTableSize(8 << 20).WithValueThreshold(64 << 10).
		WithValueLogFileSize(16 << 20).WithBlockCacheSize(8 << 20).WithNumCompactors(2)
}

// URL returns the relay's ws:// address.
func (r *Relay) URL() string { return "ws://" + r.listener.Addr().String() }

// SetOnline ends or begins an outage, in which the relay drops its connections
// and each new one. It keeps its port, to come back at the same URL.
func (r *Relay) SetOnline(online bool) { r.listener.setOnline(online) }

// Close stops the relay and closes its store.
func (r *Relay) Close() error {
	r.SetOnline(false)
	err := r.server.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.store != nil {
		err = errors.Join(err, r.store.DB.Close())
		r.store = nil
	}
	return err
}

// withStore runs f unless the store is closed. khatru's goroutines outlive
// their connections, and Badger panics if used after Close.
func (r *Relay) withStore(f func() error) error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.store == nil {
		return errClosed
	}
	return f()
}

func (r *Relay) save(ctx context.Context, ev *nostr.Event) error {
	if err := r.withStore(func() error { return r.store.SaveEvent(ctx, ev) }); err != nil {
		return err
	}
	r.feed.broadcast(ev)
	// khatru answers a duplicate with OK true and skips its own broadcast,
	// which reads its list of listeners without the lock.
	return eventstore.ErrDupEvent
}

func (r *Relay) delete(ctx context.Context, ev *nostr.Event) error {
	return r.withStore(func() error { return r.store.DeleteEvent(ctx, ev) })
}

func (r *Relay) query(ctx context.Context, filter nostr.Filter) (chan *nostr.Event, error) {
	r.feed.subscribe(ctx, filter)
	var events []*nostr.Event
	err := r.withStore(func() error {
		found, err := r.store.QueryEvents(ctx, filter)
		if err != nil {
			return err
		}
		for ev := range found {
			events = append(events, ev)
		}
		return nil
	})
	out := make(chan *nostr.Event, len(events))
	for _, ev := range events {
		out <- ev
	}
	close(out)
	return out, err
}
