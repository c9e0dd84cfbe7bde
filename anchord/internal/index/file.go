package index

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/checksum"
)

// A commit frees thousands of pages, and the default list of them is searched for each.
var boltOptions = &bolt.Options{FreelistType: bolt.FreelistMapType}

// openFile opens an index file that shows no damage. After a crash it has no checksum,
// and only its structure can be checked.
func openFile(file string) (db *bolt.DB, s summary, err error) {
	if _, err := os.Stat(file); err != nil {
		return nil, s, err
	}
	verified, err := checksum.Verify(file)
	if err != nil {
		return nil, s, err
	}
	err = catchDamage(func() (err error) {
		if db, err = bolt.Open(file, 0o600, boltOptions); err != nil {
			return err
		}
		return db.View(func(tx *bolt.Tx) (err error) {
			if !verified {
				err = tx.ForEach(func(_ []byte, b *bolt.Bucket) error { return readEveryPage(b) })
			}
			if err == nil {
				s, err = readSummary(tx)
			}
			return err
		})
	})
	return db, s, err
}

func readEveryPage(b *bolt.Bucket) error {
	return b.ForEachBucket(func(name []byte) error { return readEveryPage(b.Bucket(name)) })
}

var errDamaged = errors.New("its file is damaged")

// catchDamage turns a panic, or a read past the end of the mapped file, into an error.
func catchDamage(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return use()
}

// Remove deletes an index that is not open, and with it what it remembers.
func Remove(file string) error {
	return errors.Join(checksum.Remove(file), os.RemoveAll(file), removeKeyStore(keysDir(file)))
}

// keysDir is the key store's folder, beside the file.
func keysDir(file string) string { return strings.TrimSuffix(file, filepath.Ext(file)) + ".keys" }
