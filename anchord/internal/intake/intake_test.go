package intake

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/internal/broker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// lineOfSuccessors returns an array in which each request supersedes the one before.
func lineOfSuccessors(length int) []byte {
	var requests []string
	supersedes := ""
	for n := range length {
		next := fmt.Sprintf(`{%s"root": "%s", "passport": {"construction": "rfc6962"}}`, supersedes, digest.Sum(fmt.Append(nil, n)))
		requests = append(requests, next)
		supersedes = fmt.Sprintf(`"supersedes": "%s", `, request.Parse("app", []byte(next))[0].ID)
	}
	return []byte("[" + strings.Join(requests, ",") + "]")
}

// Each successor takes a window of its own, so one message can take far longer than
// the watchdog waits for Taken to change.
func TestALineOfSuccessorsShowsProgressInEachWindow(t *testing.T) {
	const length = 10
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	log := slog.New(slog.DiscardHandler)
	cfg := must(config.Load("", func(name string) string {
		return map[string]string{"ANCHORD_NATS_LISTEN": "0", "ANCHORD_RELAYS": "ws://127.0.0.1:1"}[name]
	}))
	server := must(broker.Embed(ctx, cfg.NATS, t.TempDir(), log))
	defer server.Close()
	nc := must(nats.Connect(server.URL()))
	defer nc.Close()
	j := must(journal.Open(ctx, nc, cfg.NATS))
	x := must(index.Open(ctx, filepath.Join(t.TempDir(), "index"), j, log))
	defer func() { must(0, x.Close()) }()
	consumer := must(j.Requests(ctx))

	taken := make(chan uint64, length)
	in := &Intake{
		Journal: j, Index: x, Key: must(relay.GenerateKey()), Log: log, Batch: config.Batch{Window: config.Duration{Duration: time.Millisecond}},
		Terms: func() lifecycle.Terms { return lifecycle.Terms{Policy: cfg.Policy(cfg.Relays)} },
		Deliver: func(e journal.Entry) {
			if e.Batch != nil {
				taken <- must(j.Backlog(ctx, journal.QueueOf(consumer))).Taken
			}
		},
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { _ = x.Follow(ctx, func(record.Record) {}) })
	running.Go(func() { must(0, in.Consume(ctx, ctx, consumer, cfg.NATS.Prefix)) })

	must(0, nc.Publish("anchord.roots.app", lineOfSuccessors(length)))
	seen := map[uint64]bool{}
	for range length {
		select {
		case n := <-taken:
			seen[n] = true
		case <-ctx.Done():
			t.Fatal("the line was not stored")
		}
	}
	if len(seen) != length {
		t.Errorf("in %d windows, progress had only the values %v", length, seen)
	}
}

func TestRejectionsArePacedForEachSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := &Intake{Log: slog.New(slog.DiscardHandler)}
		waited := func(source string, n int) time.Duration {
			began := time.Now()
			must(0, in.paceRejections(t.Context(), source, n))
			return time.Since(began)
		}
		if got := waited("noisy", 10_000); got != 0 {
			t.Error("the first 10,000 waited", got)
		}
		for n := range 200 { // enough that idle sources are forgotten
			if got := waited(fmt.Sprint("quiet", n), 1); got != 0 {
				t.Error("another source waited", got)
			}
		}
		if got := waited("noisy", 1000); got != 10*time.Second {
			t.Error("1,000 more waited", got)
		}

		call, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := in.paceRejections(call, "noisy", 1000); err == nil || !strings.Contains(err.Error(), "too many bad requests") {
			t.Error("a call that cannot wait got", err)
		}
	})
}

func TestWarningsAreSummarised(t *testing.T) {
	var log bytes.Buffer
	in := &Intake{Log: slog.New(slog.NewTextHandler(&log, nil))}
	for range 1000 {
		in.warn("rejected", "noisy")
	}
	for n := range 1000 {
		in.warn("rejected", fmt.Sprint("source", n))
	}
	in.summariseWarnings()
	in.warn("rejected", "noisy", "period", "next")

	for _, want := range []string{"source=noisy count=990\n", "source=source0\n", "source=(others) count=959\n", "source=noisy period=next\n"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q", want)
		}
	}
	if lines := strings.Count(log.String(), "\n"); lines > 60 {
		t.Errorf("the log has %d lines", lines)
	}
}
