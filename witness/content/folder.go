// Package content checks what a manifest's steps refer to: AER-1 receipts, and
// the bytes that a ledger keeps outside its chain. It is specified in
// docs/evidence.md.
//
// Files are found by what they hold. No id or reference is ever used as a path.
package content

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// The limits of a folder.
const (
	MaxFiles        = 100_000
	MaxReceiptBytes = 16 << 20
	MaxContentBytes = 1 << 30
)

// shownBytes bounds how much of a payload is kept to be shown.
const shownBytes = 4 << 10

// walk calls read for each regular file, passing over hidden files and folders.
func walk(dir fs.FS, read func(name string, f fs.File, size int64) error) error {
	count := 0
	return fs.WalkDir(dir, ".", func(name string, d fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			return err
		case hidden && d.IsDir():
			return fs.SkipDir
		case hidden || d.IsDir():
			return nil
		}
		if count++; count > MaxFiles {
			return fmt.Errorf("it holds more than the limit of %d files", MaxFiles)
		}
		info, err := fs.Stat(dir, name)
		if err != nil || !info.Mode().IsRegular() { // opening a pipe would block
			return err
		}
		f, err := dir.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		return strictjson.In(name, read(name, f, info.Size()))
	})
}

const tombstoneVersion = 1

// A Tombstone is its author's statement that content was erased on purpose.
//
//	{"tombstone_version": 1, "ref": "run://run-0001/4/91ae3165840c60f3",
//	 "erased_at": "2026-10-01T09:00:00Z", "reason": "retention period ended"}
type Tombstone struct {
	// Ref is a receipt's id, or a ledger's reference.
	Ref      string    `json:"ref"`
	ErasedAt time.Time `json:"erased_at"`
	Reason   string    `json:"reason"`
}

// tombstones are found by their Ref.
type tombstones map[string]Tombstone

// take keeps the file if it is a tombstone, and reports whether it is one.
func (t tombstones) take(o strictjson.Object, data []byte) (bool, error) {
	if _, marked := o["tombstone_version"]; !marked {
		return false, nil
	}
	var stone Tombstone
	if err := strictjson.Unmarshal(data, "tombstone", "tombstone_version", tombstoneVersion, &stone); err != nil {
		return true, err
	}
	if stone.Ref == "" || stone.ErasedAt.IsZero() || stone.Reason == "" {
		return true, errors.New("a tombstone needs ref, erased_at and reason")
	}
	if earlier, ok := t[stone.Ref]; ok && (earlier.Reason != stone.Reason || !earlier.ErasedAt.Equal(stone.ErasedAt)) {
		return true, fmt.Errorf("another tombstone says something else of %s", text.Quote(stone.Ref))
	}
	t[stone.Ref] = stone
	return true, nil
}
