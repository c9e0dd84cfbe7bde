package anchord_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// program builds the real binary once, and returns its path.
var program = sync.OnceValue(func() string {
	name := filepath.Join(programDir, "anchord")
	if out, err := exec.CommandContext(context.Background(), "go", "build", "-o", name, "../cmd/anchord").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	return name
})

// programDir lasts as long as the tests.
var programDir string

// A process is a program that the test can kill.
type process struct {
	*exec.Cmd
	log   logBuffer
	ended chan struct{}
}

func launch(env []string, name string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(context.Background(), name, args...), ended: make(chan struct{})}
	p.Env, p.Stderr = append([]string{"GORACE=halt_on_error=1"}, env...), &p.log
	must(0, p.Start())
	go func() { _ = p.Wait(); close(p.ended) }()
	return p
}

// spawn runs the real binary on the rig's configuration.
func (r *rig) spawn() *process {
	p := launch([]string{"XDG_STATE_HOME=" + r.dir, "ANCHORD_HTTP_LISTEN=127.0.0.1:0"}, program(), "run", "--config", r.options().ConfigFile)
	r.stop = sync.OnceFunc(func() {
		if r.nc != nil {
			r.nc.Close()
		}
		p.kill()
		if log := p.log.String(); r.Failed() {
			r.Log(log[max(0, len(log)-4000):])
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.ended
}

func (p *process) exited() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) awaitReady(t *testing.T) *process {
	t.Helper()
	return p.await(t, "msg=ready")
}

func (p *process) await(t *testing.T, logged string) *process {
	t.Helper()
	eventually(t, "it logs "+logged, func() bool { return p.exited() || strings.Contains(p.log.String(), logged) })
	if p.exited() {
		t.Fatal("it ended:", p.log.String())
	}
	return p
}

// connect gives the rig a client that reconnects for as long as it lasts.
func (r *rig) connect(url string) {
	r.nc = must(nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(20*time.Millisecond), nats.ReconnectJitter(0, 0), nats.Timeout(patience),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
	r.Client = must(client.New(r.nc, client.Options{}))
	r.watch()
}

var nextPort atomic.Int32

// freeAddress returns one for a server that must come back where it was. It is
// below the ephemeral range, so no connection takes it meanwhile.
func freeAddress(t *testing.T) string {
	t.Helper()
	for {
		address := fmt.Sprint("127.0.0.1:", 10000+(os.Getpid()*64+int(nextPort.Add(1)))%20000)
		if l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address); err == nil {
			must(0, l.Close())
			return address
		}
	}
}

// produce queues the roots from first up to last, and returns once JetStream
// has said that it stored them.
func (r *rig) produce(first, last int) {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		_, err := r.Enqueue(ctx, "app", []byte(requestsFor(first, last)))
		if cancel(); err == nil || r.Context().Err() != nil {
			return
		} else if time.Now().After(deadline) {
			r.Error("the request was never stored:", err)
			return
		}
	}
}

// A subscriber is a durable one, which outlasts its server.
type subscriber struct {
	seen        sync.Map
	completions atomic.Int64
}

func (r *rig) subscribe() *subscriber {
	s, done := new(subscriber), make(chan struct{})
	r.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for pause.For(r.Context(), 10*time.Millisecond) {
			_ = r.Follow(r.Context(), client.FollowOptions{Durable: "audit"}, func(rec client.Record) error {
				sum := digest.Sum(rec.Bytes)
				r.confirmed.Store(sum, rec.AnchorID)
				if _, again := s.seen.LoadOrStore(sum, nil); !again && rec.FirstComplete && rec.Source == "app" {
					s.completions.Add(1)
				}
				return nil
			})
		}
	}()
	return s
}

// awaitAll requires that many roots to complete once each, and the subscriber
// to have missed no record. It waits for as long as there is progress.
func (s *subscriber) awaitAll(r *rig, roots int) {
	r.Helper()
	defer func() { // says whether the daemon or the subscriber is behind
		if r.Failed() {
			records, _ := r.export()
			latest, unseen := map[anchor.ID]record.Record{}, []int{}
			for i, rec := range records {
				if _, ok := s.seen.Load(digest.Sum(rec.Bytes)); !ok {
					unseen = append(unseen, i+1)
				}
				latest[rec.AnchorID] = rec.Record
			}
			r.Logf("of %d records, the subscriber has not seen %v", len(records), unseen)
			for n := range roots {
				if rec := latest[idOf(n)]; rec.State != record.Complete {
					r.Logf("root %d is %q", n, describe(rec))
				}
			}
		}
	}()
	for at := s.completions.Load(); at < int64(roots); at = s.completions.Load() {
		eventually(r.T, fmt.Sprintf("more than %d of %d roots are complete", at, roots), func() bool { return s.completions.Load() > at })
	}
	records, _ := r.export()
	completions := map[anchor.ID]int{}
	for _, rec := range append(records, derivedCompletions(records)...) {
		if rec.IsPiece() {
			continue
		}
		eventually(r.T, "the subscriber has every record", func() bool { _, ok := s.seen.Load(digest.Sum(rec.Bytes)); return ok })
		if rec.FirstComplete {
			completions[rec.AnchorID]++
		}
	}
	for n := range roots {
		if completions[idOf(n)] != 1 {
			r.Errorf("root %d completed %d times", n, completions[idOf(n)])
		}
	}
	eventually(r.T, "every request is settled", func() bool { return r.stream("ANCHORD_ROOTS").CachedInfo().State.Msgs == 0 })
}
