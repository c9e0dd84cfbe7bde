package anchord_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// inEachMode runs a test with an event for each root, and in both batching modes.
func inEachMode(t *testing.T, test func(t *testing.T, mode string)) {
	t.Helper()
	t.Parallel()
	for name, mode := range map[string]string{"alone": "", "each": batching, "compact": compact} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

// claimFor asks for root n in a scope. more are further members, each with its comma.
func claimFor(scope string, n int, more ...string) string {
	return fmt.Sprintf(`{%s "root": "%s", "scope": %q, "passport": {"construction": "rfc6962"}}`, strings.Join(more, " "), rootOf(n), scope)
}

func superseding(id anchor.ID) string { return fmt.Sprintf(`"supersedes": "%s",`, id) }

// withCount makes another claim of the same root, which is no rival of the first.
func withCount(request string) string {
	return strings.Replace(request, `"rfc6962"`, `"rfc6962", "leaf_count": 5`, 1)
}

func (r *rig) complete(request string) anchor.ID {
	r.Helper()
	return r.await(r.submit(request)[0].AnchorID, "complete served").AnchorID
}

func (r *rig) useOnce(id anchor.ID) (client.Record, error) {
	_, rec, err := r.UseOnceForScope(r.Context(), id, "pay", 0)
	return rec, err
}

func (r *rig) tokenOnce(id anchor.ID) string {
	r.Helper()
	token, _, err := r.UseOnceForScope(r.Context(), id, "pay", 0)
	if err != nil {
		r.Fatal(err)
	}
	return token
}

func (r *rig) redeemOnce(id anchor.ID) {
	r.Helper()
	must(r.Redeem(r.Context(), id, "pay", r.tokenOnce(id)))
}

// redeemedOn requires a refusal that names the anchor, and says whether the execution is done.
func (r *rig) redeemedOn(id anchor.ID, done bool) func(client.Record, error) {
	return func(_ client.Record, err error) {
		r.Helper()
		refusal, ok := errors.AsType[*record.Error](err)
		if !ok || refusal.Code != record.CodeAlreadyRedeemed || *refusal.AnchorID != id || *refusal.Done != done {
			r.Errorf("got %v, want a redemption on %s with done %v", err, id, done)
		}
	}
}

func (r *rig) unfinished(f client.Filter) (listed []string) {
	for u, err := range r.ListUnfinished(r.Context(), f) {
		must(0, err)
		listed = append(listed, u.Record.Claim.Scope+": "+strings.Join(u.ExecutionIDs, " "))
	}
	return listed
}

func (r *rig) expectUnfinished(f client.Filter, want ...string) {
	r.Helper()
	if got := r.unfinished(f); !slices.Equal(got, want) {
		r.Errorf("the unfinished are %q, want %q", got, want)
	}
}

func (r *rig) awaitBlocked(contested, stranded uint64) {
	r.Helper()
	eventually(r.T, fmt.Sprintf("%d scopes have rivals and %d are stranded", contested, stranded), func() bool {
		acting := must(r.Overview(r.Context())).Acting
		return acting.Contested.Count == contested && acting.Stranded.Count == stranded
	})
}

func TestRivalsAreRefusedAndShownUntilOneIsSuperseded(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		r := start(t, mode+relays(honest(t)))
		right := r.complete(claimFor("run/1", 1))
		token := r.tokenOnce(right)
		must(r.SubmitJSON(t.Context(), "other", []byte(claimFor("run/1", 3))))
		r.awaitBlocked(0, 0)

		wrong := r.complete(claimFor("run/1", 2))
		r.refuses(record.CodeRival)(r.Redeem(t.Context(), right, "pay", token))
		r.refuses(record.CodeRival)(r.useOnce(right))
		r.refuses(record.CodeRival)(r.useOnce(wrong))
		r.awaitBlocked(1, 0)
		r.awaitLog(fmt.Sprintf("scope=run/1 id=%s rival=%s", right, wrong))
		r.shows("/metrics", "anchord_rival_scopes 1")
		r.shows("/", "Scopes with rivals (1)")
		// A token that does not ask for the scope is not held to it.
		plain, _, err := r.Use(t.Context(), wrong, "ship", 0)
		must(r.Redeem(t.Context(), wrong, "ship", must(plain, err)))

		correction := r.complete(claimFor("run/1", 1, superseding(wrong)))
		r.awaitBlocked(0, 0)
		r.refuses(record.CodeSuperseded)(r.useOnce(wrong))
		r.refuses(record.CodeDuplicate)(r.useOnce(correction))
		must(r.Redeem(t.Context(), right, "pay", token))
		for _, id := range []anchor.ID{right, wrong, correction} {
			r.redeemedOn(right, false)(r.useOnce(id))
		}
	})
}

func TestEveryKindOfRivalCounts(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		r := start(t, mode+relays(honest(t)))
		const series = `"series": "log",`
		head := r.complete(withCount(claimFor("head", 1, series)))
		r.submit(strings.Replace(withCount(claimFor("longer", 2, series)), `: 5`, `: 6`, 1))
		r.tokenOnce(head)
		r.submit(withCount(claimFor("fork", 3, series)))
		r.refuses(record.CodeRival)(r.useOnce(head))

		cased := r.complete(claimFor("cased", 4))
		must(r.SubmitJSON(t.Context(), "APP", []byte(claimFor("cased", 5))))
		r.refuses(record.CodeRival)(r.useOnce(cased))

		// A rival is reported ahead of a duplicate.
		r.submit(claimFor("both", 6))
		repeat := r.complete(withCount(claimFor("both", 6)))
		r.refuses(record.CodeDuplicate)(r.useOnce(repeat))
		r.submit(claimFor("both", 7))
		r.refuses(record.CodeRival)(r.useOnce(repeat))
		r.awaitBlocked(3, 0)
	})
}

func TestAnExecutionIsUnfinishedUntilItIsDone(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		r := start(t, mode+relays(honest(t)))
		old, other := r.complete(claimFor("run/1", 1)), r.complete(claimFor("run/2", 2))
		r.tokenOnce(old)
		r.refuses(record.CodeNotRedeemed)(r.Done(t.Context(), old, "pay"))
		r.redeemOnce(old)
		r.redeemOnce(other)
		token, _, err := r.Use(t.Context(), old, "ship", 0)
		must(r.Redeem(t.Context(), old, "ship", must(token, err)))
		r.expectUnfinished(client.Filter{}, "run/2: pay", "run/1: pay ship")
		r.expectUnfinished(client.Filter{Scope: "run/2", Source: "app"}, "run/2: pay")
		r.expectUnfinished(client.Filter{Source: "other"})
		r.shows("/metrics", `anchord_unfinished_executions{once="scope"} 2`, `anchord_unfinished_executions{once="anchor"} 1`)
		r.shows("/", "Executions that are redeemed and not done (3)")
		if got := r.paged("/waiting?list=executions"); len(got) != 3 {
			t.Errorf("the page lists %v", got)
		}

		successor := r.complete(claimFor("run/1", 3, superseding(old)))
		must(r.Retire(t.Context(), old))
		r.redeemedOn(old, false)(r.useOnce(old))
		r.redeemedOn(old, false)(r.useOnce(successor))
		r.refuses(record.CodeNotRedeemed)(r.Done(t.Context(), successor, "pay"))
		first := must(r.Done(t.Context(), old, "pay"))
		must(r.Done(t.Context(), old, "ship"))
		if first.State != record.Retired || first.Use != nil || first.Done.ExecutionID != "pay" {
			t.Errorf("got %s", first.Bytes)
		}

		r.stop()
		must(0, os.Remove(r.dataFile("index.db")))
		r.start()
		if again := must(r.Done(t.Context(), old, "pay")); !slices.Equal(again.Bytes, first.Bytes) {
			t.Errorf("a repeat gave %s", again.Bytes)
		}
		r.redeemedOn(old, true)(r.useOnce(successor))
		r.expectUnfinished(client.Filter{}, "run/2: pay")
		must(r.Done(t.Context(), other, "pay"))
		r.expectUnfinished(client.Filter{})
		r.awaitBlocked(0, 0)
	})
}

func TestCancellationsFreeAScopeOrStrandIt(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, relays(target))
	contested, superseded := r.complete(claimFor("contested", 1)), r.complete(claimFor("superseded", 2))
	target.SetOnline(false)
	rival, successor := r.submit(claimFor("contested", 3))[0], r.submit(claimFor("superseded", 4, superseding(superseded)))[0]
	// The scope is looked at before the state.
	r.refuses(record.CodeRival)(r.useOnce(rival.AnchorID))
	var cancelling sync.WaitGroup
	for _, id := range []anchor.ID{rival.AnchorID, successor.AnchorID} {
		cancelling.Go(func() { must(r.Cancel(t.Context(), id, "")) })
	}
	cancelling.Wait()
	target.SetOnline(true)

	r.refuses(record.CodeSuperseded)(r.useOnce(superseded))
	r.awaitBlocked(0, 1)
	r.awaitLog(`a scope has nothing to act on until its next anchor is stored" source=app scope=superseded`)
	r.shows("/metrics", "anchord_stranded_scopes 1")
	r.redeemOnce(r.complete(claimFor("superseded", 5)))
	r.redeemOnce(contested)
	r.awaitBlocked(0, 0)
}

func TestDoneWorksWhileAnAnchorIsShortOrCancelled(t *testing.T) {
	t.Parallel()
	var accepting atomic.Bool
	accepting.Store(true)
	target := onEvent(t, until(&accepting, func(*conn, *nostr.Event) {}))
	r := start(t, relays(target))
	r.complete(requestFor(1))
	for _, execution := range []string{"short", "cancelling", "cancelled"} {
		must(r.redeem(execution, r.token(execution)))
	}
	accepting.Store(false)
	target.Forget()
	r.refuses(record.CodeWrongState)(r.use("other"))
	if got := must(r.Done(t.Context(), idOf(1), "short")); got.State != record.Partial {
		t.Errorf("got %s", got.Bytes)
	}
	// The cancellation waits for the silent relay's answer. Nothing may come between its records.
	eventually(t, "the event is sent again", func() bool { return len(target.Received()) > 1 })
	var cancelling sync.WaitGroup
	defer cancelling.Wait()
	cancelling.Go(func() { must(r.Cancel(t.Context(), idOf(1), "")) })
	eventually(t, "the cancellation is accepted", func() bool { return must(r.Status(t.Context(), idOf(1))).Cancellation != nil })
	for _, execution := range []string{"cancelling", "cancelled"} {
		if got := must(r.Done(t.Context(), idOf(1), execution)); got.State != record.Cancelled {
			t.Errorf("got %s", got.Bytes)
		}
	}
	r.awaitBlocked(0, 0) // it was acted on, so it is not stranded
}

func TestOnceNeedsAScopeAndItsOneValue(t *testing.T) {
	t.Parallel()
	r, _, _ := withComplete(t)
	r.refuses(record.CodeInvalidRequest)(r.useOnce(r.complete(fmt.Sprintf(`{"root": "%s", "passport": {"construction": "rfc6962"}}`, rootOf(2)))))
	reply := must(r.nc.Request("anchord.api.use", fmt.Appendf(nil, `{"anchor_id": "%s", "execution_id": "pay", "once": "root"}`, idOf(1)), patience))
	if !strings.Contains(string(reply.Data), `"code":"invalid_request","message":"once: \"root\" is not \"scope\""`) {
		t.Errorf("got %s", reply.Data)
	}
}

func TestUnfinishedAnchorsAreListedPastOnePage(t *testing.T) {
	t.Parallel()
	plainRunOnly(t)
	const anchors = 130
	r := start(t, compact+relays(honest(t)))
	r.submitMany(0, anchors)
	r.await(idOf(0), "complete served")
	var redeeming sync.WaitGroup
	var want []string
	for n := range anchors {
		want = slices.Insert(want, 0, fmt.Sprintf("run/%d é: pay", n))
		redeeming.Go(func() { r.redeemOnce(idOf(n)) })
	}
	redeeming.Wait()
	r.expectUnfinished(client.Filter{}, want...)
}
