package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/nostranchor/nostr-anchor/anchord/internal/parallel"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// A route is the way by which a good request is stored.
type route int

const (
	ownEvent     route = iota
	eachBatch          // in a batch, with records of its own
	compactBatch       // in a batch's lists
)

func (in *Intake) routeOf(source anchor.Source, r request.Request) route {
	switch {
	// Proofs travel in the tags of the head's own event, which a member lacks.
	case !in.Batch.Batches(source), len(r.Consistency) > 0:
		return ownEvent
	// A successor can be displaced before its batch completes, which no derived record could say.
	case in.Batch.Compact() && r.Supersedes == nil:
		return compactBatch
	}
	return eachBatch
}

// A round is some of a job's items, by their indexes, sorted by how they are stored.
type round struct {
	*Intake
	job     *job
	routes  map[route][]int
	members map[int]*member
	// rejected are the items that are bad, or that their predecessor refuses.
	rejected []int
	faults   []request.Item
}

// storeRound stores items of which none supersedes another.
func (in *Intake) storeRound(ctx context.Context, j *job, indexes []int) error {
	r := round{Intake: in, job: j, routes: map[route][]int{}, members: make(map[int]*member, len(indexes))}
	for _, i := range indexes {
		if err := r.admit(ctx, i); err != nil {
			return err
		}
	}
	if err := r.storeAlone(ctx); err != nil {
		return err
	}
	// Both windows are joined before either is waited for.
	awaitEach, err := r.joinWindow(ctx, eachBatch, &in.eachWindows, in.storeEach)
	if err != nil {
		return err
	}
	awaitCompact, err := r.joinWindow(ctx, compactBatch, &in.compactWindows, in.storeCompact)
	if err != nil {
		return err
	}
	return errors.Join(awaitEach(), awaitCompact())
}

// admit gives an item its route, or rejects it. Items are admitted in their order,
// since a successor is noted on its predecessor here.
func (r *round) admit(ctx context.Context, i int) error {
	item := r.job.items[i]
	source := anchor.Source(r.job.Source)
	if item.Fault == nil {
		r.members[i] = &member{
			id:        item.ID,
			claim:     item.Request.Claim(source),
			canonical: item.Canonical,
			private:   record.Private{OnBehalfOf: item.Request.OnBehalfOf, Request: record.Request(r.job.Origin, item.Bytes)},
		}
	}
	if item.Fault == nil && item.Request.Supersedes != nil {
		err := r.succeed(ctx, r.members[i].request())
		if err != nil && !errors.As(err, &item.Fault) {
			return err
		}
		r.job.progress()
	}
	if item.Fault != nil {
		r.rejected = append(r.rejected, i)
		r.faults = append(r.faults, item)
	} else {
		route := r.routeOf(source, item.Request)
		r.routes[route] = append(r.routes[route], i)
	}
	return nil
}

// storeAlone stores the rejections, and the anchors that get an event of their own.
// If signing fails, what needs no more of it is stored all the same.
func (r *round) storeAlone(ctx context.Context) error {
	rejections, err := r.reject(ctx, r.job.Source, r.faults)
	if err != nil {
		return err
	}
	fresh, err := r.leaveOutKnown(ctx, r.routes[ownEvent])
	if err != nil {
		return err
	}
	rejected := r.rejected
	for len(fresh)+len(rejected) > 0 {
		s, signErr := r.signSome(ctx, fresh)
		err := r.storeAndAnswer(ctx, append(s.signed, rejected...), append(s.records, rejections...))
		if err != nil || signErr != nil {
			return cmp.Or(err, signErr)
		}
		r.job.progress()
		fresh = s.unsigned
		rejected, rejections = nil, nil
	}
	return nil
}

func (r *round) storeAndAnswer(ctx context.Context, indexes []int, records []record.Record) error {
	if len(records) == 0 {
		return nil
	}
	entries, err := r.store(ctx, records)
	if err != nil {
		return err
	}
	for n, i := range indexes {
		r.job.answer(i, entries[n])
	}
	return nil
}

// leaveOutKnown answers the items that are anchors already, and returns the rest.
func (r *round) leaveOutKnown(ctx context.Context, indexes []int) (fresh []int, err error) {
	if len(indexes) == 0 {
		return nil, nil
	}
	unknown, _, err := r.Index.Unknown(idsOf(r.membersAt(indexes)))
	if err != nil {
		return nil, err
	}
	for n, i := range indexes {
		if _, isNew := slices.BinarySearch(unknown, n); isNew {
			fresh = append(fresh, i)
		} else if err := r.answerWithLatest(ctx, i); err != nil {
			return nil, err
		}
	}
	return fresh, nil
}

func (r *round) membersAt(indexes []int) []*member {
	members := make([]*member, len(indexes))
	for n, i := range indexes {
		members[n] = r.members[i]
	}
	return members
}

// answerWithLatest reads nothing for a queued request. A compact member's record would
// cost the unpacking of its list.
func (r *round) answerWithLatest(ctx context.Context, i int) error {
	if r.job.entries == nil {
		return r.Journal.Loss().Err()
	}
	e, err := r.Journal.Known(ctx, r.members[i].key())
	r.job.answer(i, e)
	return err
}

// joinWindow adds a route's items to a window, and returns what waits for their records.
func (r *round) joinWindow(ctx context.Context, route route, ws *windows, store batchStore) (await func() error, err error) {
	// A caller gets a repeat's record at once. Queued ones are left out as the window
	// closes, which spares each new request a look-up.
	fresh := r.routes[route]
	if r.job.entries != nil {
		fresh, err = r.leaveOutKnown(ctx, fresh)
	}
	if err == nil && len(fresh) > 0 {
		err = r.canSign(ctx)
	}
	if err != nil || len(fresh) == 0 {
		return func() error { return nil }, err
	}
	w := r.join(ctx, ws, store, r.membersAt(fresh))
	return func() error {
		if err := w.wait(ctx); err != nil || r.job.entries == nil {
			return err
		}
		return parallel.For(len(fresh), func(n int) error {
			i := fresh[n]
			e, ok, err := w.stored(r.members[i].id)
			if err == nil && !ok {
				return r.answerWithLatest(ctx, i)
			}
			r.job.answer(i, e)
			return err
		})
	}, nil
}
