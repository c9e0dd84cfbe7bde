package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// MaxWindow is the longest batch.window.
const MaxWindow = 10 * time.Minute

// Batch says which requests share an event, and how they are stored.
type Batch struct {
	// Window is how long requests are gathered under one event. Zero gives each its own.
	Window Duration
	// Except are the sources that keep one event for each root.
	Except  []Source
	Records Records
}

// Batches reports whether a source's requests go into batches.
func (b Batch) Batches(source anchor.Source) bool {
	return b.Window.Duration > 0 && !slices.Contains(b.Except, Source(source))
}

// Compact reports whether new batches are stored as lists.
func (b Batch) Compact() bool { return b.Window.Duration > 0 && b.Records == RecordsBatch }

func (b Batch) validate() (key string, err error) {
	if b.Window.Duration > MaxWindow {
		return "window", fmt.Errorf("is longer than the limit of %s; a request has no record until its window ends", MaxWindow)
	}
	return "", nil
}

// A Source is a producer's name.
type Source anchor.Source

// UnmarshalText refuses the daemon's own sources.
func (s *Source) UnmarshalText(data []byte) error {
	source, err := anchor.ParseSource(strings.TrimSpace(string(data)))
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "source: "))
	}
	*s = Source(source)
	return nil
}

// Records says what is stored for the members of a batch.
type Records string

// The choices.
const (
	RecordsEach  Records = "each"  // records for each member
	RecordsBatch Records = "batch" // the batch's lists, from which those are derived
)

// UnmarshalText takes either word, in any letter case.
func (r *Records) UnmarshalText(data []byte) error {
	*r = Records(strings.ToLower(strings.TrimSpace(string(data))))
	if *r != RecordsEach && *r != RecordsBatch {
		return fmt.Errorf("%s is not %q or %q", text.Quote(string(data)), RecordsEach, RecordsBatch)
	}
	return nil
}
