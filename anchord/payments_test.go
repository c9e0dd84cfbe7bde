package anchord_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

var paymentRounds = flag.Int("payment-rounds", 4, "rounds of TestPayments, each with every story and one kill")

// payScript is the service's handler. It gives the bank a file with the idempotency key
// and the record. The pauses are where a kill falls before or after the payment.
const payScript = `f=$(mktemp "$BANK/call.XXXXXXXX") && { echo "$ANCHOR_EXECUTION_ID $ANCHOR_RESUMED"; cat; } >"$f" &&
sleep 0.05 && mv "$f" "$f.sent" && sleep 0.1`

// A bank pays once for each idempotency key.
type bank struct {
	// keys and roots hold what it was sent for each scope.
	keys           map[string]map[string]bool
	roots          map[string]map[digest.Digest]bool
	calls, resumed int
}

func readBank(dir string) bank {
	b := bank{keys: map[string]map[string]bool{}, roots: map[string]map[digest.Digest]bool{}}
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*.sent"))) {
		head, line, _ := strings.Cut(string(must(os.ReadFile(file))), "\n")
		rec := must(record.Parse([]byte(line)))
		key, resumed, _ := strings.Cut(head, " ")
		scope := rec.Claim.Scope
		if b.keys[scope] == nil {
			b.keys[scope] = map[string]bool{}
			b.roots[scope] = map[digest.Digest]bool{}
		}
		b.keys[scope][key] = true
		b.roots[scope][rec.Claim.Root] = true
		b.calls++
		if resumed == "1" {
			b.resumed++
		}
	}
	return b
}

// A storyteller is the producer of one scope. It repeats each call until that succeeds.
type storyteller struct {
	*rig
	dice  *dice
	scope string
}

// Roots from stuckRoots up are never taken by the relay, so their anchors can be cancelled.
const stuckRoots = 1000

func (p storyteller) insist(call func(context.Context) error) {
	pause.For(p.Context(), time.Duration(p.dice.roll(200))*time.Millisecond)
	for deadline := time.Now().Add(patience); pause.For(p.Context(), 20*time.Millisecond); {
		ctx, cancel := context.WithTimeout(p.Context(), 2*time.Second)
		err := call(ctx)
		cancel()
		if err == nil {
			return
		} else if time.Now().After(deadline) {
			p.Errorf("%s: %v", p.scope, err)
			return
		}
	}
}

// send returns the ids of requests that go in one message.
func (p storyteller) send(source anchor.Source, requests ...string) (ids []anchor.ID) {
	ids = make([]anchor.ID, len(requests))
	p.insist(func(ctx context.Context) error {
		records, err := p.SubmitJSON(ctx, source, []byte("["+strings.Join(requests, ",")+"]"))
		for i, rec := range records {
			ids[i] = rec.AnchorID
			if rec.State == record.Rejected {
				p.Errorf("%s: %v", p.scope, rec.Error)
			}
		}
		return err
	})
	return ids
}

func (p storyteller) root(n int, more ...string) string { return claimFor(p.scope, n, more...) }

func (p storyteller) retire(id anchor.ID) {
	p.insist(func(ctx context.Context) error { _, err := p.Retire(ctx, id); return err })
}

func (p storyteller) cancel(id anchor.ID) {
	p.insist(func(ctx context.Context) error { _, err := p.Cancel(ctx, id, ""); return err })
}

// A story is what happens to one scope, and how often that scope must be paid.
type story struct {
	name        string
	least, most int
	tell        func(storyteller)
}

// A member of a batch cannot be cancelled, so those stories use the source "solo".
var stories = []story{
	{"plain", 1, 1, func(p storyteller) { p.send("app", p.root(1)) }},
	{"repeated", 1, 1, func(p storyteller) {
		p.send("app", p.root(1))
		p.send("app", p.root(1))
	}},
	{"root-twice", 1, 1, func(p storyteller) { p.send("app", p.root(1), withCount(p.root(1))) }},
	{"root-twice-superseded", 1, 1, func(p storyteller) {
		ids := p.send("app", p.root(1), withCount(p.root(1)))
		p.send("app", p.root(1, superseding(ids[0])))
	}},
	{"retired", 1, 1, func(p storyteller) {
		old := p.send("app", p.root(1))[0]
		p.send("app", p.root(2, superseding(old)))
		p.retire(old)
	}},
	{"line", 1, 1, func(p storyteller) {
		id := p.send("app", p.root(1))[0]
		for n := 2; n <= 3; n++ {
			id = p.send("app", p.root(n, superseding(id)))[0]
		}
	}},
	{"rivals-together", 0, 1, func(p storyteller) { p.send("app", p.root(1), p.root(2)) }},
	{"rivals-in-turn", 0, 1, func(p storyteller) {
		p.send("app", p.root(1))
		p.send("app", p.root(2))
	}},
	{"rival-superseded", 1, 1, func(p storyteller) {
		ids := p.send("app", p.root(1), p.root(2))
		p.send("app", p.root(1, superseding(ids[1])))
	}},
	{"rival-cancelled", 1, 1, func(p storyteller) { p.cancel(p.send("solo", p.root(stuckRoots), p.root(1))[0]) }},
	{"cancelled", 0, 0, func(p storyteller) { p.cancel(p.send("solo", p.root(stuckRoots))[0]) }},
	{"successor-cancelled", 1, 1, func(p storyteller) {
		old := p.send("solo", p.root(1))[0]
		p.cancel(p.send("solo", p.root(stuckRoots, superseding(old)))[0])
		p.send("solo", p.root(2, superseding(old)))
	}},
}

// earlyRivals are both stored before any service runs, so neither may be paid.
var earlyRivals = story{"early-rivals", 0, 0, func(p storyteller) { p.send("app", p.root(1), p.root(2)) }}

// Two real daemons and two replicas of a paying service are killed in turn, while
// producers tell every story about scopes of their own.
func TestPayments(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	// They mostly wait for timeouts, so they share one place among the parallel tests.
	var modes sync.WaitGroup
	for name, mode := range map[string]string{"each": batching, "compact": compact} {
		modes.Go(func() { t.Run(name, func(t *testing.T) { payThroughKills(t, mode) }) })
	}
	modes.Wait()
}

func payThroughKills(t *testing.T, mode string) {
	server, bankDir, d := external(t, nil), t.TempDir(), newDice(0)
	choosy := onEvent(t, func(c *conn, ev *nostr.Event) {
		if strings.Contains(ev.Content, rootOf(stuckRoots).String()) {
			c.Send("OK", ev.ID, false, "error: later")
		} else {
			c.Accept(ev)
		}
	})
	config := mode + "batch.except = ['solo']\n" + sharedKey(t) + using(server) + relays(choosy)
	other, r := newRig(t, config), newRig(t, config)
	startService := func() *process {
		p := launch([]string{"BANK=" + bankDir, "PATH=" + os.Getenv("PATH")}, program(), "follow", "--nats", server.ClientURL(),
			"--durable", "payouts", "--once", "scope", "--handlers", "4", "--exec", payScript)
		t.Cleanup(p.kill)
		return p
	}
	starts := []func() *process{other.spawn, startService, r.spawn, startService}
	running := make([]*process, len(starts))
	running[0] = other.spawn().awaitReady(t)
	running[2] = r.spawn().awaitReady(t)
	r.connect(server.ClientURL())

	told := map[string]story{earlyRivals.name: earlyRivals}
	earlyRivals.tell(storyteller{r, d, earlyRivals.name})
	running[1] = startService().await(t, "Following")
	running[3] = startService().await(t, "Following")

	var producers sync.WaitGroup
	defer producers.Wait()
	for round := range *paymentRounds {
		paidBefore := readBank(bankDir).calls
		for _, s := range stories {
			scope := fmt.Sprint(s.name, "/", round)
			told[scope] = s
			p := storyteller{r, newDice(uint64(len(told))), scope}
			producers.Go(func() { s.tell(p) })
		}
		eventually(t, "the service is at work", func() bool { return readBank(bankDir).calls > paidBefore })
		time.Sleep(time.Duration(d.roll(150)) * time.Millisecond)
		victim := round % len(running)
		if running[victim].exited() {
			t.Fatal("it ended by itself:", running[victim].log.String())
		}
		running[victim].kill()
		running[victim] = starts[victim]()
	}
	producers.Wait()

	unpaid := func() (scopes []string) {
		b := readBank(bankDir)
		for scope, s := range told {
			if len(b.keys[scope]) < s.least {
				scopes = append(scopes, scope)
			}
		}
		return scopes
	}
	defer func() {
		if t.Failed() {
			t.Logf("unpaid: %v\n%s%s", unpaid(), running[1].log.String(), running[3].log.String())
		}
	}()
	eventually(t, "every honest scope is paid, and no execution is unfinished", func() bool {
		return len(unpaid()) == 0 && r.allAreDone()
	})

	b := readBank(bankDir)
	for scope, s := range told {
		if payments := len(b.keys[scope]); payments > s.most || len(b.roots[scope]) > 1 {
			t.Errorf("%s was paid %d times, for %d roots", scope, payments, len(b.roots[scope]))
		}
	}
	t.Logf("seed %d: %d scopes, %d kills, %d paid in %d calls, of which %d were resumed", *seed, len(told), *paymentRounds, len(b.keys), b.calls, b.resumed)
}

// allAreDone is false too if no daemon answers.
func (r *rig) allAreDone() bool {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	for rec, err := range r.List(ctx, client.Filter{Unfinished: true}) {
		if err != nil || rec.Revision > 0 {
			return false
		}
	}
	return true
}
