package anchord_test

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// The cases named EBT-n are the falsification suite in docs/acting.md.

// A clock can be made to jump.
type clock struct{ offset atomic.Int64 }

func (c *clock) now() time.Time        { return time.Now().Add(time.Duration(c.offset.Load())) }
func (c *clock) jump(by time.Duration) { c.offset.Add(int64(by)) }

// withComplete starts a daemon whose anchor 1 is complete on one relay.
func withComplete(t *testing.T) (*rig, *relaytest.Relay, *clock) {
	t.Helper()
	target, c := honest(t), new(clock)
	r := newRig(t, relays(target))
	r.now = c.now
	r.start()
	r.submit(requestFor(1))
	r.await(idOf(1), "complete served")
	return r, target, c
}

func (r *rig) token(execution string) string {
	r.Helper()
	token, _, err := r.Use(r.Context(), idOf(1), execution, time.Hour)
	if err != nil {
		r.Fatal(err)
	}
	return token
}

func (r *rig) use(execution string) (client.Record, error) {
	_, rec, err := r.Use(r.Context(), idOf(1), execution, 0)
	return rec, err
}

func (r *rig) redeem(execution, token string) (client.Record, error) {
	return r.Redeem(r.Context(), idOf(1), execution, token)
}

func TestEBT1ATokenDoesNotOutliveALoss(t *testing.T) {
	t.Parallel()
	r, target, _ := withComplete(t)
	token := r.token("pay")
	target.Forget()
	if rec, err := r.use("other"); err == nil {
		t.Errorf("with the event gone, got %s", rec.Bytes)
	}
	r.await(idOf(1), "complete served")
	r.refuses(record.CodeTokenStale)(r.redeem("pay", token))
	must(r.redeem("pay", r.token("pay")))
}

func TestEBT2ATokenIsForOneExecutionAndOneAnchor(t *testing.T) {
	t.Parallel()
	r, _, _ := withComplete(t)
	r.submit(requestFor(2))
	token, other := r.token("pay"), r.token("ship")
	r.refuses(record.CodeWrongExecution)(r.redeem("ship", token))
	r.refuses(record.CodeUnknownToken)(r.Redeem(t.Context(), idOf(2), "pay", token))
	r.refuses(record.CodeUnknownToken)(r.redeem("pay", digest.Sum([]byte(token)).String()))
	r.refuses(record.CodeInvalidRequest)(r.use("two\nlines"))
	must(r.redeem("ship", other))
	must(r.redeem("pay", token))
	if _, file := r.export(); bytes.Contains(file, []byte(token)) || strings.Contains(r.log.String(), token) {
		t.Error("the token is in the journal or the log")
	}
}

// redeemConcurrently requires exactly one of many attempts by "pay" to succeed.
func (r *rig) redeemConcurrently(tokens []string) {
	var (
		wg       sync.WaitGroup
		redeemed atomic.Int32
	)
	for i := range 12 {
		wg.Go(func() {
			if rec, err := r.redeem("pay", tokens[i%len(tokens)]); err == nil {
				redeemed.Add(1)
			} else {
				r.refuses(record.CodeAlreadyRedeemed)(rec, err)
			}
		})
	}
	if wg.Wait(); redeemed.Load() != 1 {
		r.Errorf("redeemed %d times", redeemed.Load())
	}
}

func TestEBT3AnExecutionRedeemsOnce(t *testing.T) {
	t.Parallel()
	r, _, _ := withComplete(t)
	tokens := []string{r.token("pay"), r.token("pay"), r.token("pay")}
	r.redeemConcurrently(tokens)
	r.stop()
	must(0, os.Remove(r.dataFile("index.db")))
	r.start()
	r.refuses(record.CodeAlreadyRedeemed)(r.redeem("pay", tokens[0]))
	r.refuses(record.CodeAlreadyRedeemed)(r.use("pay"))
}

func TestEBT8ARetiredAnchorIsReadableAndAuthorisesNothing(t *testing.T) {
	t.Parallel()
	r, _, _ := withComplete(t)
	early, late := r.token("early"), r.token("late")
	r.await(r.submit(successorOf(idOf(1), 2))[0].AnchorID, "complete served")
	must(r.redeem("early", early)) // both are good through the transition
	must(r.Retire(t.Context(), idOf(1)))

	r.await(idOf(1), "retired served")
	r.refuses(record.CodeTokenStale)(r.redeem("late", late))
	r.refuses(record.CodeWrongState)(r.use("later"))
}

func TestAnUnreachableRelayGivesNoTokenAndIsNoLoss(t *testing.T) {
	t.Parallel()
	r, target, _ := withComplete(t)
	target.SetOnline(false)
	r.refuses(record.CodeNotFresh)(r.use("pay"))
	if got := must(r.Status(t.Context(), idOf(1))); describe(got.Record) != "complete served" {
		t.Errorf("got %s", got.Bytes)
	}
}

func TestAJumpOfTheClockLosesNothingAndFailsTokensClosed(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	for _, by := range []time.Duration{year, -year} {
		r, target, c := withComplete(t)
		token := r.token("pay")
		target.SetOnline(false)
		r.submit(requestFor(2))

		c.jump(by)
		r.refuses(record.CodeTokenExpired)(r.redeem("pay", token))
		r.submitMany(1, 4)
		r.stop()
		r.start()
		target.SetOnline(true)
		r.await(idOf(2), "complete served")
		r.await(idOf(3), "complete served")
		must(r.redeem("pay", r.token("pay")))
	}
}
