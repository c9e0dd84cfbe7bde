package journal

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const maxRecent = 8192

// A recent holds the records that this daemon has just written, so that reading
// them back from the tail needs no parsing. They are found by the hash of their
// bytes, so a record that lost its race is simply never asked for.
type recent struct {
	writes *lru.Cache[digest.Digest, *write]
}

func newRecent() recent {
	writes, _ := lru.New[digest.Digest, *write](maxRecent) // only a size below one fails
	return recent{writes}
}

func (r recent) add(w *write) { r.writes.Add(digest.Sum(w.msg.Data), w) }

func (r recent) take(subject string, data []byte) (record.Stored, bool) {
	sum := digest.Sum(data)
	w, ok := r.writes.Peek(sum)
	if !ok || w.msg.Subject != subject {
		return record.Stored{}, false
	}
	r.writes.Remove(sum)
	return w.entry.Stored, true
}
