package anchord_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const compact = batching + "batch.records = 'batch'\n"

// modes are the ways in which the source "app" can be anchored.
var modes = []string{compact, "", batching, compact + "batch.except = ['app']\n"}

// derivedCompletions returns the records that subscribers are told of compact members.
func derivedCompletions(records []client.Record) (derived []client.Record) {
	pieces := map[anchor.ID][]byte{}
	for _, rec := range records {
		if rec.IsPiece() {
			pieces[rec.AnchorID] = rec.Piece
		}
		if rec.List == nil || !rec.FirstComplete {
			continue
		}
		members := must(record.OpenMembers(rec.Record, func(id anchor.ID) ([]byte, error) { return pieces[id], nil }))
		for leaf := range members.IDs {
			if !rec.List.IsRepeat(leaf) {
				derived = append(derived, must(members.Derive(rec, leaf)))
			}
		}
	}
	return derived
}

func TestACompactMemberIsAnAnchorLikeAnyOther(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, compact+relays(target))
	private := strings.Replace(requestFor(3), "{", `{"on_behalf_of": "a secret customer", `, 1)
	replies := r.submit("[" + requestFor(1) + "," + requestFor(2) + "," + private + "," + requestFor(1) + "]")
	if first := replies[0]; first.State != record.Pending || first.Batch.LeafCount != 3 || replies[3].AnchorID != idOf(1) || replies[2].OnBehalfOf == "" {
		t.Fatalf("the replies are %+v", replies)
	}
	member := must(r.Wait(t.Context(), idOf(2)))
	must(0, member.Batch.Verify(*member.Claim, must(anchor.ReadEvent(member.Event))))
	if _, stored := r.history()[idOf(2)]; stored || target.Holds() != 1 {
		t.Errorf("the member has a message, or the relay holds %d events", target.Holds())
	}

	for _, find := range []client.Search{{Root: new(rootOf(2))}, {Scope: "run/2 é"}, {Scope: "run/2 é", Source: "app"}} {
		if found, _, err := r.Find(t.Context(), find); err != nil || len(found) != 1 || !bytes.Equal(found[0].Line(), member.Line()) {
			t.Errorf("%+v finds %d, %v", find, len(found), err)
		}
	}
	r.shows("/anchor?id="+idOf(2).String(), "at index 1 of 3")
	r.shows("/metrics", `anchord_anchors{state="complete"} 4`, `anchord_anchors{state="pending"} 0`)

	token := r.token("pay")
	must(r.redeem("pay", token))
	r.refuses(record.CodeAlreadyRedeemed)(r.redeem("pay", token))
	successor := r.submit(successorOf(idOf(2), 4))[0]
	r.await(successor.AnchorID, "complete served")
	must(r.Retire(t.Context(), idOf(2)))
	r.refuses(record.CodeWrongState)(r.Cancel(t.Context(), idOf(3), ""))
	r.shows("/metrics", `anchord_anchors{state="complete"} 5`, `anchord_anchors{state="retired"} 1`)

	var lists bytes.Buffer
	if missing, err := r.ExportClaims(t.Context(), &lists); err != nil || len(missing) > 0 || bytes.Count(lists.Bytes(), []byte("\n")) != 2 {
		t.Errorf("got %s, without %v, %v", &lists, missing, err)
	}
	if !strings.Contains(lists.String(), "run/3") || strings.Contains(lists.String(), "secret") {
		t.Errorf("the lists are %s", &lists)
	}
}

func TestARepeatIsTheSameMemberInEveryMode(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, compact+relays(target))
	batch := r.submit(arrayOf(1, 2))[0].Batch.AnchorID
	r.await(idOf(1), "complete served")
	for _, mode := range modes {
		r.stop()
		must(0, os.Remove(r.dataFile("index.db")))
		r.restart(mode + relays(target))
		if again := r.submit(requestFor(2))[0]; again.Batch == nil || again.Batch.AnchorID != batch {
			t.Errorf("with %q, a repeat gives %s", mode, again.Bytes)
		}
	}
	if alone := r.submit(requestFor(3))[0]; alone.Event == nil {
		t.Errorf("a source that is excepted gives %s", alone.Bytes)
	}
	if other := must(r.SubmitJSON(t.Context(), "other", []byte(requestFor(3))))[0]; other.Batch == nil {
		t.Errorf("another source gives %s", other.Bytes)
	}
}

func TestAMemberOfTwoBatchesBelongsToTheFirst(t *testing.T) {
	t.Parallel()
	config := compact + sharedKey(t) + using(external(t, nil)) + relays(honest(t))
	r := start(t, config)
	start(t, config)
	durable := r.subscribe()
	// Calls go to either daemon, whose windows then close together.
	roots := 0
	eventually(t, "a batch has a repeat", func() bool {
		var calls sync.WaitGroup
		var batches sync.Map
		for i := range 6 {
			calls.Go(func() { batches.Store(r.submit(arrayOf(roots, roots+1+i))[0].Batch.AnchorID, true) })
		}
		calls.Wait()
		named := 0
		for range batches.Range {
			named++
		}
		if named != 1 {
			t.Fatalf("the replies name %d batches for one member", named)
		}
		roots += 7
		records, _ := r.export()
		return slices.ContainsFunc(records, func(rec client.Record) bool { return rec.List != nil && len(rec.List.Repeats) > 0 })
	})
	durable.awaitAll(r, roots)
}

func TestReplicasMustAgreeOnBatching(t *testing.T) {
	t.Parallel()
	rest := sharedKey(t) + using(external(t, nil)) + relays(honest(t))
	r := start(t, batching+rest)
	start(t, rest).stop() // as in the first release, a window alone may differ
	newRig(t, compact+rest).run("batch.records is batch here, and each in the running daemon")
	newRig(t, batching+"batch.except = ['app']\n"+rest).run("batch.except is [app] here")
	if subjects := r.stream(r.journal).CachedInfo().Config.Subjects; len(subjects) != 1 {
		t.Errorf("a daemon that did not start left the subjects %v", subjects)
	}

	r.restart(compact + rest)
	newRig(t, batching+rest).run("stop every daemon before you change it")
	newRig(t, "batch.records = 'batch'\n"+rest).run("batch.window is 0s here")
	// The first release refuses a journal that has any other subject.
	if subjects := r.stream(r.journal).CachedInfo().Config.Subjects; len(subjects) != 2 {
		t.Errorf("the subjects are %v", subjects)
	}
}

func TestADurableSubscriberGoesOnWithinABatch(t *testing.T) {
	t.Parallel()
	r := start(t, compact+relays(honest(t)))
	r.submit(requestsFor(0, 10))
	var told []anchor.ID
	follow := func(more int, end error) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		err := r.Follow(ctx, client.FollowOptions{Durable: "mailer", States: []record.State{record.Complete}}, func(rec client.Record) error {
			if more == 0 {
				return end
			}
			told = append(told, rec.AnchorID)
			more--
			if more == 0 && end == nil {
				stop()
			}
			return nil
		})
		if !errors.Is(err, end) {
			t.Errorf("got %v, want %v", err, end)
		}
	}
	follow(3, nil)
	follow(2, errors.New("the handler failed"))
	follow(5, nil)
	follow(1, nil)
	var want []anchor.ID
	for n := range 10 {
		want = append(want, idOf(n))
	}
	want = append(want, r.await(idOf(0), "complete served").Batch.AnchorID)
	if !slices.Equal(told, want) {
		t.Errorf("it was told of %v", told)
	}
}

func TestListsAreCutToFitAndAreBackedUp(t *testing.T) {
	t.Parallel()
	small := func(o *server.Options) { o.MaxPayload = 16 << 10 }
	rest := "batch.window = '1s'\nbatch.records = 'batch'\n" + sharedKey(t) + relays(honest(t))
	r := start(t, using(external(t, small))+rest)
	for n := 0; n < 400; n += 50 {
		must(r.Enqueue(t.Context(), "app", []byte(requestsFor(n, n+50))))
	}
	for n := range 400 {
		r.await(idOf(n), "complete served")
	}
	records, backup := r.export()
	if !slices.ContainsFunc(records, func(rec client.Record) bool { return rec.List != nil && len(rec.List.Claims) > 1 }) {
		t.Fatal("no list has several pieces")
	}

	restored := newRig(t, using(external(t, small))+rest)
	_, _, err := anchord.Restore(t.Context(), restored.options(), tempFile(t, backup))
	must(0, err)
	restored.restart(strings.Replace(string(must(os.ReadFile(restored.options().ConfigFile))), "'1s'", "'0s'", 1))
	if got, want := restored.submit(requestFor(399))[0], r.await(idOf(399), "complete served"); !bytes.Equal(got.Bytes, want.Bytes) {
		t.Errorf("got %s\nwant %s", got.Bytes, want.Bytes)
	}
	r.forgetWitnesses() // the relay has the restore's checkpoint too
}

func TestClaimsListsOfOrdinaryBatches(t *testing.T) {
	t.Parallel()
	r := start(t, batching+relays(honest(t)))
	r.submit(arrayOf(1, 2, 3))
	export := func() (string, []anchor.ID) {
		var lists strings.Builder
		missing := must(r.ExportClaims(t.Context(), &lists))
		return lists.String(), missing
	}
	kept, _ := export()
	must(0, must(jetstream.New(r.nc)).DeleteStream(t.Context(), "ANCHORD_JOURNAL_CLAIMS"))
	if rebuilt, missing := export(); rebuilt != kept || len(missing) > 0 || !strings.Contains(kept, "run/3") {
		t.Errorf("it kept %s, and rebuilt %s", kept, rebuilt)
	}
}

func TestABatchThatACrashCutShortKeepsItsList(t *testing.T) {
	t.Parallel()
	s := newStage(t, &saboteur{match: regexp.MustCompile(`"batch":\{`), fault: lost, fatal: true}, "batch")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if _, err := s.SubmitJSON(ctx, "app", []byte(arrayOf(1, 2))); err == nil {
		t.Fatal("the members were stored")
	}
	var lists strings.Builder
	if missing := must(s.ExportClaims(ctx, &lists)); len(missing) > 0 || !strings.Contains(lists.String(), "run/2") {
		t.Errorf("got %s, without %v", &lists, missing)
	}
	must(0, must(jetstream.New(s.nc)).DeleteStream(ctx, "ANCHORD_JOURNAL_CLAIMS"))
	if missing := must(s.ExportClaims(ctx, &lists)); len(missing) != 1 {
		t.Errorf("with no stored list, %v are missing", missing)
	}
}

func TestCompactMembersFollowTheirBatch(t *testing.T) {
	t.Parallel()
	late := honest(t)
	late.SetOnline(false)
	r := start(t, compact+relays(honest(t), late))
	durable := r.subscribe()
	r.submit(requestsFor(0, 3))
	r.await(idOf(1), "partial served,waiting")
	r.submit(successorOf(idOf(2), 9)) // so this one has records of its own before it completes
	late.SetOnline(true)
	r.await(idOf(2), "complete served,served")

	token, _, err := r.Use(t.Context(), idOf(1), "pay", time.Hour)
	before := r.await(idOf(1), "complete served,served").CompleteSince
	late.Forget()
	_, _, _ = r.Use(t.Context(), idOf(0), "other", time.Hour) // its fresh read finds the loss
	eventually(t, "the member is complete anew", func() bool { return r.await(idOf(1), "complete served,served").CompleteSince > before })
	r.refuses(record.CodeTokenStale)(r.redeem("pay", must(token, err)))
	durable.awaitAll(r, 3)
	r.shows("/metrics", fmt.Sprintf(`anchord_anchors{state="complete"} %d`, 4+2), `anchord_anchors{state="partial"} 0`)
}

func TestMembersWhoseListIsLostCanBeAnchoredAgain(t *testing.T) {
	t.Parallel()
	r := start(t, compact+relays(honest(t)))
	r.partial = true
	lostBatch := r.submit(requestFor(1))[0].Batch.AnchorID
	r.await(idOf(1), "complete served")
	r.stop()
	block := r.streamFile(r.journal, "msgs/1.blk")
	data := must(os.ReadFile(block))
	data[200] ^= 1
	must(0, os.WriteFile(block, data, 0o600))
	// With no index either, only the gap in the block shows the loss.
	must(0, errors.Join(os.Remove(r.dataFile("index.db")), os.Remove(filepath.Join(filepath.Dir(block), "index.db"))))
	r.start()
	r.shows("/healthz", "the journal has lost")
	r.stop()
	r.recover("", true, "<nil>")

	r.start()
	durable := r.subscribe()
	if again := r.submit(requestFor(1))[0]; again.Batch.AnchorID == lostBatch {
		t.Errorf("it is in the batch that has no list: %s", again.Bytes)
	}
	r.await(idOf(1), "complete served")
	eventually(t, "the subscriber hears of it", func() bool { return durable.completions.Load() > 0 })
}

func TestADaemonThatMissedAChangeOfModeStops(t *testing.T) {
	t.Parallel()
	address, rest := freeAddress(t), sharedKey(t)+relays(honest(t))
	host := newRig(t, fmt.Sprintf("nats.listen = %q\n", address)+rest)
	first := host.spawn().awaitReady(t)
	guest := newRig(t, fmt.Sprintf("nats.url = %q\n", address)+rest).spawn().awaitReady(t)
	first.kill()
	host.configure(fmt.Sprintf("nats.listen = %q\n", address) + compact + rest)
	second := host.spawn()
	eventually(t, "one of them stops", func() bool { return guest.exited() || second.exited() })
	if logs := guest.log.String() + second.log.String(); !strings.Contains(logs, "stop every daemon before you change it") {
		t.Error(logs)
	}
}
