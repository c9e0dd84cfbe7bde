//go:build unix

package keyfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

// stranger is a user and a group that the test is not.
const stranger = 54321

func chown(t *testing.T, name string, uid, gid int) {
	t.Helper()
	err := os.Chown(name, uid, gid)
	if err != nil {
		t.Skip("only root can give a file away:", err)
	}
}

// mount returns a name that leads to the file as a Kubernetes secret's does.
func mount(t *testing.T, file string) string {
	t.Helper()
	dir := t.TempDir()
	name := filepath.Join(dir, "key")
	err := errors.Join(
		os.Symlink(filepath.Dir(file), filepath.Join(dir, "..data")),
		os.Symlink(filepath.Join("..data", filepath.Base(file)), name),
	)
	if err != nil {
		t.Fatal(err)
	}
	return name
}

func TestWhoMayReadAKey(t *testing.T) {
	us, ours := os.Geteuid(), os.Getegid()
	for name, c := range map[string]struct {
		mode     fs.FileMode
		uid, gid int
		accepted bool
	}{
		"our group":                 {0o440, us, ours, true},
		"another user's, our group": {0o640, stranger, ours, true},
		"a careless umask":          {0o640, us, ours, false},
		"another group":             {0o440, us, stranger, false},
		"our group may write":       {0o460, us, ours, false},
		"anyone":                    {0o444, us, ours, false},
	} {
		t.Run(name, func(t *testing.T) {
			file := save(t, secret, c.mode)
			chown(t, file, c.uid, c.gid)
			for _, path := range []string{file, mount(t, file)} {
				_, err := keyfile.Read(path)
				refused := err != nil && strings.Contains(err.Error(), "run `chmod 600 "+path)
				if c.accepted && err != nil || !c.accepted && !refused {
					t.Errorf("%s: got %v", path, err)
				}
			}
		})
	}
}

func TestASupplementaryGroupMayReadAKey(t *testing.T) {
	file := save(t, secret, 0o440)
	chown(t, file, os.Geteuid(), stranger)
	groups, err := os.Getgroups()
	if err != nil {
		t.Fatal(err)
	}
	err = syscall.Setgroups(append(groups, stranger))
	if err != nil {
		t.Skip("only root can join a group:", err)
	}
	defer func() { _ = syscall.Setgroups(groups) }()
	_, err = keyfile.Read(mount(t, file))
	if err != nil {
		t.Error(err)
	}
}

func TestAnEncryptedKeyAndItsPassphraseArePrivateToo(t *testing.T) {
	for _, c := range []struct{ key, passphrase fs.FileMode }{{0o604, 0o600}, {0o600, 0o644}} {
		_, err := keyfile.Open(save(t, sealed, c.key), keyfile.PassphraseIn(save(t, "nostr", c.passphrase)))
		if err == nil || !strings.Contains(err.Error(), "chmod 600") {
			t.Errorf("with the modes %v: got %v", c, err)
		}
	}
}

func TestACredentialMayHaveAnACL(t *testing.T) {
	name := save(t, secret, 0o640)
	t.Setenv("CREDENTIALS_DIRECTORY", filepath.Dir(name))
	_, err := keyfile.Read(name)
	if err != nil {
		t.Error(err)
	}
}
