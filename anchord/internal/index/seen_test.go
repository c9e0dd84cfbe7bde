package index

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestASharedNameIsFoundInAnySegment(t *testing.T) {
	dir := t.TempDir()
	x := new(Index)
	var err error
	x.keys, err = openKeyStore(filepath.Join(dir, "keys"))
	check(t, err)
	x.db, err = bolt.Open(filepath.Join(dir, "db"), 0o600, boltOptions)
	check(t, err)
	t.Cleanup(func() { check(t, x.abandon()) })

	seq := uint64(0)
	addHash := func(source anchor.Source, scope *digest.Digest) (shared bool) {
		seq++
		a := anchorKeys{id: anchor.ID(digest.Sum(fmt.Append(nil, seq))), source: source, scope: scope}
		check(t, x.loadSeenNames())
		check(t, x.keys.write(seq, 1, func(w keyWriter) error { return w.add(a, place{seq, ownRecord}) }))
		check(t, x.db.Update(func(tx *bolt.Tx) error {
			if _, err := tx.CreateBucketIfNotExists(filterBucket); err != nil {
				return err
			}
			names, err := x.maybeShared(tx, appendNames(nil, a))
			shared = len(names) > 0
			return err
		}))
		return shared
	}
	add := func(source anchor.Source, scope string) bool { return addHash(source, nameHash(scope)) }

	got := []bool{add("app", "a"), add("app", "b"), add("other", "a"), add("App", "b")}
	x.keys.anchors.Store(segmentSize)
	got = append(got, add("app", "c"), add("APP", "a"))
	x.seen = seenNames{} // as after a restart
	got = append(got, add("app", "c"), add("app", "b"), add("app", "d"))
	if want := []bool{false, false, false, true, false, true, true, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	sameFingerprint := nameHash("a")
	sameFingerprint[shortKeyLen-1]++
	if addHash("other", sameFingerprint) {
		t.Error("a full segment's false match was not ruled out")
	}
}
