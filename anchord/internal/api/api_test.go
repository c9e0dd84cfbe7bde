package api

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A burst is many calls to an endpoint that answers none until it is released.
type burst struct {
	replies       *nats.Subscription
	release, stop func()
}

func sendBurst(work context.Context, t *testing.T, calls, size int) burst {
	t.Helper()
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, MaxPending: 1 << 30})
	check(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	connect := func() *nats.Conn {
		nc, err := nats.Connect(s.ClientURL(), nats.Timeout(time.Minute))
		check(t, err)
		t.Cleanup(nc.Close)
		return nc
	}

	released := make(chan struct{})
	b := burst{release: func() { close(released) }}
	a := &API{Conn: connect(), Prefix: "anchord", Log: slog.New(slog.DiscardHandler)}
	stop, err := a.start(work, endpoint{"slow", "slow", concurrency, callTimeout, func(ctx context.Context, _ request) ([]byte, error) {
		select {
		case <-released:
			return []byte("done"), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}, 0})
	check(t, err)
	b.stop = func() { stop(); check(t, a.Conn.FlushTimeout(time.Minute)); a.Conn.Close() }

	caller := connect()
	b.replies, err = caller.SubscribeSync("replies")
	check(t, err)
	for range calls {
		check(t, caller.PublishRequest("slow", "replies", make([]byte, size)))
	}
	check(t, caller.FlushTimeout(time.Minute))
	return b
}

// expect reads n replies, each with this error code, or "" for none.
func (b burst) expect(t *testing.T, n int, code string) {
	t.Helper()
	for i := range n {
		msg, err := b.replies.NextMsg(time.Minute)
		if err != nil || msg.Header.Get(micro.ErrorCodeHeader) != code {
			t.Fatalf("reply %d of %d: %v, %v; want the code %q", i+1, n, msg, err, code)
		}
	}
}

func TestCallsPastTheQueueAreToldToTryAgain(t *testing.T) {
	const size, extra = 1<<20 - callOverhead, 10
	const held = queueBytes >> 20
	b := sendBurst(t.Context(), t, held+extra, size)
	b.expect(t, extra, "503")
	b.release()
	b.expect(t, held, "")
	b.stop()
}

func TestAStopAnswersTheCallsThatHaveArrived(t *testing.T) {
	b := sendBurst(t.Context(), t, 500, 10)
	b.release()
	b.stop()
	b.expect(t, 500, "")
}

func TestAbandonedCallsAreToldToTryAgain(t *testing.T) {
	work, abandon := context.WithCancel(t.Context())
	b := sendBurst(work, t, 500, 10)
	abandon()
	b.stop()
	b.expect(t, 500, "503")
}

func TestASourceThatFillsTheQueueShutsOutNoOther(t *testing.T) {
	q := newQueue(endpoint{turns: concurrency})
	for q.admit("submit.noisy", callOverhead) != nil {
		continue
	}
	release := q.admit("submit.quiet", modestBytes)
	if release == nil {
		t.Fatal("another source was shut out")
	}
	if q.admit("submit.quiet", callOverhead) != nil {
		t.Error("one source may fill the reserve too")
	}
	release()
	if q.admit("submit.quiet", callOverhead) == nil {
		t.Error("its place in the reserve was not given back")
	}
}
