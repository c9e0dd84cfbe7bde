// Package checksum guards stores that panic, or give wrong answers, when their files
// are damaged. A clean stop leaves a checksum beside the store, and the next start
// compares it before the store is opened. After a crash there is none.
package checksum

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/nostranchor/nostr-anchor/anchord/internal/durable"
)

// ErrChanged is the error for a store that is not as it was left.
var ErrChanged = errors.New("it has changed since the daemon stopped")

func fileOf(store string) string { return store + ".checksum" }

// Write leaves the checksum of a closed store, which is a file or a folder.
func Write(store string) error {
	sum, err := of(store)
	if err != nil {
		return err
	}
	return durable.WriteFile(fileOf(store), []byte(sum))
}

// Verify reports false if there is no checksum. It removes one that matches, since
// the store is about to change.
func Verify(store string) (verified bool, err error) {
	want, err := os.ReadFile(fileOf(store))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	have, err := of(store)
	if err != nil {
		return false, err
	}
	if have != string(want) {
		return false, ErrChanged
	}
	return true, Remove(store)
}

// Remove deletes a store's checksum, if it has one.
func Remove(store string) error { return os.RemoveAll(fileOf(store)) }

// of names the files from the store, so that data_dir can be moved.
func of(store string) (string, error) {
	store, err := filepath.EvalSymlinks(store)
	if err != nil {
		return "", err
	}
	var files []string
	err = filepath.WalkDir(store, func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files = append(files, name[len(store):])
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return dirhash.Hash1(files, func(name string) (io.ReadCloser, error) { return os.Open(store + name) })
}
