package anchord_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// successorOf asks for root n to supersede an anchor.
func successorOf(old anchor.ID, n int) string {
	return strings.Replace(requestFor(n), "{", fmt.Sprintf(`{"supersedes": "%s", `, old), 1)
}

// refuses requires the daemon to have refused a call with this code.
func (r *rig) refuses(code record.Code) func(client.Record, error) {
	return func(_ client.Record, err error) {
		r.Helper()
		if refusal, ok := errors.AsType[*record.Error](err); !ok || refusal.Code != code {
			r.Errorf("got %v, want the code %s", err, code)
		}
	}
}

func TestBothStayGoodUntilTheOldOneIsRetired(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, relays(target))
	r.submit(requestFor(1))
	r.await(idOf(1), "complete served")
	r.refuses(record.CodeWrongState)(r.Retire(t.Context(), idOf(1)))

	target.SetOnline(false)
	next := r.submit(successorOf(idOf(1), 2))[0].AnchorID
	if old := r.await(idOf(1), "complete served"); *old.Successor != next || old.FirstComplete {
		t.Errorf("got %s", old.Bytes)
	}
	r.refuses(record.CodeWrongState)(r.Retire(t.Context(), idOf(1)))

	target.SetOnline(true)
	heir := r.await(next, "complete served")
	retired := must(r.Retire(t.Context(), idOf(1)))
	if retired.State != record.Retired || !slices.Contains(retired.Evidence, heir.Cite(record.Settlement)) {
		t.Errorf("got %s", retired.Bytes)
	}
	if again := must(r.Retire(t.Context(), idOf(1))); again.Revision != retired.Revision {
		t.Errorf("the repeat got %s", again.Bytes)
	}
	if _, err := r.Wait(t.Context(), idOf(1)); !errors.Is(err, client.ErrCannotComplete) {
		t.Errorf("Wait returned %v", err)
	}
}

func TestALineIsRetiredInAnyOrder(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	second := r.submit("[" + requestFor(1) + "," + successorOf(idOf(1), 2) + "]")[1].AnchorID
	third := r.submit(successorOf(second, 3))[0].AnchorID
	for _, id := range []anchor.ID{idOf(1), second, third} {
		r.await(id, "complete served")
	}
	must(r.Retire(t.Context(), second))
	must(r.Retire(t.Context(), idOf(1)))
	if again := r.submit(successorOf(idOf(1), 2))[0]; again.State != record.Retired {
		t.Errorf("the repeat got %s", again.Bytes)
	}
}

func TestBadPredecessorsAreRefused(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	foreign := must(r.SubmitJSON(t.Context(), "other", []byte(requestFor(1))))[0].AnchorID
	for old, want := range map[anchor.ID]string{
		idOf(9):                   "rejected unknown_predecessor",
		r.submit("{")[0].AnchorID: "rejected unknown_predecessor",
		foreign:                   "rejected foreign_predecessor",
	} {
		if got := r.submit(successorOf(old, 2))[0]; describe(got.Record) != want {
			t.Errorf("got %s, want %s", got.Bytes, want)
		}
	}
}

func TestOneOfManyRivalSuccessorsWins(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.submit(requestFor(1))
	var (
		wg       sync.WaitGroup
		accepted atomic.Int32
	)
	for n := range 12 {
		wg.Go(func() {
			if got := r.submit(successorOf(idOf(1), 2+n))[0]; got.Error == nil {
				accepted.Add(1)
			} else if got.Error.Code != record.CodeAlreadySuperseded {
				t.Errorf("got %s", got.Bytes)
			}
		})
	}
	if wg.Wait(); accepted.Load() != 1 {
		t.Errorf("%d successors were accepted", accepted.Load())
	}
}

func TestASuccessorThatEndedMakesRoom(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	target := onEvent(t, until(&mended, says(false, "invalid: created_at too early")))
	r := start(t, relays(target))
	r.submit(requestFor(1))
	if got := r.await(idOf(1), "failed all_refused refused"); !strings.Contains(got.Error.Message, "a claim that supersedes") {
		t.Errorf("the message does not point the way: %s", got.Error.Message)
	}
	failed := r.submit(successorOf(idOf(1), 2))[0].AnchorID
	r.await(failed, "failed all_refused refused")

	target.SetOnline(false)
	cancelled := r.submit(successorOf(idOf(1), 3))[0].AnchorID
	r.await(failed, "failed displaced refused")
	r.refuses(record.CodeWrongState)(r.Retry(t.Context(), failed))
	must(r.Cancel(t.Context(), cancelled, ""))

	mended.Store(true)
	target.SetOnline(true)
	r.await(r.submit(successorOf(idOf(1), 4))[0].AnchorID, "complete served")
}
