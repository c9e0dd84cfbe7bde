package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/storage/posix"
	badger "github.com/transparency-dev/tessera/storage/posix/antispam"
	"golang.org/x/mod/sumdb/note"
	"k8s.io/klog/v2"
)

const (
	tesseraEntrySize = 400
	// tesseraBatches is how many of its batches are timed.
	tesseraBatches = 256
)

// tesseraRate returns how many entries a second a new Tessera log stores. With
// antispam it looks for an earlier copy of each, as anchord does.
func (b bench) tesseraRate(ctx context.Context, batches int, antispam bool) (float64, error) {
	ctx, cancel := context.WithCancel(ctx) // ends the log's background work
	defer cancel()
	dir, err := b.folder("tessera")
	if err != nil {
		return 0, err
	}
	appender, shutdown, reader, err := openTessera(ctx, dir, antispam)
	if err != nil {
		return 0, fmt.Errorf("tessera: open: %w", err)
	}

	// Whole batches, or the last would sit out its timer on Tessera's clock.
	n := batches * tessera.DefaultBatchMaxSize
	data := make([]byte, n*tesseraEntrySize)
	_, _ = rand.Read(data) // never fails
	began := time.Now()
	if err := appendAll(ctx, appender, data); err != nil {
		return 0, fmt.Errorf("tessera: add: %w", err)
	}
	took := time.Since(began)

	if err := shutdown(ctx); err != nil {
		return 0, fmt.Errorf("tessera: shut down: %w", err)
	}
	if size, err := reader.IntegratedSize(ctx); err != nil {
		return 0, fmt.Errorf("tessera: read the size: %w", err)
	} else if size != uint64(n) {
		return 0, fmt.Errorf("tessera: the log holds %d of %d entries", size, n)
	}
	return rate(n, took), nil
}

func openTessera(ctx context.Context, dir string, antispam bool) (*tessera.Appender, func(context.Context) error, tessera.LogReader, error) {
	klog.LogToStderr(false)
	klog.SetOutput(io.Discard)
	key, _, err := note.GenerateKey(rand.Reader, source)
	if err != nil {
		return nil, nil, nil, err
	}
	signer, err := note.NewSigner(key)
	if err != nil {
		return nil, nil, nil, err
	}
	driver, err := posix.New(ctx, posix.Config{Path: dir})
	if err != nil {
		return nil, nil, nil, err
	}
	// Shutting down waits for a checkpoint, which by default takes ten seconds.
	options := tessera.NewAppendOptions().WithCheckpointSigner(signer).WithCheckpointInterval(time.Second)
	if antispam {
		// It would push back while its index lags, which it always does in so short a run.
		store, err := badger.NewAntispam(ctx, filepath.Join(dir, ".antispam"), badger.AntispamOpts{PushbackThreshold: math.MaxInt32})
		if err != nil {
			return nil, nil, nil, err
		}
		options.WithAntispam(tessera.DefaultAntispamInMemorySize, store)
	}
	return tessera.NewAppender(ctx, driver, options)
}

// appendAll keeps as many entries in flight as Tessera takes without pushing back.
func appendAll(ctx context.Context, appender *tessera.Appender, data []byte) (err error) {
	futures := make(chan tessera.IndexFuture, tessera.DefaultPushbackMaxOutstanding)
	go func() {
		defer close(futures)
		for entry := range slices.Chunk(data, tesseraEntrySize) {
			futures <- appender.Add(ctx, tessera.NewEntry(entry))
		}
	}()
	for future := range futures {
		_, failed := future()
		err = cmp.Or(err, failed)
	}
	return err
}
