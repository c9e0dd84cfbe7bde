package integrity

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// sample is frozen: version 1 of the note must always read as it does here.
const sample = `Ours anchord:{"note_version":1,"restored":"2026-12-26T09:00:00Z","restoring":true,"lost":{"ranges":[{"first":3,"last":5},{"first":9,"last":9}],"overwritten":true}}`

func TestANoteOfVersion1(t *testing.T) {
	note, err := ReadNote(sample)
	if err != nil || !note.Restoring || !note.Restored.Equal(time.Date(2026, 12, 26, 9, 0, 0, 0, time.UTC)) {
		t.Fatalf("got %+v, %v", note, err)
	}
	if got := note.Lost.String(); got != "the journal has lost 4 records (numbers 3 to 5, 9), and perhaps some before that" {
		t.Error(got)
	}
	if again, err := EditNote(sample, func(*Note) {}); again != sample {
		t.Errorf("got %s, %v", again, err)
	}
	if _, err := ReadNote(strings.Replace(sample, `version":1`, `version":2`, 1)); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Errorf("a newer note gave %v", err)
	}
}

func TestANoteOfManyHolesFitsADescription(t *testing.T) {
	var loss Loss
	for n := uint64(1e18); n < 1e18+2000; n += 2 {
		loss = loss.With(LossOf(n, n))
	}
	description, err := EditNote("", func(n *Note) { n.Lost = loss })
	note, _ := ReadNote(description)
	if err != nil || len(description) > 4096 || note.Lost.Last() != loss.Last() {
		t.Errorf("got %d bytes up to %d, %v", len(description), note.Lost.Last(), err)
	}
}

func TestLossesJoin(t *testing.T) {
	got := LossOf(7, 9).With(LossOf(1, 2)).With(LossOf(3, 4)).With(LossOf(8, 12))
	if !slices.Equal(got.Ranges, []Range{{1, 4}, {7, 12}}) || got.Count() != 10 || got.After(8).String() != "the journal has lost 4 records (numbers 9 to 12)" {
		t.Errorf("got %+v", got)
	}
}
