package relay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"
)

// ErrSharded is a kind of [ErrCrowded], for a second in which every event that
// has a [ShardTag] was read, and none was seen to lack one. An honest signer's
// events are then all found. A dishonest one could have left the tag off an event
// to hide it, so no proof of absence may rest on such a scan.
var ErrSharded = fmt.Errorf("%w, and only those with a shard tag could be asked for", ErrCrowded)

const shardTagName = "b"

// ShardTag returns the tag by which [Client.Scan] divides a second that has more
// events than one answer holds. The byte should be evenly spread.
func ShardTag(b byte) nostr.Tag {
	// Some stores match a value anywhere in the tags, so two digits alone would not do.
	return nostr.Tag{shardTagName, fmt.Sprintf("shard:%02x", b)}
}

var shardValue = regexp.MustCompile(`^shard:[0-9a-f]{2}$`)

func hasShardTag(ev *nostr.Event) bool {
	tag := ev.Tags.Find(shardTagName)
	return tag != nil && shardValue.MatchString(tag[1])
}

// crowdedLimit is the most that any common relay returns when asked for it.
const crowdedLimit = 1000

// A crowdedSecond is one that filled an answer. There is no cursor within a
// second, so it is read through narrower filters.
type crowdedSecond struct {
	*scan
	at nostr.Timestamp
	// The relay gives at least fullSize events when asked for limit, so a smaller
	// answer is whole.
	limit, fullSize int
}

// exhaustSecond tries to read all of the second that full is of.
func (s *scan) exhaustSecond(ctx context.Context, filter nostr.Filter, full extent) error {
	filter.Until = new(full.oldest)
	if full.oldest > firstSecond {
		filter.Since = filter.Until
	}
	second := crowdedSecond{scan: s, at: full.oldest, limit: MaxLimit, fullSize: full.size()}
	if whole, err := second.readCounted(ctx, filter, full); whole || err != nil {
		return err
	}
	page, err := s.ask(ctx, filter, crowdedLimit)
	if err != nil {
		return err
	}
	if page.size() <= full.size() {
		return second.divide(ctx, filter, full)
	}
	if page.size() < crowdedLimit {
		if cut, err := s.mayBeCut(ctx, filter, page.size()); !cut || err != nil {
			return err
		}
	}
	second.limit = crowdedLimit
	second.fullSize = page.size()
	return second.divide(ctx, filter, page)
}

// divide reads the events of a filter whose answer was full. It tries first the
// ways that leave no doubt.
func (c crowdedSecond) divide(ctx context.Context, filter nostr.Filter, full extent) error {
	if _, halves := halve(filter, ""); halves != nil {
		return c.readHalves(ctx, halves)
	}
	if whole, err := c.fetchListed(ctx, filter, full); whole || err != nil {
		return err
	}
	allTagged := false
	if full.tagged > 0 && filter.Tags[shardTagName] == nil {
		whole, err := c.readShards(ctx, filter, shardGroups(shardsAtOnce), map[string]bool{})
		if err != nil {
			return err
		}
		allTagged = whole && full.tagged == full.size()
	}
	if allTagged {
		c.sharded = cmp.Or(c.sharded, c.describe(ErrSharded))
	} else {
		c.gap = cmp.Or(c.gap, c.describe(ErrCrowded))
	}
	return nil
}

func (c crowdedSecond) describe(cause error) error {
	at := c.at.Time().UTC().Format(time.RFC3339)
	return fmt.Errorf("an answer of %d events is all of the second %s: %w", c.fullSize, at, cause)
}

func (c crowdedSecond) readHalves(ctx context.Context, halves []nostr.Filter) error {
	for _, half := range halves {
		page, err := c.ask(ctx, half, c.limit)
		if err == nil && page.size() >= c.fullSize {
			err = c.divide(ctx, half, page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// shardsAtOnce leaves room in a filter for a value of another tag.
const shardsAtOnce = 86

func shardGroups(size int) [][]string {
	var values []string
	for b := range 256 {
		values = append(values, ShardTag(byte(b))[1])
	}
	return slices.Collect(slices.Chunk(values, size))
}

// readShards asks for each group of shards, and halves one whose answer is full. It
// adds what comes to ids.
func (c crowdedSecond) readShards(ctx context.Context, filter nostr.Filter, groups [][]string, ids map[string]bool) (whole bool, err error) {
	whole = true
	read := func(part nostr.Filter) error {
		page, err := c.ask(ctx, part, c.limit)
		maps.Copy(ids, page.ids)
		if err != nil || page.size() < c.fullSize {
			return err
		}
		halves := divide(part.Tags[shardTagName], 2)
		halvesWhole, err := c.readShards(ctx, filter, halves, ids)
		whole = whole && halvesWhole && halves != nil
		return err
	}
	for _, values := range groups {
		if err := c.client.inParts(withTag(filter, shardTagName, values), read); err != nil {
			return false, err
		}
	}
	return whole, nil
}

// readCounted asks the relay how many events the second has, and reads that many by
// shard. It reports whether they all came, which leaves no room for one without the
// tag. As in fetchListed, a relay that fails at it may still be read in another way.
func (c crowdedSecond) readCounted(ctx context.Context, filter nostr.Filter, full extent) (whole bool, err error) {
	fitsShards := tagList.length(filter) <= 1 && filter.Tags[shardTagName] == nil
	if full.tagged < full.size() || !fitsShards || !c.client.document(ctx).supports(45) {
		return false, nil
	}
	counted, err := c.client.count(ctx, filter)
	if err != nil || counted < full.size() || !c.countIsUncapped(ctx, filter, counted) {
		return false, ctx.Err()
	}
	ids := maps.Clone(full.ids)
	if len(ids) < counted {
		// Shards are uneven, so each answer is meant to be four fifths full.
		atOnce := min(max(256*c.fullSize*4/5/counted, 1), shardsAtOnce)
		_, err = c.readShards(ctx, filter, shardGroups(atOnce), ids)
	}
	if err != nil || len(ids) != counted {
		return false, err
	}
	// An event that came since the count could be standing in for one that is hidden.
	again, err := c.client.count(ctx, filter)
	return err == nil && again == counted, ctx.Err()
}

// countIsUncapped reports whether the relay can count past a number. Some stores cap a
// count silently too, so it is asked to count all the same authors' events.
func (s *scan) countIsUncapped(ctx context.Context, filter nostr.Filter, counted int) bool {
	if wider, ok := widened(filter); ok && counted >= s.largestCount {
		larger, _ := s.client.count(ctx, wider) // a failure shows nothing
		s.largestCount = max(s.largestCount, larger)
	}
	return counted < s.largestCount
}

// fetchListed has the relay list the second's ids by NIP-77, and fetches those
// that are new. It reports whether that is known to be all. A relay that fails at
// it may still be read in another way, so only the end of ctx is an error.
func (c crowdedSecond) fetchListed(ctx context.Context, filter nostr.Filter, full extent) (whole bool, err error) {
	if !c.client.document(ctx).supports(77) {
		return false, nil
	}
	listed, err := c.client.listIDs(ctx, filter)
	if err != nil {
		return false, ctx.Err()
	}
	byID := filter
	byID.IDs = slices.DeleteFunc(slices.Clone(listed), c.has)
	if len(byID.IDs) > 0 {
		err := c.client.inParts(byID, func(part nostr.Filter) error { return c.fetchIDs(ctx, part) })
		if err != nil {
			return false, ctx.Err()
		}
	}
	// khatru gives an empty list for a failed query, so the list must agree with paging.
	inBoth := 0
	for _, id := range listed {
		if !c.has(id) {
			return false, nil
		}
		if full.ids[id] {
			inBoth++
		}
	}
	return inBoth == full.size() && c.isUncapped(ctx, filter, len(listed)), nil
}

// isUncapped reports whether a list of so many ids is all. Some stores cap a list
// silently too, so the relay is asked for a longer one of the same authors' events.
func (c crowdedSecond) isUncapped(ctx context.Context, filter nostr.Filter, listed int) bool {
	var longer []string
	if wider, ok := widened(filter); ok {
		wider.Limit = listed + 1
		longer, _ = c.client.listIDs(ctx, wider) // a failure shows nothing
	}
	switch {
	case len(longer) > listed:
		return true
	case len(longer) == listed && len(c.seenOf(filter)) > listed:
		return false
	default:
		return listed > c.fullSize && listed != c.client.document(ctx).Limits.MaxLimit
	}
}
