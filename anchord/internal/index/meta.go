package index

import (
	"time"

	"github.com/go-json-experiment/json"
	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// load returns the zero value for a key that was never saved.
func load[T any](tx *bolt.Tx, key []byte) (v T, err error) {
	if data := tx.Bucket(metaBucket).Get(key); data != nil {
		err = json.Unmarshal(data, &v)
	}
	return v, err
}

func view[T any](x *Index, key []byte) (v T, err error) {
	err = x.db.View(func(tx *bolt.Tx) error {
		v, err = load[T](tx, key)
		return err
	})
	return v, err
}

func save[T any](tx *bolt.Tx, key []byte, v T) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return tx.Bucket(metaBucket).Put(key, data)
}

// A Pass is how far the re-reading of one relay has come, kept so that restarts
// do not starve the last anchors. The journal does not give it; losing it only
// starts a pass early.
type Pass struct {
	Began time.Time `json:"began"`
	// After is the last anchor read. It is nil between passes.
	After *anchor.ID `json:"after"`
}

// Pass returns a relay's pass.
func (x *Index) Pass(url string) (Pass, error) { return view[Pass](x, []byte(relayPrefix+url)) }

// SavePass keeps a relay's pass.
func (x *Index) SavePass(url string, p Pass) error {
	return x.db.Update(func(tx *bolt.Tx) error { return save(tx, []byte(relayPrefix+url), p) })
}
