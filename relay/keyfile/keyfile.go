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

// Read is [Open] for a key that is not encrypted.
func Read(name string) (*relay.Key, error) { return Open(name, nil) }

// Open returns the key in a file, written as hex, an nsec or an ncryptsec. It
// asks for the passphrase only for the last, and refuses a file that others can
// read. One of the process's own groups may read it, if the file is read-only or
// is another user's.
func Open(name string, passphrase Passphrase) (*relay.Key, error) {
	data, err := text.ReadFile(name, maxFile)
	if err != nil {
		if _, notAPath := relay.ParseKey(filepath.Base(name)); notAPath == nil || isEncrypted(filepath.Base(name)) {
			return nil, errors.New("this is a key, not the name of a file that holds one")
		}
		return nil, err
	}
	var key *relay.Key
	if !isEncrypted(string(data)) {
		key, err = relay.ParseKey(string(data))
	}
	if err == nil {
		err = checkPrivate(name)
	}
	if err == nil && key == nil {
		key, err = decrypt(string(data), passphrase)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return key, nil
}

const maxFile = 4096

// ReadSecret returns the text of a small file that is as secret as a key. It refuses one
// that others can read, as [Open] does.
func ReadSecret(name string) ([]byte, error) {
	data, err := text.ReadFile(name, maxFile)
	if err != nil {
		return nil, err
	}
	if err := checkPrivate(name); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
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
	if problem, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("create %s: %w", name, problem.Err) // not the temporary name
	} else if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link fails if the name is taken.
	if err := os.Link(temp.Name(), name); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %w, and is never overwritten", name, fs.ErrExist)
	} else if err != nil {
		return err
	}
	return syncDir(filepath.Dir(name))
}
