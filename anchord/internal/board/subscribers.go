package board

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

const (
	// A server does not answer a user who may not list consumers. These keep that
	// from slowing every other figure.
	listTimeout       = 1500 * time.Millisecond
	pauseAfterSilence = 30 * time.Second

	silence = "the server did not list the journal's consumers in time; anchord doctor says whether this user may ask"
)

// A lagReader finds how far each subscriber is behind.
type lagReader struct {
	mu       sync.Mutex
	silentAt time.Time
	// oldest has the last answer for each subscriber, so that the record at which
	// one has stopped is fetched only once.
	oldest map[position]time.Time
}

// A position is the sequence up to which a subscriber has acknowledged everything.
type position struct {
	name    string
	created int64
	seq     uint64
}

func (r *lagReader) read(ctx context.Context, j *journal.Journal) overview.Subscribers {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.silentAt) < pauseAfterSilence {
		return overview.Subscribers{Trouble: silence}
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	consumers, err := j.Subscribers(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		r.silentAt = time.Now()
		return overview.Subscribers{Trouble: silence}
	} else if err != nil {
		return overview.Subscribers{Trouble: err.Error()}
	}

	var lags []overview.Lag
	oldest := map[position]time.Time{}
	for _, c := range consumers {
		lag := overview.Lag{Name: c.Name, Records: c.NumPending + uint64(c.NumAckPending)}
		at := positionOf(c)
		lag.Since = r.oldest[at]
		if lag.Records > 0 && lag.Since.IsZero() {
			if lag.Since, err = oldestWaiting(ctx, j, c.Config, at.seq); err != nil {
				return overview.Subscribers{Trouble: err.Error()}
			}
		}
		oldest[at] = lag.Since
		lags = append(lags, lag)
	}
	r.oldest = oldest
	slices.SortFunc(lags, func(a, b overview.Lag) int { return cmp.Compare(a.Name, b.Name) })
	return overview.Subscribers{Lags: lags}
}

func positionOf(c *jetstream.ConsumerInfo) position {
	at := position{name: c.Name, created: c.Created.UnixNano(), seq: c.Delivered.Stream}
	if c.NumAckPending > 0 {
		at.seq = c.AckFloor.Stream
	}
	return at
}

// oldestWaiting returns when the consumer's first record after a sequence was stored.
func oldestWaiting(ctx context.Context, j *journal.Journal, c jetstream.ConsumerConfig, after uint64) (oldest time.Time, err error) {
	filters := c.FilterSubjects
	if len(filters) == 0 {
		filters = []string{cmp.Or(c.FilterSubject, ">")}
	}
	for _, filter := range filters {
		stored, err := j.StoredAfter(ctx, after, filter)
		if err != nil {
			return time.Time{}, err
		}
		if oldest.IsZero() || !stored.IsZero() && stored.Before(oldest) {
			oldest = stored.UTC()
		}
	}
	return oldest, nil
}
