package integrity

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"
)

// A Note is what anchord has to say about a journal as a whole. It ends the
// stream's description, where every daemon and every export sees it:
//
//	Every record of every anchor anchord:{"note_version":1,"restored":"2026-12-26T09:00:00Z"}
//
// Servers before 2.10 have no other place for it.
type Note struct {
	Version int `json:"note_version"`
	// Restored is when the last restore or recovery began. It excuses the loss of
	// whatever a daemon had read before then.
	Restored time.Time `json:"restored,omitzero"`
	// Restoring stays set until that has finished.
	Restoring bool `json:"restoring,omitzero"`
	// Expected is how many records that is to write.
	Expected uint64 `json:"expected,omitzero"`
	// Series names the checkpoints of a journal that has lost all its records, and so
	// had none to begin a new series with.
	Series string `json:"series,omitzero"`
	// Lost is what a daemon has found to be lost since.
	Lost Loss `json:"lost,omitzero"`
}

const (
	noteVersion = 1
	noteMarker  = " anchord:"
	// noteRanges keeps a note well within a description's 4,096 bytes. The rest are
	// holes, which any scan finds again.
	noteRanges = 40
)

// ErrRestoring is the error for a journal that holds only part of its back-up.
var ErrRestoring = errors.New("a restore of the journal was cut short, so records are missing; run the same `anchord restore` or `anchord recover` again, and let it finish")

// ReadNote returns the note in a stream's description, or the zero note.
func ReadNote(description string) (note Note, err error) {
	_, text, found := strings.Cut(description, noteMarker+"{")
	if !found {
		return Note{}, nil
	}
	err = json.Unmarshal([]byte("{"+text), &note)
	if note.Version > noteVersion {
		return Note{}, fmt.Errorf("the journal's description has a note of version %d; a newer release wrote it", note.Version)
	}
	if err != nil {
		return Note{}, fmt.Errorf("the note that ends the journal's description cannot be read: %w", err)
	}
	return note, nil
}

// EditNote returns the description with its note changed, or with a first one.
func EditNote(description string, edit func(*Note)) (string, error) {
	n, err := ReadNote(description)
	if err != nil {
		return "", err
	}
	edit(&n)
	n.Version = noteVersion
	if ranges := n.Lost.Ranges; len(ranges) > noteRanges {
		// The last is kept, since it may be the journal's end, which no scan shows.
		n.Lost.Ranges = slices.Concat(ranges[:noteRanges-1], ranges[len(ranges)-1:])
	}
	text, err := json.Marshal(n)
	operators, _, _ := strings.Cut(description, noteMarker+"{")
	return operators + noteMarker + string(text), err
}

// IsAccepted reports whether a record that the journal lacks was given up in a
// recovery, and is not awaiting one.
func IsAccepted(journal *jetstream.StreamInfo) bool {
	note, err := ReadNote(journal.Config.Description)
	whole := journal.State.Msgs == journal.State.LastSeq && note.Lost.Err() == nil && !note.Restoring
	return err == nil && whole && !note.Restored.IsZero()
}
