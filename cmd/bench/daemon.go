package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// A mode is how roots are sent to the daemon, and how it publishes them.
type mode struct {
	window     time.Duration
	perMessage int
	compact    bool
	// relayRate, if set, is the pace at which each relay is sent events.
	relayRate string
}

var (
	eventPerRoot    = mode{window: 0, perMessage: 1}
	batching        = mode{window: 250 * time.Millisecond, perMessage: 500}
	compactBatching = mode{window: 250 * time.Millisecond, perMessage: 500, compact: true}
)

// Everything that is not named here keeps its default.
const configFormat = `data_dir = "data"
[nats]
listen = "127.0.0.1:0"
[http]
listen = "127.0.0.1:0"
[batch]
window = %q
`

var readyLine = regexp.MustCompile(`msg=ready .*signer=(\S+) .*nats=(\S+) .*http=(\S+)\s`)

// A daemon is anchord with a data folder and three relays of its own. It can be
// stopped and started again.
type daemon struct {
	*process
	mode
	program, dir string
	relays       *relays

	signer, natsURL string
	readyAfter      time.Duration
	// anchors counts the claims that have been asked for.
	anchors int
}

// startDaemon starts a daemon with an empty journal and fresh relays.
func (b bench) startDaemon(ctx context.Context, m mode, roundTrip time.Duration) (d *daemon, err error) {
	d = &daemon{mode: m, program: filepath.Join(b.bin, "anchord")}
	if d.dir, err = b.folder("daemon"); err != nil {
		return nil, err
	}
	if d.relays, err = b.startRelays(ctx, roundTrip); err != nil {
		return nil, err
	}
	if err := d.start(ctx); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// start runs the daemon, and waits until it says that it can take requests.
func (d *daemon) start(ctx context.Context) (err error) {
	config, file := fmt.Appendf(nil, configFormat, d.window), filepath.Join(d.dir, "anchord.toml")
	if d.compact {
		config = append(config, "records = 'batch'\n"...)
	}
	for _, url := range d.relays.urls {
		config = fmt.Appendf(config, "[[relays]]\nurl = %q\n", url)
		if d.relayRate != "" {
			config = fmt.Appendf(config, "rate = %q\n", d.relayRate)
		}
	}
	if err := os.WriteFile(file, config, 0o600); err != nil {
		return err
	}
	if d.process, err = start(ctx, d.dir, nil, d.program, "run", "--config", file); err != nil {
		return err
	}
	ready, err := d.awaitLog(ctx, readyLine)
	if err != nil {
		return err
	}
	d.signer, d.natsURL = ready[0], ready[1]
	if err := awaitOK(ctx, ready[2]+"/readyz"); err != nil {
		return fmt.Errorf("wait for /readyz: %w", err)
	}
	d.readyAfter = time.Since(d.started)
	return nil
}

func awaitOK(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	return poll(ctx, 20*time.Millisecond, func() (bool, error) {
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false, err
		}
		return response.StatusCode == http.StatusOK, response.Body.Close()
	})
}

// finish stops the daemon once its work has reached all three relays, which
// complete does not wait for, and returns its peak memory.
func (d *daemon) finish(ctx context.Context) (peakMB float64, err error) {
	events := d.anchors
	if d.window > 0 {
		events = 1 // how many batches there are is the daemon's choice
	}
	if err := d.relays.awaitEvents(ctx, events); err != nil {
		return 0, err
	}
	if err := d.awaitQuiet(ctx); err != nil {
		return 0, err
	}
	return d.stop()
}

func (d *daemon) diskPerAnchor() (float64, error) {
	used, err := diskUse(filepath.Join(d.dir, "data"))
	return float64(used) / float64(d.anchors), err
}

func (d *daemon) close() {
	if d.process != nil {
		d.kill()
	}
	d.relays.kill()
}
