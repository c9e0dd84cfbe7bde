package relay

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nbd-wtf/go-nostr"
)

// The smallest limits of common relays: strfry's on kinds, and that of
// eventstore's SQL stores on tag values.
const (
	maxKinds  = 3
	maxValues = 100
)

// A list names one of a filter's lists, in the word that relays use for it.
type list string

const (
	kindList   list = "kind"
	authorList list = "author"
	idList     list = "id"
	tagList    list = "tag"
)

var lists = []list{kindList, authorList, idList, tagList}

// length counts the values of all tags together, as relays do.
func (l list) length(f nostr.Filter) int {
	switch l {
	case kindList:
		return len(f.Kinds)
	case authorList:
		return len(f.Authors)
	case idList:
		return len(f.IDs)
	default:
		total := 0
		for _, values := range f.Tags {
			total += len(values)
		}
		return total
	}
}

// split divides the list evenly among some filters, which together match what f
// matches. It returns nil if there is nothing to divide.
func (l list) split(f nostr.Filter, parts int) (filters []nostr.Filter) {
	switch l {
	case kindList:
		for _, f.Kinds = range divide(f.Kinds, parts) {
			filters = append(filters, f)
		}
	case authorList:
		for _, f.Authors = range divide(f.Authors, parts) {
			filters = append(filters, f)
		}
	case idList:
		for _, f.IDs = range divide(f.IDs, parts) {
			filters = append(filters, f)
		}
	default:
		name := longestTag(f)
		for _, values := range divide(f.Tags[name], parts) {
			filters = append(filters, withTag(f, name, values))
		}
	}
	return filters
}

func divide[T any](values []T, parts int) [][]T {
	if len(values) < 2 {
		return nil
	}
	return slices.Collect(slices.Chunk(values, (len(values)+parts-1)/parts))
}

func longestTag(f nostr.Filter) (longest string) {
	for name, values := range f.Tags {
		if len(values) > len(f.Tags[longest]) {
			longest = name
		}
	}
	return longest
}

func withTag(f nostr.Filter, name string, values []string) nostr.Filter {
	tags := nostr.TagMap{}
	maps.Copy(tags, f.Tags)
	tags[name] = values
	f.Tags = tags
	return f
}

// halve splits the list that a relay's complaint names, or else the longest.
func halve(f nostr.Filter, complaint string) (halved list, halves []nostr.Filter) {
	for _, l := range lists {
		candidate := l.split(f, 2)
		switch {
		case candidate == nil:
		case strings.Contains(strings.ToLower(complaint), " "+string(l)):
			return l, candidate
		case halves == nil || l.length(f) > halved.length(f):
			halved, halves = l, candidate
		}
	}
	return halved, halves
}

// filterLimits are what a relay's refusals have shown that it takes.
type filterLimits struct {
	mu      sync.Mutex
	lengths map[list]int
	// limit is the highest "limit" to ask for. Zero means that none was refused.
	limit int
}

func newFilterLimits() *filterLimits {
	return &filterLimits{lengths: map[list]int{kindList: maxKinds, authorList: maxValues, idList: maxValues, tagList: maxValues}}
}

// fit splits a filter that is over a limit. It returns nil for any other.
func (fl *filterLimits) fit(f nostr.Filter) []nostr.Filter {
	fl.mu.Lock()
	defer fl.mu.Unlock()
	for _, l := range lists {
		length, limit := l.length(f), fl.lengths[l]
		if length <= limit {
			continue
		}
		if parts := l.split(f, (length+limit-1)/limit); parts != nil {
			return parts
		}
	}
	return nil
}

func (fl *filterLimits) lower(l list, length int) {
	fl.mu.Lock()
	defer fl.mu.Unlock()
	fl.lengths[l] = min(fl.lengths[l], length)
}

// inParts runs filters that the relay takes, and that together match what the
// given one matches. It halves one that is refused, and stops at the first error
// that halving does not cure.
func (c *Client) inParts(filter nostr.Filter, run func(nostr.Filter) error) error {
	parts := c.filterLimits.fit(filter)
	if parts == nil {
		err := run(filter)
		refusal, refused := errors.AsType[*refusalError](err)
		if !refused || !refusal.mayBeAboutSize() {
			return err
		}
		var halved list
		halved, parts = halve(filter, refusal.text)
		if parts == nil {
			return err
		}
		// A refusal in other words may have been for any passing cause.
		if reasonFor(refusal.text) == filterTooLarge {
			c.filterLimits.lower(halved, halved.length(parts[0]))
		}
	}
	for _, part := range parts {
		if err := c.inParts(part, run); err != nil {
			return err
		}
	}
	return nil
}

func (e *refusalError) mayBeAboutSize() bool {
	why := reasonFor(e.text)
	isAboutUs := classify(e.text) == authRequired || strings.Contains(e.text, "restricted:")
	return why == filterTooLarge || why == otherReason && !isAboutUs
}

// maxLimit returns the highest "limit" that the relay takes, or zero if it is not known.
func (c *Client) maxLimit(s *session) int {
	stated := s.document.Load().Limits.MaxLimit
	c.filterLimits.mu.Lock()
	defer c.filterLimits.mu.Unlock()
	if c.filterLimits.limit == 0 {
		return stated
	}
	return atMost(c.filterLimits.limit, stated)
}

// lowerLimit follows a relay that refuses a high "limit", where most cut it.
func (c *Client) lowerLimit(ctx context.Context, refused int) {
	stated := c.document(ctx).Limits.MaxLimit
	if stated > 0 && stated < refused || refused <= smallestUsualCap {
		return
	}
	c.filterLimits.mu.Lock()
	defer c.filterLimits.mu.Unlock()
	c.filterLimits.limit = atMost(max(refused/2, smallestUsualCap), c.filterLimits.limit)
}
