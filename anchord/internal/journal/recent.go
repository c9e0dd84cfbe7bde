package journal

import (
	"cmp"
	"sync"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// maxRecent bounds each generation of a recent.
const maxRecent = 4096

// A recent holds the records that this daemon has just written, so that reading
// them back from the tail needs no parsing. They are found by the hash of their
// bytes, so a record that lost its race is simply never asked for.
type recent struct {
	mu         sync.Mutex
	new, older map[digest.Digest]*write
}

func (r *recent) add(w *write) {
	sum := digest.Sum(w.msg.Data)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.new == nil || len(r.new) >= maxRecent {
		r.new, r.older = map[digest.Digest]*write{}, r.new
	}
	r.new[sum] = w
}

func (r *recent) take(subject string, data []byte) (record.Stored, bool) {
	sum := digest.Sum(data)
	r.mu.Lock()
	defer r.mu.Unlock()
	w := cmp.Or(r.new[sum], r.older[sum])
	delete(r.new, sum)
	delete(r.older, sum)
	if w == nil || w.msg.Subject != subject {
		return record.Stored{}, false
	}
	return w.entry.Stored, true
}
