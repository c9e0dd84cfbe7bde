package anchord_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/ots/otstest"
)

var (
	killRoots = flag.Int("roots", 200, "roots to anchor in TestRandomKills")
	kills     = flag.Int("kills", 8, "times to kill the daemon in TestRandomKills")
	seed      = flag.Uint64("seed", 1, "seed of TestRandomKills and TestPayments, and the first of TestRandomDamage")
)

// dice are seeded, and shared between connections.
type dice struct {
	mu sync.Mutex
	*rand.Rand
}

func newDice(stream uint64) *dice { return &dice{Rand: rand.New(rand.NewPCG(*seed, stream))} }

func (d *dice) roll(sides int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.IntN(sides)
}

// erratic returns a relay that mishandles about one event in eight.
func erratic(t *testing.T, d *dice) *relaytest.Relay {
	t.Helper()
	var self atomic.Pointer[relaytest.Relay]
	self.Store(onEvent(t, func(c *conn, ev *nostr.Event) {
		switch n := d.roll(400); {
		case n == 0:
			self.Load().Store(ev)
			c.Drop()
		case n == 1:
			c.Send("OK", rootOf(n).String(), true, "")
			c.Drop()
		case n < 20:
			c.Send("OK", ev.ID, true, "") // and stores nothing
		case n < 40:
			c.SendRaw(`["EVENT","abc`)
			c.Send("OK", ev.ID, false, "error: later")
		case n < 50:
			self.Load().Store(ev)
			c.Send("OK", ev.ID, false, "duplicate: have it")
		default:
			c.Accept(ev)
		}
	}))
	return self.Load()
}

// The real binary, with its embedded NATS server and fsync, is killed at random
// moments while roots arrive. One kill in four comes while it is starting.
func TestRandomKills(t *testing.T) { killAtRandom(t, "") }

func TestRandomKillsWhileBatching(t *testing.T) { killAtRandom(t, batching) }

func TestRandomKillsWithCompactBatches(t *testing.T) { killAtRandom(t, compact) }

func TestRandomKillsAcrossModes(t *testing.T) { killAtRandom(t, modes...) }

// killAtRandom gives each start the next of the settings.
func killAtRandom(t *testing.T, settings ...string) {
	plainRunOnly(t)
	t.Parallel()
	address, d := freeAddress(t), newDice(0)
	forgetful, dead := erratic(t, newDice(1)), honest(t)
	dead.SetOnline(false)
	config := fmt.Sprintf("quorum = 2\nnats.listen = %q\ncheckpoint.interval = '1s'\nreread.interval = '5s'\nreread.rate = '5/s'\n", address) +
		relays(forgetful, erratic(t, newDice(2)), erratic(t, newDice(3)), dead)
	chain := &otstest.Chain{}
	config = calendars(slowCalendar(t, chain, newDice(5))) + config
	r := newRig(t, settings[0]+config)
	p := r.spawn().awaitReady(t)
	r.connect(address)
	durable := r.subscribe()

	var producers sync.WaitGroup
	for round := range *kills {
		first, last := round**killRoots / *kills, (round+1)**killRoots / *kills
		producers.Go(func() {
			for n := first; n < last; n += 5 {
				r.produce(n, min(n+5, last))
			}
			r.produce(first/2, first/2+1) // a repeat
		})
		if round%4 != 3 {
			p.awaitReady(t)
			time.Sleep(time.Duration(d.roll(800)) * time.Millisecond)
		} else {
			time.Sleep(time.Duration(d.roll(150)) * time.Millisecond)
		}
		if p.exited() {
			t.Fatal("the daemon ended by itself:", p.log.String())
		}
		p.kill()
		if round%50 == 4 {
			forgetful.Forget()
		}
		r.configure(settings[(round+1)%len(settings)] + config)
		p = r.spawn()
	}
	p.awaitReady(t)
	producers.Wait()
	durable.awaitAll(r, *killRoots)
	r.awaitTrueProofs(chain)
	records, _ := r.export()
	t.Logf("seed %d: %d roots, %d kills, %d records, %d checkpoints", *seed, *killRoots, *kills, len(records), len(r.checkpoints()))
}
