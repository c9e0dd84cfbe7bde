package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/localrelay"
	"github.com/nostranchor/nostr-anchor/witness/watch"
)

// A stage is the servers and files that the demo runs on.
type stage struct {
	relays  []*localrelay.Relay
	down    *localrelay.Relay // the one that is offline, if any
	info    anchord.Info
	client  *client.Client
	watcher *relay.Key
	// manifest is the file that holds the example.
	manifest string
}

// withStage runs the show, and then stops and removes everything.
func withStage(ctx context.Context, show func(context.Context, *stage) error) (err error) {
	dir, err := os.MkdirTemp("", "anchord-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	s := &stage{manifest: filepath.Join(dir, "workflow.json")}
	config := []byte("data_dir = 'data'\nquorum = 'all'\nnats.listen = '127.0.0.1:0'\nhttp.listen = '127.0.0.1:0'\n")
	for i := range 3 {
		r, startErr := localrelay.Start(ctx, filepath.Join(dir, fmt.Sprint("relay", i+1)), "127.0.0.1:0")
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, r.Close()) }()
		s.relays, s.down = append(s.relays, r), r
		config = fmt.Appendf(config, "[[relays]]\nurl = '%s'\n", r.URL())
	}
	s.down.SetOnline(false)

	configFile := filepath.Join(dir, "anchord.toml")
	if err := errors.Join(os.WriteFile(configFile, config, 0o600), os.WriteFile(s.manifest, exampleWorkflow, 0o600)); err != nil {
		return err
	}
	return s.withDaemon(ctx, configFile, show)
}

func (s *stage) withDaemon(ctx context.Context, configFile string, show func(context.Context, *stage) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var shown errgroup.Group
	// With no Getenv, ANCHORD_* cannot point the demo at a real deployment.
	err := anchord.Run(ctx, anchord.Options{ConfigFile: configFile, Logger: logger(slog.LevelError), Ready: func(info anchord.Info) {
		shown.Go(func() error {
			defer stop()
			c, nc, err := anchord.Dial(anchord.Options{NATSURL: info.NATSURL})
			if err != nil {
				return err
			}
			defer nc.Close()
			s.info, s.client = info, c
			return s.withWatcher(ctx, filepath.Join(filepath.Dir(configFile), "watch"), show)
		})
	}})
	stop()
	return cmp.Or(err, shown.Wait())
}

func (s *stage) withWatcher(ctx context.Context, dir string, show func(context.Context, *stage) error) (err error) {
	if s.watcher, err = relay.GenerateKey(); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var watching errgroup.Group
	watching.Go(func() error {
		defer stop()
		return watch.Run(ctx, watch.Options{Dir: dir, Key: s.watcher, Signers: []relay.PublicKey{s.info.Signer}, Relays: s.info.Relays, Window: 20 * time.Millisecond})
	})
	err = show(ctx, s)
	stop()
	return cmp.Or(watching.Wait(), err)
}
