package intake

import (
	"context"
	"fmt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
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
	// entries has each item's record once it is stored. It is nil if nobody waits for those.
	entries []journal.Entry
	// progress is called whenever some of the items have been stored.
	progress func()
}

func newJob(m Message, items []request.Item) *job {
	return &job{Message: m, items: items, progress: func() {}}
}

func (j *job) answer(i int, e journal.Entry) {
	if j.entries != nil {
		j.entries[i] = e
	}
}

// weight counts a job's requests. Each KiB of the message weighs at least as much
// as a request, and no job weighs more than is ever in hand.
func (in *Intake) weight(j *job) int64 {
	return min(int64(max(len(j.items), len(j.Data)>>10)), in.inHand())
}

// inHand bounds the weight of the jobs that one queue, or one source's calls, have
// under way. That bounds the writes that another source can find ahead of its own.
func (in *Intake) inHand() int64 {
	if in.Batch.Window.Duration > 0 {
		return record.MaxMembers + request.MaxItems
	}
	return 2 * request.MaxItems
}

// Accept returns the current record of each request in the message, and whether
// it was an array. After an error some may have been stored; accepting the
// message again is safe.
func (in *Intake) Accept(ctx context.Context, m Message) (entries []journal.Entry, array bool, err error) {
	j := newJob(m, request.Parse(m.Source, m.Data))
	j.entries = make([]journal.Entry, len(j.items))
	if in.Batch.Batches(anchor.Source(m.Source)) || in.Journal.HasCompactBatches() {
		err = in.Index.AwaitRebuild(ctx)
	}
	if err == nil {
		err = in.acceptUnqueued(ctx, j)
	}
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
		if err := in.storeRound(ctx, j, now); err != nil {
			return err
		}
		j.progress()
		todo = later
	}
	return nil
}
