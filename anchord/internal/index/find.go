package index

import (
	"context"
	"fmt"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// ByID returns the latest record of the anchor that has the id, or
// [journal.ErrNotFound].
func (x *Index) ByID(ctx context.Context, id anchor.ID) (journal.Entry, error) {
	return x.ByIDOf(ctx, id, "")
}

// ByIDOf is [Index.ByID] within one source, or with an empty source within all. Another
// source's anchor takes the path of one that is missing, so that neither the wait
// nor an error tells them apart.
func (x *Index) ByIDOf(ctx context.Context, id anchor.ID, source anchor.Source) (journal.Entry, error) {
	at, err := x.locate(id)
	if err == nil && !at.foundIn(source) { // an index that lags must not pass for an anchor that is missing
		if err := x.SyncForLookUp(ctx); err != nil {
			return journal.Entry{}, err
		}
		at, err = x.locate(id)
	}
	if err != nil {
		return journal.Entry{}, err
	}
	if !at.foundIn(source) {
		return journal.Entry{}, journal.ErrNotFound
	}
	return x.journal.Known(ctx, journal.Key{Source: at.source, ID: id})
}

// Has reports whether the index has read of the id. It may lag. If it cannot tell, it
// says yes, so that nothing is anchored again: the caller's read then fails.
func (x *Index) Has(id anchor.ID) bool {
	at, err := x.locate(id)
	return err != nil || at.found()
}

func (x *Index) locate(id anchor.ID) (location, error) {
	locations, err := x.keys.locate(id)
	x.noteDamage(err)
	return locations[0], err
}

// Leaf returns the place of a compact batch's member, or [journal.ErrNotFound] for
// any other id.
func (x *Index) Leaf(ctx context.Context, id anchor.ID) (batch anchor.ID, leaf int, err error) {
	at, err := x.locate(id)
	if err != nil {
		return batch, 0, err
	}
	if !at.found() || at.leaf == ownRecord {
		return batch, 0, journal.ErrNotFound
	}
	// The keys are stored ahead of the rest.
	if err := x.Reach(ctx, at.seq); err != nil {
		return batch, 0, err
	}
	keys, err := x.keysFrom(eventBucket, seqKey(at.seq), 1)
	if err != nil {
		return batch, 0, err
	} else if len(keys) == 0 {
		return batch, 0, fmt.Errorf("the index has no batch at record %d", at.seq)
	}
	return keys[0].ID, at.leaf, nil
}

// ByRoot returns the latest records of up to limit anchors of a root, newest
// anchor first. An empty source means any.
func (x *Index) ByRoot(ctx context.Context, root digest.Digest, source anchor.Source, limit int) ([]journal.Entry, error) {
	return x.find(ctx, rootTable, root, source, limit, func(r *digest.Digest, _ string) bool { return r != nil && *r == root })
}

// ByScope is [Index.ByRoot] for a scope.
func (x *Index) ByScope(ctx context.Context, scope string, source anchor.Source, limit int) ([]journal.Entry, error) {
	return x.find(ctx, scopeTable, digest.Sum([]byte(scope)), source, limit, func(_ *digest.Digest, s string) bool { return s == scope })
}

// ByPrefix is [Index.ByRoot] for the start of an id, a root or an event's id.
func (x *Index) ByPrefix(ctx context.Context, p digest.Prefix, source anchor.Source, limit int) (found []journal.Entry, err error) {
	const untilDone = time.Hour // ctx bounds it
	listed, _, err := x.List(ctx, Filter{Source: source, Search: Search{Prefix: p}}, Cursor{}, limit, untilDone)
	for _, l := range listed {
		found = append(found, l.Entry)
	}
	return found, err
}

func (x *Index) find(ctx context.Context, t table, d digest.Digest, source anchor.Source, limit int, fits func(*digest.Digest, string) bool) (found []journal.Entry, err error) {
	for before := afterAll; len(found) < limit; {
		hits, err := x.keys.hits(t, d, source, before, limit-len(found))
		if err != nil || len(hits) == 0 {
			x.noteDamage(err)
			return found, err
		}
		for _, hit := range hits {
			e, err := x.latestAt(ctx, hit)
			if err != nil {
				return nil, err
			}
			if fits(subjectOf(e)) {
				found = append(found, e)
			}
			before = hit.place
		}
	}
	return found, nil
}

// latestAt returns the latest record of the anchor that first appears at a location.
func (x *Index) latestAt(ctx context.Context, at location) (journal.Entry, error) {
	first, err := x.journal.At(ctx, at.seq)
	if err != nil {
		return journal.Entry{}, err
	}
	id, err := x.idAt(ctx, first, at.leaf)
	if err != nil {
		return journal.Entry{}, err
	}
	return x.journal.Known(ctx, journal.Key{Source: at.source, ID: id})
}

// idAt returns the id of a compact batch's leaf, or for ownRecord that of the record itself.
func (x *Index) idAt(ctx context.Context, first journal.Entry, leaf int) (anchor.ID, error) {
	if leaf == ownRecord {
		return first.AnchorID, nil
	}
	members, err := x.journal.Members(ctx, first.Record)
	if err != nil {
		return anchor.ID{}, err
	}
	return members.IDs[leaf], nil
}
