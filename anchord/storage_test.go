package anchord_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

func TestWithNoRelaysTheDaemonRunsItsOwn(t *testing.T) {
	t.Parallel()
	r := start(t, "")
	r.submit(requestFor(1))
	if got := r.await(idOf(1), "complete served"); !got.Relays[0].Local || !strings.Contains(r.log.String(), "no outside witness") {
		t.Errorf("the relay passes for an outside one: %s", got.Bytes)
	}
	if mode := must(os.Stat(r.dataFile("key"))).Mode(); mode != 0o600 {
		t.Errorf("the key has mode %s", mode)
	}
	r.run("another anchord is using")

	signer := r.info.Signer
	r.stop()
	if r.start(); r.info.Signer != signer {
		t.Error("the key changed")
	}
}

func TestANamedKeyIsNeverMadeUp(t *testing.T) {
	t.Parallel()
	newRig(t, "\nkey_file = 'mistyped'").run("anchord.toml:2: key_file: open")
	newRig(t, "key_file = '"+strings.Repeat("01", 32)+"'").run("key_file: this is a key, not the name of a file")
}

func TestAKeyIsNotMadeForAJournalThatHasRecords(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.submit(requestFor(1))
	r.await(idOf(1), "complete served")
	r.stop()
	must(0, os.Remove(r.dataFile("key")))
	r.run("is missing, and the journal has records; put the key back, or run `anchord key generate")

	must(0, os.WriteFile(r.dataFile("key"), []byte(rootOf(1).String()), 0o600))
	r.start()
	if !strings.Contains(r.log.String(), "another key signed the newest anchor") {
		t.Error("the change of key was not logged")
	}
}

func store(r *rig, subject string, data []byte) {
	must(r.nc.Request("anchord.journal."+subject, data, patience))
}

func TestAVersion1JournalOpens(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.partial = true
	store(r, "app.junk", []byte("not a record"))
	var last record.Record
	for line := range bytes.Lines(must(os.ReadFile("../witness/record/testdata/v1.jsonl"))) {
		line = bytes.TrimSpace(line)
		last = must(record.Parse(line))
		store(r, string(last.Source)+"."+last.AnchorID.String(), line)
		if got := r.await(last.AnchorID, describe(last)); !bytes.Equal(got.Bytes, line) {
			t.Errorf("got %s\nwant %s", got.Bytes, line)
		}
	}
}

func TestANewerJournalIsRefused(t *testing.T) {
	t.Parallel()
	s := external(t, nil)
	r := start(t, using(s)+relays(honest(t)))
	r.stop()
	nc := must(nats.Connect(s.ClientURL()))
	defer nc.Close()
	must(nc.Request("anchord.journal.app."+idOf(1).String(), []byte(`{"record_version": 3}`), patience))
	r.run("a newer release wrote it")
}
