package index

import (
	"fmt"
	"path/filepath"
	"syscall"
)

// Badger writes through mapped files, so on a full disk it crashes the program where
// another store would return an error. It is therefore used only while there is room.
const (
	bytesPerAnchor = 150
	// maxMerge is about the most that one of its merges writes.
	maxMerge = 128 << 20
	minRoom  = 256 << 10
)

// checkRoom fails unless a store of that many anchors could write them all again.
func checkRoom(dir string, anchors uint64) error {
	need := minRoom + 2*min(anchors*bytesPerAnchor, maxMerge)
	if free, known := freeBytes(filepath.Dir(dir)); known && free < need {
		return fmt.Errorf("%s needs %d KiB to spare: %w", dir, need>>10, syscall.ENOSPC)
	}
	return nil
}
