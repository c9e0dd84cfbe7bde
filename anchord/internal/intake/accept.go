package intake

import (
	"context"
	"errors"
	"fmt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/parallel"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// A Message is one request, or an array of them.
type Message struct {
	// Source is the end of the subject, not yet checked.
	Source string
	Data   []byte
	// Origin says where the message arrived, for the record's evidence.
	Origin string
}

// A job is a message that has been read.
type job struct {
	Message
	items []request.Item
	// entries has each item's record once it is stored.
	entries []journal.Entry
	// progress is called whenever some of the items have been stored.
	progress func()
}

func newJob(m Message, items []request.Item) *job {
	return &job{Message: m, items: items, entries: make([]journal.Entry, len(items)), progress: func() {}}
}

// weight counts a job's requests. Each KiB of the message weighs at least as much
// as a request, and no job weighs more than is ever in hand.
func (in *Intake) weight(j *job) int64 {
	return min(int64(max(len(j.items), len(j.Data)>>10)), in.inHand())
}

// inHand bounds the weight of the jobs that one queue, or one source's calls, have
// under way. That bounds the writes that another source can find ahead of its own.
func (in *Intake) inHand() int64 {
	if in.Window > 0 {
		return maxMembers + request.MaxItems
	}
	return 2 * request.MaxItems
}

// Accept returns the current record of each request in the message, and whether
// it was an array. After an error some may have been stored; accepting the
// message again is safe.
func (in *Intake) Accept(ctx context.Context, m Message) (entries []journal.Entry, array bool, err error) {
	j := newJob(m, request.Parse(m.Source, m.Data))
	err = in.acceptUnqueued(ctx, j)
	return j.entries, j.items[0].Index != nil, err
}

// acceptUnqueued first waits for room among its source's other such jobs.
func (in *Intake) acceptUnqueued(ctx context.Context, j *job) error {
	limits, release := in.limitsOf(j.Source)
	defer release()
	weight := in.weight(j)
	if err := limits.room.Acquire(ctx, weight); err != nil {
		return fmt.Errorf("wait for this source's earlier requests: %w", err)
	}
	defer limits.room.Release(weight)
	return in.accept(ctx, j)
}

// accept stores the items in rounds: one whose predecessor is earlier in the
// same array waits until that has been stored.
func (in *Intake) accept(ctx context.Context, j *job) error {
	todo := make([]int, len(j.items))
	for i := range todo {
		todo[i] = i
	}
	for len(todo) > 0 {
		var now, later []int
		unstored := map[anchor.ID]bool{}
		for _, i := range todo {
			if old := j.items[i].Request.Supersedes; old != nil && unstored[*old] {
				later = append(later, i)
			} else {
				now = append(now, i)
			}
			unstored[j.items[i].ID] = true
		}
		if err := in.round(ctx, j, now); err != nil {
			return err
		}
		j.progress()
		todo = later
	}
	return nil
}

func (in *Intake) round(ctx context.Context, j *job, indexes []int) error {
	records, err := in.admit(ctx, j, indexes)
	if err != nil {
		return err
	}
	// Members go to a window, unless they are anchors already.
	var alone, batched selection
	for n, r := range records {
		switch i := indexes[n]; {
		case r.State != "":
			alone.add(i, r)
		case in.Index.Has(r.AnchorID):
			j.entries[i], err = in.Journal.Latest(ctx, journal.KeyOf(r))
			if err != nil {
				return err
			}
		default:
			batched.add(i, r)
		}
	}
	if err := alone.store(ctx, j.entries, in.store); err != nil {
		return err
	}
	return batched.store(ctx, j.entries, in.join)
}

// A selection is some first records, and where in a list their entries belong.
type selection struct {
	indexes []int
	records []record.Record
}

func (s *selection) add(i int, r record.Record) {
	s.indexes = append(s.indexes, i)
	s.records = append(s.records, r)
}

func (s *selection) store(ctx context.Context, list []journal.Entry, store func(context.Context, []record.Record) ([]journal.Entry, error)) error {
	if len(s.records) == 0 {
		return nil
	}
	entries, err := store(ctx, s.records)
	for n := 0; n < len(entries) && err == nil; n++ {
		list[s.indexes[n]] = entries[n]
	}
	return err
}

// admit returns the first record that each item would have. A member's has no
// state yet. Signing uses every core; what touches other anchors keeps its order.
func (in *Intake) admit(ctx context.Context, j *job, indexes []int) ([]record.Record, error) {
	records := make([]record.Record, len(indexes))
	err := parallel.For(len(indexes), func(n int) (err error) {
		if item := j.items[indexes[n]]; item.Fault == nil {
			records[n], err = in.begin(j.Message, item)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var faulty []request.Item
	var places []int
	for n, i := range indexes {
		item := j.items[i]
		if item.Fault == nil && item.Request.Supersedes != nil {
			err := in.succeed(ctx, records[n])
			if err != nil && !errors.As(err, &item.Fault) {
				return nil, err
			}
			j.progress()
		}
		if item.Fault != nil {
			faulty = append(faulty, item)
			places = append(places, n)
		}
	}
	rejections, err := in.reject(ctx, j.Source, faulty)
	if err != nil {
		return nil, err
	}
	for k, n := range places {
		records[n] = rejections[k]
	}
	return records, nil
}

func (in *Intake) begin(m Message, item request.Item) (r record.Record, err error) {
	claim, basis := item.Request.Claim(anchor.Source(m.Source)), record.Request(m.Origin, item.Bytes)
	if in.Window > 0 {
		r = record.Record{AnchorID: item.ID, Source: claim.Source, Claim: &claim, Evidence: []record.Evidence{basis}}
	} else {
		r, err = in.sign(claim, basis)
	}
	r.OnBehalfOf = item.Request.OnBehalfOf
	return r, err
}
