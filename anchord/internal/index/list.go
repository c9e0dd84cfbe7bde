package index

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Filter says which anchors and rejections to list. The zero value fits all.
type Filter struct {
	Source        anchor.Source
	State         record.State
	Series, Scope string
	// Since and Until bound, to the second, when the anchor was made.
	Since, Until time.Time
	// Unfinished keeps to anchors that have an execution which is redeemed and not done.
	Unfinished bool
	Search     Search
}

func (f Filter) fits(latest journal.Entry) bool {
	_, scope := subjectOf(latest)
	return (f.Source == "" || f.Source == latest.Source) &&
		(f.State == "" || f.State == latest.State) &&
		(f.Series == "" || f.Series == seriesOf(latest)) &&
		(f.Scope == "" || f.Scope == scope) &&
		f.Search.fits(latest)
}

// needsSearch is false if some other part of the filter has a table that leaves few anchors.
func (f Filter) needsSearch() bool {
	inRareState := f.State != "" && f.State != record.Complete
	return f.Search != Search{} && !f.Unfinished && f.Scope == "" && f.Series == "" && !inRareState
}

func (f Filter) fitsTime(first journal.Entry) bool {
	second := Made(first).Unix()
	return (f.Since.IsZero() || second >= f.Since.Unix()) && (f.Until.IsZero() || second <= f.Until.Unix())
}

// A Cursor is where a list goes on. The zero value is both its start and its end.
type Cursor struct{ packed uint64 }

// ParseCursor reads what [Cursor.String] returns.
func ParseCursor(s string) (Cursor, error) {
	if s == "" {
		return Cursor{}, nil
	}
	packed, err := strconv.ParseUint(s, 16, 64)
	if err != nil || unpackPlace(packed).seq == 0 {
		return Cursor{}, errors.New("not a cursor")
	}
	return Cursor{packed}, nil
}

func (c Cursor) String() string {
	if c.packed == 0 {
		return ""
	}
	return strconv.FormatUint(c.packed, 16)
}

// A Listed is an anchor's latest record, with any batch's event attached.
type Listed struct {
	journal.Entry
	// Cursor goes on after this anchor.
	Cursor Cursor
	// Executions are the ids of its oldest unfinished ones, if the filter asks for those.
	Executions []string
}

// maxListedExecutions bounds those of one anchor.
const maxListedExecutions = 100

// listReaders is how many records of a page are read at once.
const listReaders = 8

// List returns up to limit anchors that fit, newest first, and where to go on. Once it
// has looked for as long as patience, it returns what it has, which may be nothing.
func (x *Index) List(ctx context.Context, f Filter, after Cursor, limit int, patience time.Duration) (found []Listed, next Cursor, err error) {
	deadline := time.Now().Add(patience)
	within, err := x.madeWithin(f.Since, f.Until)
	if err != nil {
		return nil, Cursor{}, err
	}
	before := place{within.last + 1, ownRecord}
	if after.packed != 0 {
		before = unpackPlace(min(after.packed, before.packed()))
	}
	for {
		// The one place too many shows whether there is a next page.
		places, reached, err := x.places(ctx, f, before, within.first, limit+1)
		if err != nil {
			return nil, Cursor{}, err
		}
		read := places[:min(len(places), limit)]
		fitting, err := x.readFitting(ctx, f, read)
		if err != nil {
			return nil, Cursor{}, err
		}
		found = append(found, fitting...)
		if len(found) > limit {
			return found[:limit], found[limit-1].Cursor, nil
		}
		switch {
		case len(read) < len(places):
			before = read[len(read)-1]
		case reached.seq >= max(within.first, 1):
			before = reached
		default:
			return found, Cursor{}, nil
		}
		if len(found) == limit || time.Now().After(deadline) {
			return found, Cursor{before.packed()}, nil
		}
	}
}

// places returns up to limit places of anchors that may fit, newest first, from
// before the given one and down to a sequence. Fewer means that there are no more,
// unless a search stopped early. reached is then the last place that it looked at.
func (x *Index) places(ctx context.Context, f Filter, before place, downTo uint64, limit int) (places []place, reached place, err error) {
	var candidates []candidate
	if f.needsSearch() {
		candidates, reached, err = x.keys.search(f.Search, f.Source, before, limit)
	} else {
		candidates, err = x.candidates(f, before, limit)
	}
	x.noteDamage(err)
	for _, c := range candidates {
		if c.seq < downTo || len(places) >= limit {
			break
		}
		if c.withMembers {
			members, err := x.memberPlaces(ctx, f, c.seq, before, limit-len(places))
			if err != nil {
				return nil, place{}, err
			}
			places = append(places, members...)
		}
		places = append(places, c.place)
	}
	return places[:min(len(places), limit)], reached, err
}

// candidates asks the table that leaves the fewest.
func (x *Index) candidates(f Filter, before place, limit int) ([]candidate, error) {
	switch {
	case f.Unfinished:
		return x.withUnfinished(f.Source, before, limit)
	case f.Scope != "":
		return x.named(scopeTable, f.Scope, f.Source, before, limit)
	case f.Series != "":
		return x.named(seriesTable, f.Series, f.Source, before, limit)
	case f.State != "" && f.State != record.Complete:
		return x.inState(f.State, f.Source, before, limit)
	}
	return x.keys.inOrder(f.Source, before, limit)
}

func (x *Index) named(t table, name string, source anchor.Source, before place, limit int) (found []candidate, err error) {
	hits, err := x.keys.hits(t, digest.Sum([]byte(name)), source, before, limit)
	for _, hit := range hits {
		found = append(found, candidate{place: hit.place})
	}
	return found, err
}

// memberPlaces is [Index.places] within the compact batch that has a sequence.
func (x *Index) memberPlaces(ctx context.Context, f Filter, seq uint64, before place, limit int) (places []place, err error) {
	batch, err := x.journal.At(ctx, seq)
	if err != nil || !f.fitsTime(batch) {
		return nil, err
	}
	members, err := x.journal.Members(ctx, batch.Record)
	if errors.Is(err, journal.ErrBadList) {
		return nil, x.journal.Loss().Err() // members whose loss was accepted must not hide the rest
	} else if err != nil {
		return nil, err
	}
	// A claim is canonical, so its source has one spelling.
	source := []byte(`"source":"` + f.Source + `"`)
	for leaf, claim := range slices.Backward(members.Claims) {
		at := place{seq, leaf}
		if at.packed() < before.packed() && (f.Source == "" || bytes.Contains(claim, source)) {
			places = append(places, at)
		}
		if len(places) == limit {
			break
		}
	}
	return places, nil
}

func (x *Index) readFitting(ctx context.Context, f Filter, places []place) ([]Listed, error) {
	listed := make([]Listed, len(places))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(listReaders)
	origins := map[uint64]origin{}
	for i, at := range places {
		from, shared := origins[at.seq]
		if !shared {
			from = x.originAt(ctx, at.seq)
			origins[at.seq] = from
		}
		g.Go(func() error {
			e, fits, err := x.readIfFits(ctx, f, at, from)
			if fits {
				listed[i] = Listed{Entry: e, Cursor: Cursor{at.packed()}}
			}
			if fits && f.Unfinished && err == nil {
				listed[i].Executions, err = x.unfinishedAt(at, maxListedExecutions)
			}
			return err
		})
	}
	err := g.Wait()
	return slices.DeleteFunc(listed, func(l Listed) bool { return l.Revision == 0 }), err
}

// An origin reads the anchor that begins at a sequence: its first record, and its latest.
// Each is read only once, since a compact batch's members all need them.
type origin struct {
	first, latest func() (journal.Entry, error)
}

func (x *Index) originAt(ctx context.Context, seq uint64) (o origin) {
	o.first = sync.OnceValues(func() (journal.Entry, error) { return x.journal.At(ctx, seq) })
	o.latest = sync.OnceValues(func() (journal.Entry, error) {
		first, err := o.first()
		if err != nil {
			return first, err
		}
		return x.journal.Known(ctx, journal.KeyOf(first.Record))
	})
	return o
}

func (x *Index) readIfFits(ctx context.Context, f Filter, at place, from origin) (e journal.Entry, fits bool, err error) {
	first, err := from.first()
	if err != nil || !f.fitsTime(first) {
		return e, false, err
	}
	id, err := x.idAt(ctx, first, at.leaf)
	if err != nil {
		return e, false, err
	}
	// An anchor that a later batch repeats is listed where it first appears.
	own, err := x.locate(id)
	if err != nil || own.place != at {
		return e, false, err
	}
	e, err = x.journal.Known(ctx, journal.Key{Source: own.source, ID: id})
	if err != nil || !f.fits(e) {
		return e, false, err
	}
	if at.leaf == ownRecord {
		e, err = x.journal.Attached(ctx, e)
		return e, true, err
	}
	batch, err := from.latest()
	return e.With(batch), true, err
}
