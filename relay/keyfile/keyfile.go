// Package keyfile keeps the signing key on disk. Nothing here overwrites a key
// or puts one in an error.
package keyfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Read returns the key in a file, written as hex or as an nsec.
func Read(name string) (*relay.Key, error) {
	data, err := text.ReadFile(name, 4096)
	if err != nil {
		if _, notAPath := relay.ParseKey(filepath.Base(name)); notAPath == nil {
			return nil, errors.New("this is a key, not the name of a file that holds one")
		}
		return nil, err
	}
	key, err := relay.ParseKey(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return key, nil
}

// ReadOrCreate returns the key in a file, making one with mode 0600 if there
// is no such file.
func ReadOrCreate(name string) (key *relay.Key, created bool, err error) {
	if key, err := Read(name); !errors.Is(err, fs.ErrNotExist) {
		return key, false, err
	}
	if key, err = relay.GenerateKey(); err != nil {
		return nil, false, err
	}
	return key, true, Create(name, []byte(key.SecretHex()+"\n"))
}

// Create writes a new file that only its owner can read. A crash leaves either
// no file or all of it, so nothing is signed by a key that was then lost.
func Create(name string, data []byte) error {
	temp, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link fails if the name is taken.
	if err := os.Link(temp.Name(), name); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
