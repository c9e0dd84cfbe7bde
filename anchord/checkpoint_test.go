package anchord_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const quickCheckpoints = "checkpoint.interval = '50ms'\n"

// checkpoints returns the claims of those that have completed, in that order.
func (r *rig) checkpoints() (claims []anchor.Claim) {
	records, _ := r.export()
	for _, rec := range records {
		if rec.Source == record.JournalSource && rec.FirstComplete {
			claims = append(claims, *rec.Claim)
		}
	}
	return claims
}

// awaitCovered returns a checkpoint that covers every record but its own kind.
func (r *rig) awaitCovered() (covering anchor.Claim) {
	r.Helper()
	eventually(r.T, "a checkpoint covers the journal", func() bool {
		for _, covering = range r.checkpoints() {
			records, _ := r.export()
			if !slices.ContainsFunc(records[covering.Passport.LeafCount:], func(rec client.Record) bool { return rec.Source != record.JournalSource }) {
				return true
			}
		}
		return false
	})
	return covering
}

func TestOnlyNewsIsCheckpointed(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, quickCheckpoints+quickRereads+relays(target))
	store(r, "app.junk", []byte("not a record"))
	for n := range 2 {
		r.submit(requestFor(n))
		r.await(idOf(n), "complete served")
		covering := r.awaitCovered()
		r.awaitPasses(target, 6) // which take as long as that many checkpoints would
		for _, claim := range r.checkpoints() {
			if claim.Series != "ANCHORD_JOURNAL" || claim.Passport.LeafCount > covering.Passport.LeafCount {
				t.Errorf("after %+v came %+v", covering, claim)
			}
		}
	}
	r.confirmed.Delete(digest.Sum([]byte("not a record")))
}

func TestRestore(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, quickCheckpoints+relays(target))
	r.submit(requestFor(1))
	kept := r.await(idOf(1), "complete served")
	token := r.token("pay")
	must(r.redeem("pay", token))
	target.SetOnline(false)
	r.submit(requestFor(2))
	_, backup := r.export()
	file := tempFile(t, backup)

	target.SetOnline(true)
	r.submit(requestFor(3))
	forgotten := r.await(idOf(3), "complete served")
	restore := func(file, wantErr string) string {
		t.Helper()
		series, _, err := anchord.Restore(t.Context(), r.options(), file)
		if !strings.Contains(fmt.Sprint(err), wantErr) {
			t.Fatalf("got %v, want %q", err, wantErr)
		}
		return series
	}
	restore(file, "another anchord is using")
	r.audit()
	r.stop()
	restore(file, "never overwritten")

	must(0, os.RemoveAll(r.dataFile("jetstream")))
	r.forgetWitnesses()
	restore("", "the journal is empty")
	restore(tempFile(t, backup[:len(backup)-9]), "nothing was restored")
	series := restore(file, "<nil>")

	c := new(clock)
	c.jump(time.Second)
	r.now = c.now
	r.start()
	if _, now := r.export(); !bytes.HasPrefix(now, backup) || r.submit(requestFor(1))[0].Event.ID != kept.Event.ID {
		t.Error("the back-up was not restored byte for byte")
	}
	r.await(idOf(2), "complete served")
	r.refuses(record.CodeAlreadyRedeemed)(r.redeem("pay", token))
	// The one exception to "never a second event".
	if r.submit(requestFor(3))[0].Event.ID == forgotten.Event.ID {
		t.Error("a claim that the back-up lacks was not signed anew")
	}
	r.await(idOf(3), "complete served")
	if got := r.awaitCovered().Series; got != series || !strings.HasPrefix(series, "ANCHORD_JOURNAL/restored/") {
		t.Errorf("the series is %q, and the restore began %q", got, series)
	}
}

func TestARestoreThatWasCutShortGoesOn(t *testing.T) {
	t.Parallel()
	const sample = "../witness/record/testdata/v1-journal.jsonl"
	sab := &saboteur{match: regexp.MustCompile(`"state":"retired"`), fault: applied, fatal: true}
	sab.listen(t, external(t, nil).Addr().String())
	config := fmt.Sprintf("nats.url = %q\n", sab.url)
	if _, _, err := anchord.Restore(t.Context(), newRig(t, config).options(), sample); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with no key, got %v", err)
	}
	config += sharedKey(t) + relays(honest(t))
	r := newRig(t, config)
	if _, _, err := anchord.Restore(t.Context(), r.options(), sample); err == nil {
		t.Fatal("the restore was not cut short")
	}
	sab.cut.Store(false)
	if _, records, err := anchord.Restore(t.Context(), r.options(), sample); err != nil || records != 29 {
		t.Fatalf("got %d records, %v", records, err)
	}
	r.start()
	r.await(idOf(1), "retired served,served")

	if _, _, err := anchord.Restore(t.Context(), newRig(t, config).options(), ""); !strings.Contains(fmt.Sprint(err), "stop it first") {
		t.Errorf("beside a running daemon, got %v", err)
	}
}

// A record of schema 2 has the version of a compact batch's, and must not pass for one.
func TestARestoreKeepsAnAnchorOfSchema2(t *testing.T) {
	t.Parallel()
	config := sharedKey(t) + relays(honest(t))
	r := start(t, config)
	message := fmt.Sprintf(`{"root": "%s", "passport": {"schema_version": 2, "leaf_rule": "raw", "encoding": "utf-8",
		"odd_node_rule": "pad", "node_encoding": "hex"}}`, rootOf(1))
	kept := r.await(r.submit(message)[0].AnchorID, "complete served")
	_, backup := r.export()
	subjects := r.stream(r.journal).CachedInfo().Config.Subjects

	restored := newRig(t, config)
	_, _, err := anchord.Restore(t.Context(), restored.options(), tempFile(t, backup))
	must(0, err)
	restored.start()
	if got := restored.submit(message)[0]; kept.Version != 2 || !bytes.Equal(got.Bytes, kept.Bytes) {
		t.Errorf("got %s\nwant %s", got.Bytes, kept.Bytes)
	}
	if got := restored.stream(restored.journal).CachedInfo().Config.Subjects; !slices.Equal(got, subjects) {
		t.Errorf("the journal is marked as holding compact batches: it has the subjects %q, and had %q", got, subjects)
	}
	r.forgetWitnesses() // the relay has the restore's checkpoint too
}
