package anchord_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

const batching = "batch.window = '50ms'\n"

func arrayOf(numbers ...int) string {
	var each []string
	for _, n := range numbers {
		each = append(each, requestFor(n))
	}
	return "[" + strings.Join(each, ",") + "]"
}

func TestOneEventCarriesAWindow(t *testing.T) {
	t.Parallel()
	target, authority := honest(t), stamptest.New(t)
	r := start(t, batching+tsa(authority.URL)+relays(target))
	first := r.submit(strings.Replace(arrayOf(1, 2, 1, 3), "]", ", 7]", 1))
	batch := first[0].Batch.AnchorID
	if first[0].Event != nil || first[0].State != record.Pending || first[3].Batch.LeafCount != 3 || first[2].AnchorID != idOf(1) || first[4].State != record.Rejected {
		t.Fatalf("the replies are %+v", first)
	}
	r.submit(requestFor(1)) // before the index has read it
	member := r.await(idOf(2), "complete served")
	if member.Batch.AnchorID != batch || anchor.IDOf(member.Event) != batch || bytes.Contains(member.Bytes, []byte(`"sig"`)) {
		t.Errorf("status gives %s", member.Line())
	}

	// The batch's time-stamp covers the member.
	report := r.boundOf(must(witness.ReadTarget(bytes.NewReader(member.Line()))), authority.Root)
	if *report.AnchorID != idOf(2) || report.Meets(witness.Signature, witness.Signer, witness.Witnessed) != witness.Pass {
		t.Errorf("the auditor finds %+v", report.Findings)
	}

	// Repeats keep their batch, and make no other.
	if again := r.submit(arrayOf(3, 1)); again[0].Batch.AnchorID != batch {
		t.Errorf("a repeat is in %s", again[0].Batch.AnchorID)
	}
	r.refuses(record.CodeWrongState)(r.Cancel(t.Context(), idOf(1), ""))
	if n := len(r.history()); n != 5 || target.Holds() != 2 {
		t.Errorf("there are %d anchors and rejections, and the relay holds %d events", n, target.Holds())
	}
}

func TestMembersFollowTheirBatch(t *testing.T) {
	t.Parallel()
	var refusing atomic.Bool
	refusing.Store(true)
	fickle, late := onEvent(t, func(c *conn, ev *nostr.Event) {
		if refusing.Load() {
			c.Send("OK", ev.ID, false, "blocked: no")
		} else {
			c.Accept(ev)
		}
	}), honest(t)
	r := start(t, batching+relays(fickle))
	r.submit(arrayOf(1, 2))
	r.await(idOf(2), "failed all_refused refused")

	// A retry of one member is a retry of all, here after a restart.
	refusing.Store(false)
	late.SetOnline(false)
	r.restart(batching + relays(fickle, late))
	must(r.Retry(t.Context(), idOf(1)))
	r.await(idOf(2), "partial served,waiting")
	late.SetOnline(true)
	r.await(idOf(1), "complete served,served")

	// A token dies with the batch's quorum, though that comes back.
	token, _, err := r.Use(t.Context(), idOf(1), "pay", time.Hour)
	before := r.await(idOf(1), "complete served,served").CompleteSince
	late.Forget()
	_, _, _ = r.Use(t.Context(), idOf(2), "other", time.Hour) // its fresh read finds the loss
	eventually(t, "the member is complete anew", func() bool { return r.await(idOf(1), "complete served,served").CompleteSince > before })
	r.refuses(record.CodeTokenStale)(r.redeem("pay", must(token, err)))
	token, _, err = r.Use(t.Context(), idOf(1), "pay", time.Hour)
	must(r.redeem("pay", must(token, err)))

	// Lineage is each member's own.
	pair := r.submit("[" + requestFor(3) + "," + successorOf(idOf(3), 4) + "]")
	r.await(idOf(3), "complete served,served")
	r.await(pair[1].AnchorID, "complete served,served")
	must(r.Retire(t.Context(), idOf(3)))
}

func TestQueuedRequestsShareAWindowAndKeepTheirOrder(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, "batch.window = '10m'\n"+relays(target))
	for n := range 1500 { // more than a consumer holds unacknowledged by default
		must(0, r.nc.Publish("anchord.roots.app", []byte(requestFor(n))))
	}
	successor := must(r.Enqueue(t.Context(), "app", []byte(successorOf(idOf(1499), 2000))))[0]
	eventually(t, "all are in hand", func() bool {
		return must(r.stream("ANCHORD_ROOTS").Consumer(t.Context(), "anchord")).CachedInfo().NumAckPending == 1501
	})
	// A stop closes the window.
	r.restart(batching + relays(target))
	r.await(successor, "complete served")
	if n := r.await(idOf(0), "complete served").Batch.LeafCount; n < 1400 {
		t.Errorf("the first batch has %d members", n)
	}
}

func TestABatchedJournalIsExportedAndRestored(t *testing.T) {
	t.Parallel()
	r := start(t, batching+relays(honest(t)))
	r.submit(arrayOf(1, 2))
	r.await(idOf(1), "complete served")
	r.await(idOf(2), "complete served")
	_, file := r.export()
	for change, want := range map[[2]string]string{
		{`"sig":"`, `"sig":"00`}:  "not just its batch's event",
		{`"index":`, `"index":1`}: "batch",
		{`"served"`, `"acked"`}:   "no record of its batch",
	} {
		last := bytes.LastIndex(file, []byte(change[0]))
		changed := slices.Concat(file[:last], []byte(change[1]), file[last+len(change[0]):])
		if fault := must(trail.Audit(bytes.NewReader(changed))).Fault; fault == nil || !strings.Contains(fault.Reason, want) {
			t.Errorf("with %s: %v", change[1], fault)
		}
	}

	r.stop()
	backup := filepath.Join(r.dir, "backup.jsonl")
	must(0, errors.Join(os.WriteFile(backup, file, 0o600), os.RemoveAll(r.dataFile("jetstream"))))
	_, _, err := anchord.Restore(t.Context(), r.options(), backup)
	must(0, err)
	r.start()
	if _, again := r.export(); !bytes.HasPrefix(again, file) {
		t.Error("the restored journal differs")
	}
}

func TestAMemberIsUsedUnderItsBatchsPresentPolicy(t *testing.T) {
	t.Parallel()
	a, b := honest(t), honest(t)
	r := start(t, "quorum = 1\n"+batching+relays(a, b))
	r.await(r.submit(requestFor(1))[0].Batch.AnchorID, "complete served,served")
	r.restart("quorum = 2\n" + batching + relays(a, b))
	if retried := must(r.Retry(t.Context(), idOf(1))); retried.Policy.Quorum != 2 {
		t.Errorf("after the retry, the quorum is %d", retried.Policy.Quorum)
	}
	b.SetOnline(false)
	_, e, err := r.Use(t.Context(), idOf(1), "pay", time.Hour)
	r.refuses(record.CodeNotFresh)(e, err)
}
