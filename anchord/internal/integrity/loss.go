// Package integrity says whether a journal has every record. Nothing is ever
// removed from a journal, so its messages are numbered from 1 with no gap, and any
// number that cannot be read is a lost record.
package integrity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Range is the records from First to Last, by their numbers in the journal.
type Range struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

func (r Range) String() string {
	if r.First == r.Last {
		return fmt.Sprint(r.First)
	}
	return fmt.Sprintf("%d to %d", r.First, r.Last)
}

// A Loss names the records that a journal once had, and no longer has. The zero
// value is no loss.
type Loss struct {
	// Ranges are in order, and do not touch.
	Ranges []Range `json:"ranges"`
	// Overwritten means that other records have taken their numbers, so that the
	// loss may have begun earlier.
	Overwritten bool `json:"overwritten,omitzero"`
}

// LossOf returns the loss of one range of records.
func LossOf(first, last uint64) Loss { return Loss{Ranges: []Range{{first, last}}} }

// With returns the loss of what either has lost.
func (l Loss) With(other Loss) Loss {
	all := slices.Concat(l.Ranges, other.Ranges)
	slices.SortFunc(all, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	joined := Loss{Overwritten: l.Overwritten || other.Overwritten}
	for _, r := range all {
		joined.add(r)
	}
	return joined
}

// add takes a range that begins no earlier than the last.
func (l *Loss) add(r Range) {
	if n := len(l.Ranges); n > 0 && r.First <= l.Ranges[n-1].Last+1 {
		l.Ranges[n-1].Last = max(l.Ranges[n-1].Last, r.Last)
		return
	}
	l.Ranges = append(l.Ranges, r)
}

// After returns what is lost past a record's number.
func (l Loss) After(number uint64) Loss {
	var rest Loss
	for _, r := range l.Ranges {
		if r.Last > number {
			rest.add(Range{max(r.First, number+1), r.Last})
			rest.Overwritten = l.Overwritten
		}
	}
	return rest
}

// Count returns how many records are known to be lost.
func (l Loss) Count() (n uint64) {
	for _, r := range l.Ranges {
		n += r.Last - r.First + 1
	}
	return n
}

// Last returns the number of the last record that is lost, or 0.
func (l Loss) Last() uint64 {
	if len(l.Ranges) == 0 {
		return 0
	}
	return l.Ranges[len(l.Ranges)-1].Last
}

// rangesShown keeps a message to a line or two.
const rangesShown = 10

func (l Loss) String() string {
	var names []string
	for _, r := range l.Ranges[:min(len(l.Ranges), rangesShown)] {
		names = append(names, r.String())
	}
	if len(l.Ranges) > rangesShown {
		names = append(names, fmt.Sprintf("and others up to %d", l.Last()))
	}
	sentence := "the journal has lost record " + strings.Join(names, ", ")
	if l.Count() > 1 {
		sentence = fmt.Sprintf("the journal has lost %d records (numbers %s)", l.Count(), strings.Join(names, ", "))
	}
	if l.Overwritten {
		sentence += ", and perhaps some before that"
	}
	return sentence
}

// Advice says what to do about any loss.
const Advice = "stop every daemon, and run `anchord recover` with your latest back-up"

// A LossError is the error of everything that a loss prevents.
type LossError struct{ Loss }

func (e LossError) Error() string { return e.String() + "; " + Advice }

// Err returns a [LossError], or nil if nothing is lost.
func (l Loss) Err() error {
	if len(l.Ranges) == 0 {
		return nil
	}
	return LossError{l}
}
