package record_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// The files in testdata were written by the daemon. They are frozen: users have stored
// records like these.
func TestVersion1OpensWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	journal, err := os.ReadFile("testdata/v1-journal.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	data = append(data, journal...)
	unseen := record.States()
	for line := range bytes.SplitSeq(bytes.TrimSpace(data), []byte("\n")) {
		r, err := record.Parse(line)
		if err != nil {
			t.Fatal(err)
		}
		unseen = slices.DeleteFunc(unseen, func(s record.State) bool { return s == r.State })
		if again, err := r.Marshal(); err != nil || !bytes.Equal(again, line) {
			t.Errorf("something was lost (%v):\n%s\n%s", err, again, line)
		}
		if r.Event != nil {
			checkEvent(t, r)
		}
	}
	if len(unseen) > 0 {
		t.Errorf("no sample of %v", unseen)
	}
}

func checkEvent(t *testing.T, r record.Record) {
	t.Helper()
	claim, err := anchor.ReadEvent(r.Event)
	id, idErr := claim.ID()
	if err := errors.Join(relay.Verify(r.Event), err, idErr); err != nil || id != r.AnchorID {
		t.Errorf("the event of %s gives the id %s: %v", r.AnchorID, id, err)
	}
	var recomputed []record.Evidence
	for _, named := range r.Relays {
		recomputed = append(recomputed, named.Evidence(r.Event)...)
	}
	if r.Use != nil {
		for _, seen := range r.Use.Sightings {
			recomputed = append(recomputed, seen.Evidence(r.Event))
		}
	}
	for _, cited := range r.Evidence {
		if _, _, isRecord := cited.Record(); !isRecord && cited.Role != record.Authorization && !slices.Contains(recomputed, cited) {
			t.Errorf("%s, revision %d: cannot recompute %v", r.AnchorID, r.Revision, cited)
		}
	}
}

func TestOtherVersionsAreRefused(t *testing.T) {
	for in, newer := range map[string]bool{
		`{"record_version": 3}`:                      true,
		`{"revision": "first", "record_version": 3}`: true,
		`{"record_version": 1}`:                      false,
		`{}`:                                         false,
	} {
		if _, err := record.Parse([]byte(in)); err == nil || errors.Is(err, record.ErrNewer) != newer {
			t.Errorf("%s: got %v", in, err)
		}
	}
}
