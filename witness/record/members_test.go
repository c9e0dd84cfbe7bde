package record_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// readCompactSample returns a frozen export's pieces, and its batch's first complete record.
func readCompactSample(t *testing.T) (pieces map[anchor.ID][]byte, batch record.Stored) {
	t.Helper()
	file, err := os.ReadFile("testdata/v2-compact.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	pieces = map[anchor.ID][]byte{}
	for line := range bytes.Lines(file) {
		r, err := record.ParseLine(bytes.TrimSpace(line))
		switch {
		case err != nil:
			t.Fatal(err)
		case r.IsPiece():
			pieces[r.AnchorID] = r.Piece
		case r.List != nil && r.FirstComplete:
			batch = r
		}
	}
	return pieces, batch
}

func from(pieces map[anchor.ID][]byte) func(anchor.ID) ([]byte, error) {
	return func(id anchor.ID) ([]byte, error) {
		if pieces[id] == nil {
			return nil, errors.New("it is not there")
		}
		return pieces[id], nil
	}
}

// Stored records cite these bytes, so they can never change.
func TestDerivedRecordsAreFrozen(t *testing.T) {
	pieces, batch := readCompactSample(t)
	members, err := record.OpenMembers(batch.Record, from(pieces))
	if err != nil {
		t.Fatal(err)
	}
	var got []byte
	for leaf := range members.IDs {
		r, err := members.Derive(batch, leaf)
		if err := errors.Join(err, r.Batch.Verify(*r.Claim, *batch.Claim)); err != nil {
			t.Fatal(err)
		}
		got = slices.Concat(got, r.Bytes, []byte("\n"))
	}
	if want, _ := os.ReadFile("testdata/v2-derived.jsonl"); !bytes.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAListThatDoesNotFitIsRefusedByName(t *testing.T) {
	pieces, batch := readCompactSample(t)
	packed := func(lines ...[]byte) (ids []anchor.ID) {
		for _, piece := range record.Pack(lines, 100, time.Now()) {
			pieces[piece.AnchorID] = piece.Piece
			ids = append(ids, piece.AnchorID)
		}
		return ids
	}
	members, err := record.OpenMembers(batch.Record, from(pieces))
	if err != nil {
		t.Fatal(err)
	}
	claims := members.Claims
	whole := packed(claims...)
	altered := anchor.ID{1}
	pieces[altered] = pieces[whole[0]]

	for want, list := range map[string][]anchor.ID{
		"it is not there":        {{2}},
		"has been altered":       {altered},
		"cannot be decompressed": whole[:len(whole)-1],
		"it has 2 lines":         packed(claims[:2]...),
		"does not give its root": packed(claims[1], claims[0], claims[2]),
		"past the limit":         packed(make([]byte, record.MaxListBytes+1)),
	} {
		changed := batch.Record
		changed.List = &record.List{Claims: list, Private: batch.List.Private}
		_, err := record.OpenMembers(changed, from(pieces))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), batch.AnchorID.String()) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACompactRecordCannotPassForVersion1(t *testing.T) {
	_, batch := readCompactSample(t)
	if _, err := record.Parse(bytes.Replace(batch.Bytes, []byte(`"record_version":2`), []byte(`"record_version":1`), 1)); err == nil {
		t.Error("it was read")
	}
}
