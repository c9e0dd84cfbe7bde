package aer1

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// An Entry is one entry of a timeline, as revision 07 of the draft has it.
type Entry struct {
	ID, JobID, Tool, Provenance string
	Payload                     []byte
	Close                       bool
	// Input is what is hashed to give the entry's digest.
	Input []byte
}

// A Timeline checks entries in order. The zero value expects the first.
type Timeline struct {
	head  digest.Digest
	count uint64
	last  Entry
}

// Add checks that an entry follows those before it.
func (t *Timeline) Add(data jsontext.Value) (Entry, error) {
	o, err := strictjson.ReadObject(data)
	if err != nil {
		return Entry{}, err
	}
	e, stated, err := readEntry(o)
	if err != nil {
		return e, err
	}
	due := strconv.FormatUint(t.count+1, 10)
	switch seq, err := strictjson.Integer(o["seq"]); {
	case err != nil || o["seq"].Kind() != '0':
		return e, errors.New("seq is not an integer")
	case seq.String() != due:
		return e, fmt.Errorf("has seq %d where %s is due", seq, due)
	case t.last.Close:
		return e, errors.New("follows an entry that closed the timeline")
	case t.count == 0 && !strings.EqualFold(stated, t.head.String()):
		return e, errors.New("the first prev_digest is not 64 zeros")
	case !strings.EqualFold(stated, t.head.String()):
		return e, fmt.Errorf("prev_digest is not the digest of step %d, so one of the two was changed", t.count)
	case t.count > 0 && e.JobID != t.last.JobID:
		return e, errors.New("job_id is not that of the steps before it")
	}
	e.Input, err = canonicalObject(strictjson.Object{
		"id": o["id"], "job_id": o["job_id"], "tool": o["tool"], "provenance_class": o["provenance_class"],
		"seq": jsontext.Value(due), "close": strconv.AppendBool(nil, e.Close),
		"output_hash": quote(nil, digest.Sum(e.Payload).String()), "prev_digest": quote(nil, t.head.String()),
	})
	t.head, t.count, t.last = digest.Sum(e.Input), t.count+1, e
	return e, err
}

func readEntry(o strictjson.Object) (e Entry, previous string, err error) {
	for i, field := range []*string{&e.ID, &e.JobID, &e.Tool, &e.Provenance, &previous} {
		if *field, err = required(o, []string{"id", "job_id", "tool", "provenance_class", "prev_digest"}[i]); err != nil {
			return e, "", err
		}
	}
	closes, stated := o["close"]
	if e.Close = closes.Kind() == 't'; stated && !e.Close && closes.Kind() != 'f' {
		return e, "", errors.New("close is not a boolean")
	}
	e.Payload, err = payload(o)
	return e, previous, err
}

// Closed reports whether the last entry ended the timeline.
func (t *Timeline) Closed() bool { return t.last.Close }
