package api

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func callAbout(id string) request {
	return request{body: fmt.Appendf(nil, `{"anchor_id": %q}`, id)}
}

func TestOneBusyAnchorDelaysNoOther(t *testing.T) {
	q := newQueue(endpoint{turns: concurrency, timeout: callTimeout, anchorTurns: 1})
	work, stop := context.WithCancel(t.Context())
	defer q.drain()
	defer stop()

	// These never end, and are more than their line takes. Each spelling is the same anchor.
	const calls = maxLineBytes/callOverhead + 100
	busy := strings.Repeat("ab", 32)
	replies := make(chan error, calls)
	for i := range calls {
		q.add(work, "redeem", callAbout([]string{busy, strings.ToUpper(busy), "0x" + busy}[i%3]),
			func(ctx context.Context) ([]byte, error) { <-ctx.Done(); return nil, ctx.Err() },
			func(_ []byte, err error) { replies <- err })
	}
	if err := <-replies; !errors.Is(err, errAnchorBusy) {
		t.Errorf("a call past the line's end got %v", err)
	}

	fromTenant := callAbout(busy)
	fromTenant.source = "tenant"
	for _, req := range []request{callAbout(strings.Repeat("cd", 32)), fromTenant} {
		reply := make(chan error)
		q.add(work, "redeem", req, func(context.Context) ([]byte, error) { return nil, nil }, func(_ []byte, err error) { reply <- err })
		check(t, <-reply)
	}
}

func TestOneBusyTenantDelaysNoOther(t *testing.T) {
	q := newQueue(endpoint{name: "list", turns: concurrency, timeout: callTimeout})
	work, stop := context.WithCancel(t.Context())
	defer q.drain()
	defer stop()

	// These never end, and are more than their line takes.
	const calls = maxLineBytes/callOverhead + 1
	replies := make(chan error, calls)
	for range calls {
		q.add(work, "busy.list", request{source: "busy"},
			func(ctx context.Context) ([]byte, error) { <-ctx.Done(); return nil, ctx.Err() },
			func(_ []byte, err error) { replies <- err })
	}
	if err := <-replies; !errors.Is(err, errSourceBusy) {
		t.Errorf("a call past the line's end got %v", err)
	}
	reply := make(chan error)
	q.add(work, "quiet.list", request{source: "quiet"}, func(context.Context) ([]byte, error) { return nil, nil }, func(_ []byte, err error) { reply <- err })
	check(t, <-reply)
}
