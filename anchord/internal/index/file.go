package index

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
)

// bbolt has no checksums, and panics on a damaged file. So a clean stop leaves the
// file's SHA-256 beside it. After a crash there is none, and only the file's
// structure can be checked.

func checksumFile(file string) string { return file + ".sha256" }

// A commit frees thousands of pages, and the default list of them is searched for each.
var boltOptions = &bolt.Options{FreelistType: bolt.FreelistMapType}

// openFile opens an index file that shows no damage.
func openFile(file string) (db *bolt.DB, s summary, err error) {
	if _, err := os.Stat(file); err != nil {
		return nil, s, err
	}
	verified, err := verifyChecksum(file)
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

// verifyChecksum also removes the checksum, since the file is about to change.
func verifyChecksum(file string) (verified bool, err error) {
	want, err := os.ReadFile(checksumFile(file))
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	have, err := checksum(file)
	if err != nil {
		return false, err
	}
	if have != string(want) {
		return false, fmt.Errorf("%w: it has changed since the daemon stopped", errDamaged)
	}
	return true, os.Remove(checksumFile(file))
}

func writeChecksum(file string) error {
	sum, err := checksum(file)
	if err != nil {
		return err
	}
	return os.WriteFile(checksumFile(file), []byte(sum), 0o600)
}

func checksum(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return fmt.Sprintf("%x\n", hash.Sum(nil)), err
}

// Remove deletes an index that is not open, and with it what it remembers.
func Remove(file string) error {
	for _, name := range []string{checksumFile(file), file} {
		if err := os.Remove(name); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
