// Package lists reads the lists of batches, for the daemon and for its clients.
package lists

import (
	"fmt"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// IDs returns those of a list's pieces.
func IDs(pieces []record.Record) (ids []anchor.ID) {
	for _, piece := range pieces {
		ids = append(ids, piece.AnchorID)
	}
	return ids
}

// maxCached bounds the bytes of the unpacked lists that are kept, bar the newest.
const maxCached = 16 << 20

// A Cache keeps the lists that were used last, since to unpack one costs about a
// microsecond for each member, and every derived record needs its whole list.
type Cache struct {
	opening singleflight.Group

	mu    sync.Mutex
	lists *simplelru.LRU[string, *record.Members]
	bytes int
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	c := new(Cache)
	c.lists, _ = simplelru.NewLRU(math.MaxInt, func(_ string, m *record.Members) { c.bytes -= sizeOf(m) }) // only a size below one fails
	return c
}

// keyOf names the pieces, since two daemons may pack one batch with other private lists.
func keyOf(list record.List) string { return fmt.Sprint(list.Claims, list.Private) }

func sizeOf(m *record.Members) int {
	const perMember = 150 // its id, its share of the tree, and two slices
	size := 1 << 10
	for i := range m.IDs {
		size += perMember + len(m.Claims[i]) + len(m.Private[i])
	}
	return size
}

// Put keeps the members that a list has.
func (c *Cache) Put(list record.List, m *record.Members) {
	key := keyOf(list)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lists.Remove(key)
	c.lists.Add(key, m)
	c.bytes += sizeOf(m)
	for c.bytes > maxCached && c.lists.Len() > 1 {
		c.lists.RemoveOldest()
	}
}

// Get returns a compact batch's members, and calls open if they are not kept.
func (c *Cache) Get(batch record.Record, open func() (*record.Members, error)) (*record.Members, error) {
	key := keyOf(*batch.List)
	c.mu.Lock()
	m, kept := c.lists.Get(key)
	c.mu.Unlock()
	// A record that only borrows another batch's pieces must fail in open.
	if kept && m.Batch().Root == batch.Claim.Root {
		return m, nil
	}
	opened, err, _ := c.opening.Do(batch.AnchorID.String()+key, func() (any, error) {
		m, err := open()
		if err == nil {
			c.Put(*batch.List, m)
		}
		return m, err
	})
	return opened.(*record.Members), err
}
