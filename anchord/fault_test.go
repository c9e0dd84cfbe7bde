package anchord_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

// durableSteps names each write that the daemon makes, and a story that has it.
var durableSteps = []struct {
	name, match string
	story       func(*stage)
}{
	{"first record from the queue", `"state":"pending"`, (*stage).queue},
	{"acknowledgement of the request", `^\$JS\.ACK\..* \+ACK`, (*stage).queue},
	{"first record from a call", `"state":"pending"`, (*stage).call},
	{"dead letter", `^anchord\.dead\.`, (*stage).rejection},
	{"rejection", `"state":"rejected"`, (*stage).rejection},
	{"partial", `"state":"partial"`, (*stage).call},
	{"complete", `"first_complete":true`, (*stage).call},
	{"refusal", `"status":"refused"`, (*stage).retry},
	{"retry", `request:retry`, (*stage).retry},
	{"loss", `"status":"lost"`, (*stage).loss},
	{"note of a successor", `"successor":`, (*stage).succession},
	{"successor", `"supersedes":`, (*stage).succession},
	{"displacement", `"displaced"`, (*stage).displacement},
	{"retirement", `"state":"retired"`, (*stage).succession},
	{"cancellation accepted", `"state":"cancelling"`, (*stage).cancellation},
	{"EBT-5 cancellation drained", `"drain":`, (*stage).cancellation},
	{"EBT-5 cancellation ended", `"state":"cancelled"`, (*stage).cancellation},
	{"token issued", `"token_hash":`, (*stage).useOnce},
	{"token redeemed", `"redeemed":true`, (*stage).useOnce},
	{"time-stamp", `"ref":"timestamp:`, (*stage).timestamp},
	{"time-stamp served", `"timestamp_status":`, (*stage).timestamp},
	{"batch stored", `^anchord\.journal\._batch\.`, (*stage).batch},
	{"batch member stored", `"batch":\{`, (*stage).batch},
	{"batch members committed together", `Nats-Batch-Commit`, (*stage).batch},
	{"batch member complete", `"first_complete":true.*"batch":\{`, (*stage).batch},
	{"group of first records", `Nats-Batch-Commit`, (*stage).batch},
	{"compact piece stored", `^anchord\.journal\._list\.`, (*stage).batch},
	{"compact batch stored", `^anchord\.journal\._batch\.`, (*stage).batch},
	{"compact batch counted", `"counted":true`, (*stage).batch},
	{"compact member's first token", `"token_hash":`, (*stage).useOnce},
	{"checkpoint", `^anchord\.journal\._journal\.`, (*stage).checkpoint},
}

// Each write is failed both ways. Then the daemon either carries on, or gets no
// other write through before it is started again.
func TestAFailureAtEachDurableStep(t *testing.T) {
	t.Parallel()
	// The cases mostly wait for a retry, so more run at once than t.Parallel allows.
	var cases errgroup.Group
	cases.SetLimit(10)
	defer func() { _ = cases.Wait() }()
	for _, step := range durableSteps {
		for _, how := range []fault{lost, applied} {
			for _, fatal := range []bool{false, true} {
				if underRace && (how == lost || fatal) {
					continue
				}
				cases.Go(func() error {
					t.Run(fmt.Sprintf("%s/%s/crash=%t", step.name, how, fatal), func(t *testing.T) {
						s := newStage(t, &saboteur{match: regexp.MustCompile("(?s)" + step.match), fault: how, fatal: fatal}, step.name)
						step.story(s)
						s.until("the write was failed, and the queue is empty", func() bool {
							return s.saboteur.struck.Load() && !s.saboteur.cut.Load() && s.stream("ANCHORD_ROOTS").CachedInfo().State.Msgs == 0
						})
					})
					return nil
				})
			}
		}
	}
}

// Without its index, a daemon would never find what another one left unsent.
func TestAConsumerThatFallsSilentIsReplaced(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	// The library's own replacements of a consumer keep the name up to the "_".
	s := newStage(t, &saboteur{match: regexp.MustCompile(`MSG\.NEXT\.ANCHORD_JOURNAL\.[^_]+_`), silencing: true}, "")
	s.reaches(s.send(requestFor(1)), "complete served,served")
	if s.saboteur.silenced.Load() == nil {
		t.Error("no consumer was silenced")
	}
}

// A stage is a daemon behind a saboteur, with two relays. Its client is not.
type stage struct {
	*rig
	saboteur *saboteur
	relays   [2]*relaytest.Relay
	refusing atomic.Bool
}

func newStage(t *testing.T, sab *saboteur, step string) *stage {
	t.Helper()
	s := &stage{saboteur: sab}
	for i := range s.relays {
		s.relays[i] = onEvent(t, func(c *conn, ev *nostr.Event) {
			if s.refusing.Load() {
				c.Send("OK", ev.ID, false, "blocked: no")
			} else {
				c.Accept(ev)
			}
		})
	}
	direct := external(t, nil).Addr().String()
	sab.listen(t, direct)
	config := fmt.Sprintf("nats.url = %q\nreread.interval = '1s'\nreread.rate = '100/s'\n", sab.url)
	switch first, _, _ := strings.Cut(step, " "); first {
	case "checkpoint":
		config += "checkpoint.interval = '500ms'\n"
	case "batch":
		config += batching
	case "compact":
		config += compact
	case "time-stamp":
		config += tsa(stamptest.New(t).URL)
	}
	s.rig = newRig(t, config+relays(s.relays[0], s.relays[1]))
	s.dialURL = direct
	s.start()
	return s
}

// until waits as a caller would, and restarts a daemon that has crashed.
func (s *stage) until(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("gave up waiting until", what)
		}
		if s.saboteur.cut.Load() {
			s.stop()
			s.saboteur.cut.Store(false)
			s.start()
		}
	}
}

func (s *stage) reaches(id anchor.ID, want string) (latest client.Record) {
	s.Helper()
	s.until("the record is "+want, func() bool {
		latest, _ = s.Status(s.Context(), id)
		return describe(latest.Record) == want
	})
	return latest
}

// insist repeats a call for as long as it is answered with "try again".
func (s *stage) insist(call func() error) (err error) {
	s.Helper()
	s.until("the call is answered", func() bool {
		err = call()
		refusal, ok := errors.AsType[*record.Error](err)
		return !ok || refusal.Code != record.CodeUnavailable
	})
	return err
}

func (s *stage) send(message string) (id anchor.ID) {
	must(0, s.insist(func() error {
		records, err := s.SubmitJSON(s.Context(), "app", []byte(message))
		if err == nil {
			id = records[0].AnchorID
		}
		return err
	}))
	return id
}

func (s *stage) queue() {
	s.reaches(must(s.Enqueue(s.Context(), "app", []byte(requestFor(1))))[0], "complete served,served")
}

func (s *stage) rejection() {
	got := s.reaches(must(s.Enqueue(s.Context(), "app", []byte("{")))[0], "rejected invalid_json")
	must(s.stream("ANCHORD_DEAD_LETTER").GetLastMsgForSubject(s.Context(), strings.TrimPrefix(got.Evidence[0].Ref, "dead-letter:")))
}

func (s *stage) call() {
	s.relays[1].SetOnline(false)
	s.reaches(s.send(requestFor(1)), "partial served,waiting")
	s.relays[1].SetOnline(true)
	s.reaches(idOf(1), "complete served,served")
}

func (s *stage) retry() {
	s.refusing.Store(true)
	s.reaches(s.send(requestFor(1)), "failed all_refused refused,refused")
	s.refusing.Store(false)
	must(0, s.insist(func() error { _, err := s.Retry(s.Context(), idOf(1)); return err }))
	s.reaches(idOf(1), "complete served,served")
}

func (s *stage) loss() {
	before := s.reaches(s.send(requestFor(1)), "complete served,served")
	s.relays[0].Forget()
	s.until("it is complete anew", func() bool { return s.reaches(idOf(1), "complete served,served").CompleteSince > before.CompleteSince })
}

func (s *stage) succession() {
	s.reaches(s.send(requestFor(1)), "complete served,served")
	s.reaches(s.send(successorOf(idOf(1), 2)), "complete served,served")
	s.reaches(s.send(successorOf(idOf(1), 3)), "rejected already_superseded")
	must(0, s.insist(func() error { _, err := s.Retire(s.Context(), idOf(1)); return err }))
	s.reaches(idOf(1), "retired served,served")
}

func (s *stage) displacement() {
	s.refusing.Store(true)
	failed := s.reaches(s.send(successorOf(s.send(requestFor(1)), 2)), "failed all_refused refused,refused")
	s.refusing.Store(false)
	s.reaches(s.send(successorOf(idOf(1), 3)), "complete served,served")
	s.reaches(failed.AnchorID, "failed displaced refused,refused")
}

// cancellation asks again only if the cancellation was not accepted, so that
// the daemon has to finish it unasked.
func (s *stage) cancellation() {
	s.relays[1].SetOnline(false)
	s.reaches(s.send(requestFor(1)), "partial served,waiting")
	s.until("it is cancelled", func() bool {
		latest, _ := s.Status(s.Context(), idOf(1))
		if latest.State == record.Partial {
			_, _ = s.Cancel(s.Context(), idOf(1), "")
		}
		return latest.State == record.Cancelled && !s.saboteur.cut.Load()
	})
	s.expectCancellation(idOf(1))
}

func (s *stage) useOnce() {
	s.reaches(s.send(requestFor(1)), "complete served,served")
	var token string
	must(0, s.insist(func() (err error) { token, _, err = s.Use(s.Context(), idOf(1), "pay", time.Hour); return err }))
	redeem := func() error { _, err := s.redeem("pay", token); return err }

	// A redemption that was stored but reported failed is spent: it fails closed.
	spentUnheard := s.saboteur.fault == applied && strings.Contains(s.saboteur.match.String(), "redeemed")
	if err := s.insist(redeem); (err != nil) != spentUnheard {
		s.Errorf("redeeming gave %v", err)
	}
	s.refuses(record.CodeAlreadyRedeemed)(client.Record{}, s.insist(redeem))
}

func (s *stage) checkpoint() {
	s.send(requestFor(1))
	s.until("a checkpoint is complete", func() bool { return len(s.checkpoints()) > 0 })
}

func (s *stage) timestamp() {
	s.send(requestFor(1))
	s.until("both relays serve the token", func() bool {
		known := s.reaches(idOf(1), "complete served,served").Relays
		return known[0].TimestampStatus == record.Served && known[1].TimestampStatus == record.Served
	})
}

func (s *stage) batch() {
	for _, id := range must(s.Enqueue(s.Context(), "app", []byte(arrayOf(1, 2, 3, 4, 5, 6, 7, 8)))) {
		s.until("it is complete", func() bool { latest, _ := s.Status(s.Context(), id); return latest.State == record.Complete })
	}
}
