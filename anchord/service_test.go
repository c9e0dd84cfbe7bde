package anchord_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A ledger holds the calls that a service's handler got, by scope.
type ledger struct {
	mu    sync.Mutex
	calls map[string][]client.Execution
}

// note returns how many calls the scope has had, with this one.
func (l *ledger) note(e client.Execution) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.calls == nil {
		l.calls = map[string][]client.Execution{}
	}
	scope := e.Record.Claim.Scope
	l.calls[scope] = append(l.calls[scope], e)
	return len(l.calls[scope])
}

func (l *ledger) of(scope string) []client.Execution {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.calls[scope])
}

func (l *ledger) pay(_ context.Context, e client.Execution) error {
	l.note(e)
	return nil
}

// expect requires a scope's calls to be on one anchor, with all but the first resumed.
func (l *ledger) expect(t *testing.T, scope string, on anchor.ID, calls int) {
	t.Helper()
	got := l.of(scope)
	if len(got) != calls {
		t.Errorf("%s had %d calls, want %d", scope, len(got), calls)
	}
	for i, e := range got {
		if e.Record.AnchorID != on || e.ID != got[0].ID || e.Resumed != (i > 0) {
			t.Errorf("call %d for %s was %s on %s, resumed %v", i+1, scope, e.ID, e.Record.AnchorID, e.Resumed)
		}
	}
}

// serve runs a replica until stop is called, or the test ends.
func (r *rig) serve(c *client.Client, s client.Service, handle func(context.Context, client.Execution) error) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	ready, ended := make(chan struct{}), make(chan error, 1)
	s.Ready = func() { close(ready) }
	s.Logger = slog.New(slog.NewTextHandler(&r.log, nil))
	go func() { defer cancel(); ended <- c.Serve(ctx, s, handle) }()
	select {
	case <-ready:
	case err := <-ended:
		r.Fatal("the service did not start:", err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			r.Error("the service failed:", err)
		}
	})
	r.Cleanup(stop)
	return stop
}

// awaitPayouts returns once the service "payouts" has acknowledged every record.
func (r *rig) awaitPayouts() {
	r.Helper()
	eventually(r.T, "the service has nothing left to do", func() bool {
		info := must(r.stream(r.journal).Consumer(r.Context(), "payouts")).CachedInfo()
		return info.NumPending == 0 && info.NumAckPending == 0
	})
}

func TestAServiceActsOnceWhateverHappenedWhileItWasAway(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		r := start(t, mode+relays(honest(t)))
		retired := r.complete(claimFor("migrated", 1))
		successor := r.complete(claimFor("migrated", 2, superseding(retired)))
		must(r.Retire(t.Context(), retired))
		first := r.complete(claimFor("twice", 3))
		r.complete(withCount(claimFor("twice", 3)))
		rivals := r.submit("[" + claimFor("rivals", 4) + "," + claimFor("rivals", 5) + "," + claimFor("beside", 6) + "]")
		r.complete(claimFor("unwanted", 7))
		r.complete(fmt.Sprintf(`{"root": "%s", "passport": {"construction": "rfc6962"}}`, rootOf(8)))

		var l ledger
		service := client.Service{Name: "payouts", Wants: func(rec client.Record) bool { return rec.Claim.Scope != "unwanted" }}
		r.serve(r.Client, service, l.pay)
		r.awaitLog("rival: the anchor has the rival")
		eventually(t, "the scope beside the rivals is paid", func() bool { return len(l.of("beside")) > 0 })
		l.expect(t, "rivals", anchor.ID{}, 0)
		r.complete(claimFor("rivals", 4, superseding(rivals[1].AnchorID)))
		r.awaitPayouts()

		l.expect(t, "migrated", successor, 1)
		l.expect(t, "twice", first, 1)
		l.expect(t, "rivals", rivals[0].AnchorID, 1)
		l.expect(t, "beside", rivals[2].AnchorID, 1)
		l.expect(t, "unwanted", anchor.ID{}, 0)
		r.awaitLog("passed over, since it has no scope")
		r.expectUnfinished(client.Filter{})
		// Users' banks hold this id, so it is frozen.
		if got, want := l.of("twice")[0].ID, "payouts/"+digest.Sum([]byte("app\ntwice")).String(); got != want {
			t.Errorf("the execution id is %s, want %s", got, want)
		}
	})
}

func TestAHandlerCanSkipFailOrAskForLaterWhileOthersGoOn(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		r := start(t, mode+relays(honest(t)))
		var l ledger
		scopes := []string{"tomorrow", "skip", "soon", "fails", "plain"}
		var requests []string
		for n, scope := range scopes {
			requests = append(requests, claimFor(scope, n))
		}
		r.serve(r.Client, client.Service{Name: "payouts", Handlers: 1},
			func(_ context.Context, e client.Execution) error {
				calls := l.note(e)
				switch scope := e.Record.Claim.Scope; {
				case scope == "tomorrow":
					return client.Later(24 * time.Hour)
				case scope == "skip":
					return fmt.Errorf("no account: %w", client.ErrSkip)
				case scope == "soon" && calls < 3:
					return client.Later(0)
				case scope == "fails" && calls < 2:
					return errors.New("the bank is closed")
				}
				return nil
			})
		records := r.submit("[" + strings.Join(requests, ",") + "]")
		eventually(t, "only one is left", func() bool {
			called := !slices.ContainsFunc(scopes, func(scope string) bool { return len(l.of(scope)) == 0 })
			return called && len(r.unfinished(client.Filter{})) == 1
		})

		for n, calls := range []int{1, 1, 3, 2, 1} {
			l.expect(t, scopes[n], records[n].AnchorID, calls)
		}
		r.expectUnfinished(client.Filter{}, "tomorrow: "+l.of("tomorrow")[0].ID)
		r.awaitLog("the bank is closed")
		if skipped := must(r.Status(t.Context(), records[1].AnchorID)); !skipped.Done.Skipped {
			t.Errorf("got %s", skipped.Bytes)
		}
	})
}

func TestAServiceResumesOnTheAnchorThatItRedeemed(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		r := start(t, mode+relays(honest(t)))
		var l ledger
		service := client.Service{Name: "payouts"}
		stop := r.serve(r.Client, service, func(ctx context.Context, e client.Execution) error {
			l.note(e)
			<-ctx.Done()
			return ctx.Err()
		})
		old := r.complete(claimFor("run/1", 1))
		eventually(t, "the handler is called", func() bool { return len(l.of("run/1")) > 0 })
		r.complete(claimFor("run/1", 2, superseding(old)))
		must(r.Retire(t.Context(), old))
		stop()
		r.expectUnfinished(client.Filter{}, "run/1: "+l.of("run/1")[0].ID)

		r.serve(r.Client, service, l.pay)
		r.awaitPayouts()
		l.expect(t, "run/1", old, 2)
		r.expectUnfinished(client.Filter{})
	})
}

func TestAServiceLeavesACancelledAnchorAndActsOnItsDuplicate(t *testing.T) {
	t.Parallel()
	var accepting atomic.Bool
	accepting.Store(true)
	target := onEvent(t, until(&accepting, func(c *conn, ev *nostr.Event) { c.Send("OK", ev.ID, false, "error: later") }))
	r := start(t, relays(target))
	earlier := r.complete(claimFor("run/1", 1))
	accepting.Store(false)
	target.Forget()
	r.refuses(record.CodeWrongState)(r.useOnce(earlier)) // this read finds the loss
	later := r.submit(withCount(claimFor("run/1", 1)))[0].AnchorID

	var l ledger
	r.serve(r.Client, client.Service{Name: "payouts"}, l.pay)
	r.awaitLog("wrong_state: ")
	must(r.Cancel(t.Context(), earlier, ""))
	accepting.Store(true)
	r.await(later, "complete served")
	r.awaitPayouts()
	l.expect(t, "run/1", later, 1)
}

func TestAServiceSaysWhyADuplicateWaits(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	earlier := r.complete(claimFor("run/1", 1))
	r.complete(withCount(claimFor("run/1", 1)))
	var l ledger
	r.serve(r.Client, client.Service{Name: "payouts", Wants: func(rec client.Record) bool { return rec.AnchorID != earlier }}, l.pay)
	r.awaitLog("duplicate: the earlier anchor " + earlier.String())
	l.expect(t, "run/1", anchor.ID{}, 0)
}

func TestNoSubscriberTakesAServicesRecords(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	var l ledger
	service := client.Service{Name: "payouts"}
	r.serve(r.Client, service, l.pay)()
	id := r.complete(claimFor("run/1", 1))

	taken := func(client.Record) error { return errors.New("a record was taken") }
	if err := r.Follow(t.Context(), client.FollowOptions{Durable: "payouts"}, taken); !strings.Contains(fmt.Sprint(err), "belongs to a service") {
		t.Errorf("got %v", err)
	}
	r.serve(r.Client, service, l.pay)
	r.awaitPayouts()
	l.expect(t, "run/1", id, 1)
}

func TestHandlersAndReplicasShareTheWork(t *testing.T) {
	t.Parallel()
	const replicas, handlers, anchors = 2, 3, 20
	r := start(t, batching+relays(honest(t)))
	var (
		l       ledger
		entered atomic.Int32
	)
	// No handler returns until each replica has filled all of its own.
	allBusy := make(chan struct{})
	for range replicas {
		var busy atomic.Int32
		r.serve(r.Client, client.Service{Name: "payouts", Handlers: handlers}, func(ctx context.Context, e client.Execution) error {
			defer busy.Add(-1)
			if busy.Add(1) > handlers {
				t.Error("a replica has more calls under way than it has handlers")
			}
			if entered.Add(1) == replicas*handlers {
				close(allBusy)
			}
			select {
			case <-allBusy:
			case <-ctx.Done():
			}
			return l.pay(ctx, e)
		})
	}
	r.submitMany(0, anchors)
	eventually(t, "all are paid", func() bool { return entered.Load() >= anchors })
	r.awaitPayouts()
	for n := range anchors {
		l.expect(t, fmt.Sprintf("run/%d é", n), idOf(n), 1)
	}
}

func TestAServiceThatCouldNotWorkIsRefusedAtItsStart(t *testing.T) {
	t.Parallel()
	r := start(t, compact+"batch.except = ['ledger']\n"+relays(honest(t)))
	ctx, made := context.WithCancel(t.Context())
	must(0, r.Follow(ctx, client.FollowOptions{Durable: "mailer", Ready: made}, nil))
	confined := must(client.New(r.nc, client.Options{Source: "app"}))
	r.serve(r.Client, client.Service{Name: "books", Source: "ledger"}, nil)
	for _, c := range []struct {
		client  *client.Client
		service client.Service
		want    string
	}{
		{r.Client, client.Service{Name: "payouts", Source: "app"}, "batch.except"},
		{confined, client.Service{Name: "payouts"}, "batch.except"},
		{confined, client.Service{Name: "payouts", Source: "ledger"}, "confined"},
		{r.Client, client.Service{Name: "books"}, "already follows"},
		{r.Client, client.Service{Name: "mailer"}, "is no service"},
		{r.Client, client.Service{}, "needs a name"},
		{r.Client, client.Service{Name: "pay outs"}, "letters, digits"},
		{r.Client, client.Service{Name: "payouts", Handlers: -1}, "handlers"},
	} {
		if err := c.client.Serve(t.Context(), c.service, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.service, err, c.want)
		}
	}
}

func TestATenantsServiceNeedsOnlyItsOwnAccount(t *testing.T) {
	r, parties := withAccounts(t, relays(honest(t)), false)
	must(0, r.stream(r.journal).DeleteConsumer(t.Context(), "payouts"))
	r.serve(r.Client, client.Service{Name: "payouts", Source: "payouts"}, nil)() // the operator makes its consumer

	var l ledger
	tenant := parties["payouts"]
	r.serve(tenant.Client, client.Service{Name: "payouts"}, l.pay)
	must(r.SubmitJSON(t.Context(), "billing", []byte(claimFor("run/1", 1))))
	own := must(tenant.SubmitJSON(t.Context(), "payouts", []byte(claimFor("run/1", 2))))[0].AnchorID
	r.await(own, "complete served")
	r.awaitPayouts()
	l.expect(t, "run/1", own, 1)
	r.expectUnfinished(client.Filter{})
}

func TestSubscribersOutlastARestartAndEndAtARestore(t *testing.T) {
	t.Parallel()
	plainRunOnly(t)
	address := freeAddress(t)
	r := newRig(t, relays(honest(t)))
	r.listen = map[string]string{"ANCHORD_NATS_LISTEN": address}
	r.start()
	remote := &rig{T: t}
	remote.connect(address)
	defer remote.nc.Close()

	var (
		l     ledger
		heard atomic.Int32
	)
	service := client.Service{Name: "payouts", Logger: slog.New(slog.DiscardHandler)}
	ended := make(chan error, 2)
	go func() { ended <- remote.Serve(t.Context(), service, l.pay) }()
	go func() {
		ended <- remote.Follow(t.Context(), client.FollowOptions{Durable: "mailer", States: []record.State{record.Pending}},
			func(client.Record) error { heard.Add(1); return nil })
	}()
	paid := func(n int) anchor.ID {
		id := r.complete(claimFor(fmt.Sprint("run/", n), n))
		eventually(t, "both have heard of it", func() bool { return len(l.of(fmt.Sprint("run/", n))) > 0 && int(heard.Load()) >= n })
		r.awaitPayouts()
		return id
	}
	before := paid(1)
	_, backup := r.export()
	r.stop()
	r.start()
	paid(2)

	r.stop()
	r.forgetWitnesses()
	must(0, os.RemoveAll(r.dataFile("jetstream")))
	_, _, err := anchord.Restore(t.Context(), r.options(), tempFile(t, backup))
	must(0, err)
	r.start()
	for range cap(ended) {
		if err := <-ended; err == nil || !strings.Contains(err.Error(), "as when the journal is restored") {
			t.Errorf("got %v", err)
		}
	}

	// The next run reads the whole journal again, and finds what it had done.
	r.serve(r.Client, service, l.pay)
	r.awaitPayouts()
	l.expect(t, "run/1", before, 1)
}
