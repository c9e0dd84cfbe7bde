package anchord_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

func (r *rig) recover(backup string, acceptLoss bool, wantErr string) anchord.Recovery {
	r.Helper()
	got, err := anchord.Recover(r.Context(), r.options(), backup, acceptLoss)
	if !strings.Contains(fmt.Sprint(err), wantErr) {
		r.Fatalf("got %v, want %q", err, wantErr)
	}
	return got
}

func firstLines(file []byte, n int) []byte {
	return bytes.Join(bytes.SplitAfter(file, []byte("\n"))[:n], nil)
}

func TestRecovery(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t)
	blocks, _ := s.files()
	withoutFirstBlock := func(t *testing.T) *rig {
		r := s.copyTo(t)
		must(0, os.Remove(r.dataFile(blocks[0])))
		return r
	}

	t.Run("an old back-up fills a hole, and what came later is kept", func(t *testing.T) {
		r := withoutFirstBlock(t)
		r.start()
		r.recover("", false, "another anchord is using")
		must(r.Enqueue(t.Context(), "app", []byte(requestFor(100))))
		must(r.stream(r.journal).CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "mailer"}))
		r.stop()

		r.recover("", false, "(numbers 1 to ")
		r.recover(tempFile(t, firstLines(s.export, 3)), false, "and the back-up ends at record 3; the loss begins after 20")
		r.recover("../witness/record/testdata/v1-journal.jsonl", true, "a back-up of another")
		r.recover(tempFile(t, bytes.Join(bytes.SplitAfter(s.export, []byte("\n"))[1:], nil)), true, "it is not a whole export")
		r.recover(tempFile(t, s.export[:5000]), true, "bad back-up")
		got := r.recover(tempFile(t, firstLines(s.export, 40)), false, "<nil>")
		if got.Lost != "" || got.Series != "" || got.Records != uint64(bytes.Count(s.export, []byte("\n"))) {
			t.Errorf("got %+v", got)
		}
		if again := r.recover(s.backup, false, "<nil>"); again.Damaged {
			t.Errorf("a whole journal gave %+v", again)
		}

		r.start()
		r.await(idOf(100), "complete served")
		must(r.stream(r.journal).Consumer(t.Context(), "mailer"))
		if _, now := r.export(); !bytes.HasPrefix(now, s.export) {
			t.Error("the journal is not as it was")
		}
	})

	t.Run("what follows damage in a block is kept from the server, which would cut it off", func(t *testing.T) {
		r := s.copyTo(t)
		r.forgetWitnesses() // the relay has what the other cases sent
		block := r.dataFile(blocks[0])
		data := must(os.ReadFile(block))
		data[100] ^= 1
		must(0, os.WriteFile(block, data, 0o600))
		must(0, os.Remove(filepath.Join(filepath.Dir(block), "index.db"))) // as after a crash
		r.start()
		r.expectLoss("the journal has lost record 1")
		r.stop()
		r.recover("", false, "has lost record 1; it ends before 20")
		r.recover("", false, "anchors that lack a record include "+idOf(0).String())
		r.recover(tempFile(t, firstLines(s.export, 1)), false, "<nil>")
		r.start()
		s.expectWhole(r)
	})

	t.Run("a loss can be accepted", func(t *testing.T) {
		r := withoutFirstBlock(t)
		r.partial = true
		got := r.recover("", true, "<nil>")
		if !strings.Contains(got.Lost, "(numbers 1 to ") || !strings.Contains(got.Series, "/restored/") {
			t.Errorf("got %+v", got)
		}
		kept := string(must(os.ReadFile(got.Folder + "/journal.jsonl")))
		r.start()
		r.shows("/healthz", "alive")
		if r.submit(requestFor(0))[0].Event.ID == s.events[0] || r.submit(requestFor(19))[0].Event.ID != s.events[19] {
			t.Error("a lost anchor was not signed anew, or one that was kept was")
		}
		for n := 1; n < s.roots; n++ { // some have lost only their first record
			if found, err := r.Status(t.Context(), idOf(n)); err != nil && strings.Contains(kept, idOf(n).String()) {
				t.Errorf("root %d is %q, %v", n, found.State, err)
			}
		}
		r.export()
	})

	t.Run("a loss that was accepted is not named again", func(t *testing.T) {
		r := s.copyTo(t)
		r.partial = true
		flips["data"].apply(r.streamFile(r.journal, "msgs/1.blk"), 0)
		r.recover("", true, "<nil>")
		r.start()
		_, backup := r.export()
		r.stop()
		if must(trail.Audit(bytes.NewReader(backup))).Fault == nil {
			t.Fatal("the loss left no gap")
		}

		flips["data"].apply(r.streamFile(r.journal, "msgs/1.blk"), 5)
		lines := bytes.SplitAfter(backup, []byte("\n"))
		r.recover(tempFile(t, bytes.Join(slices.Delete(lines, 8, 9), nil)), false, "do not fit together")
		if got := r.recover(tempFile(t, backup), false, "<nil>"); !got.Damaged || got.Lost != "" || got.Series != "" {
			t.Errorf("got %+v", got)
		}
	})

	t.Run("a journal that is gone", func(t *testing.T) {
		r := s.copyTo(t)
		r.forgetWitnesses() // the relay has what the other cases sent
		must(0, os.RemoveAll(r.dataFile("jetstream")))
		for range 2 { // a restart does not excuse it
			r.start()
			s.expectLossNamed(r, fmt.Sprintf("the journal has lost %d records (numbers 1 to %[1]d)", bytes.Count(s.export, []byte("\n"))))
			r.stop()
		}
		r.examine(r.options(), false, "journal fail the journal has lost")
		r.recover(s.backup, false, "<nil>")
		r.start()
		s.expectWhole(r)
	})
}

func TestABackupFromBeforeAnAcceptedLossCannotHideANewOne(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.partial = true
	var backup []byte
	for n := range 4 { // two records each
		if n == 2 {
			_, backup = r.export()
		}
		r.submit(requestFor(n))
		r.await(idOf(n), "complete served")
	}
	r.stop()
	// The third anchor takes the numbers of the second, which the back-up has.
	loseSecondAnchor := func() {
		block := r.streamFile(r.journal, "msgs/1.blk")
		flips["data"].apply(block, 2)
		flips["data"].apply(block, 3)
	}
	loseSecondAnchor()
	r.recover("", true, "<nil>")
	loseSecondAnchor()
	r.recover(tempFile(t, backup), false, "(numbers 3 to 4), and the back-up may lack that")
}

func TestAServerThatComesBackWithAnEarlierStore(t *testing.T) {
	t.Parallel()
	store, earlier := t.TempDir(), t.TempDir()
	s := external(t, func(o *server.Options) { o.StoreDir = store })
	port := must(net.ResolveTCPAddr("tcp", s.Addr().String())).Port
	config := using(s) + sharedKey(t) + relays(honest(t))
	r, replica := start(t, config), start(t, config)
	r.partial, replica.partial = true, true
	r.submit(requestFor(1))
	r.await(idOf(1), "complete served")
	token := r.token("pay")
	must(0, os.CopyFS(earlier, os.DirFS(store)))
	must(r.redeem("pay", token))
	replica.stop()
	r.submit(requestFor(2))
	first := r.await(idOf(2), "complete served").Event
	_, backup := r.export()

	s.Shutdown()
	s.WaitForShutdown()
	external(t, func(o *server.Options) { o.StoreDir, o.Port = earlier, port })
	eventually(t, "a redemption is refused for the loss", func() bool {
		_, err := r.redeem("pay", token)
		if err == nil {
			t.Fatal("the token was redeemed again")
		}
		return strings.Contains(err.Error(), "the journal has lost")
	})
	_, err := r.SubmitJSON(t.Context(), "app", []byte(requestFor(2)))
	r.refuses(record.CodeUnavailable)(client.Record{}, err)
	r.refuses(record.CodeUnavailable)(r.Status(t.Context(), idOf(2)))
	const loss = "the journal has lost 3 records (numbers 4 to 6)"
	r.expectLossEverywhere(loss)
	r.stop()

	// A daemon that never saw those records learns of the loss from the stream.
	fresh := start(t, config)
	fresh.partial = true
	fresh.shows("/healthz", loss)
	fresh.stop()

	r.recover(tempFile(t, backup), false, "<nil>")
	replica.start()
	replica.refuses(record.CodeAlreadyRedeemed)(replica.redeem("pay", token))
	if replica.submit(requestFor(2))[0].Event.ID != first.ID {
		t.Error("the anchor got a second event")
	}
	replica.stop() // while the second server runs
}

func TestNoDaemonStartsOnHalfARestore(t *testing.T) {
	t.Parallel()
	const sample = "../witness/record/testdata/v1-journal.jsonl"
	for name, load := range map[string]func(*rig) error{
		"restore": func(r *rig) error {
			_, _, err := anchord.Restore(r.Context(), r.options(), sample)
			return err
		},
		"recover": func(r *rig) error {
			_, err := anchord.Recover(r.Context(), r.options(), sample, false)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := external(t, nil)
			sab := &saboteur{match: regexp.MustCompile(`"state":"retired"`), fault: applied, fatal: true}
			sab.listen(t, s.Addr().String())
			rest := sharedKey(t) + relays(honest(t))
			r := newRig(t, fmt.Sprintf("nats.url = %q\n", sab.url)+rest)
			if load(r) == nil {
				t.Fatal("it was not cut short")
			}
			sab.cut.Store(false)

			elsewhere := newRig(t, using(s)+rest)
			elsewhere.run("a restore of the journal was cut short")
			elsewhere.examine(elsewhere.options(), false, "journal fail a restore was cut short")
			elsewhere.recover("", true, "was cut short")
			elsewhere.recover(tempFile(t, firstLines(must(os.ReadFile(sample)), 2)), false, "and the back-up ends at record 2")
			if _, _, err := anchord.Restore(t.Context(), elsewhere.options(), ""); !strings.Contains(fmt.Sprint(err), "was cut short") {
				t.Errorf("a restore with no file gave %v", err)
			}
			must(0, load(r))
			elsewhere.start()
			elsewhere.await(idOf(1), "retired served,served")
		})
	}
}

func TestAFinishedRecoveryIsNotCarriedOutAgain(t *testing.T) {
	t.Parallel()
	config := using(external(t, nil)) + sharedKey(t) + relays(honest(t))
	r := newRig(t, config)
	done := r.recover("../witness/record/testdata/v1-journal.jsonl", false, "<nil>")
	// As if it had been cut short just before its last step.
	must(0, os.Rename(done.Folder, r.dataFile("recovery")))
	replica := start(t, config)
	event := replica.submit(requestFor(100))[0].Event
	replica.stop()

	r.run("was cut short")
	r.recover("", false, "<nil>")
	r.start()
	if kept := r.await(idOf(100), "complete served"); kept.Event.ID != event.ID {
		t.Error("what the replica wrote was lost")
	}
}

func TestAnIndexOfAnotherJournalStopsOnlyItsOwnDaemon(t *testing.T) {
	t.Parallel()
	rest := sharedKey(t) + relays(honest(t))
	shared := using(external(t, nil)) + rest
	r, moved := start(t, shared), start(t, rest)
	r.partial = true // the relay has the other journal's event too
	r.submit(requestFor(1))
	moved.submit(requestFor(2))
	moved.await(idOf(2), "complete served")
	moved.stop()

	moved.configure(shared)
	moved.run("it was made from another journal; if you meant to change journals, remove")
	r.export()
	r.submit(requestFor(3))
}

func TestTheLossOfEveryRecordBeginsANewSeries(t *testing.T) {
	t.Parallel()
	r := start(t, quickCheckpoints+relays(honest(t)))
	r.submit(requestFor(1))
	r.stop()
	must(0, os.RemoveAll(r.dataFile("jetstream")))
	r.forgetWitnesses()
	series := r.recover("", true, "<nil>").Series
	r.start()
	r.submit(requestFor(2))
	r.await(idOf(2), "complete served")
	if got := r.awaitCovered().Series; got != series || !strings.Contains(series, "/restored/") {
		t.Errorf("the series is %q, and the recovery began %q", got, series)
	}
}
