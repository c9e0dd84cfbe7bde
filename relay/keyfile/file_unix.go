//go:build unix

package keyfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// checkPrivate follows links, since Kubernetes mounts a secret behind two.
func checkPrivate(name string) error {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	forbidden := fs.FileMode(0o066)
	if isCredential(name) || isGrantedToOurGroup(info) {
		forbidden = 0o026
	}
	mode := info.Mode().Perm()
	if mode&forbidden != 0 {
		return fmt.Errorf("others can read or write it (mode %04o); run `chmod 600 %s`", mode, name)
	}
	return nil
}

// isCredential reports whether systemd gave us the file. It does so through an
// ACL, whose mask shows as the group's permissions.
func isCredential(name string) bool {
	dir := os.Getenv("CREDENTIALS_DIRECTORY")
	return dir != "" && filepath.Dir(name) == filepath.Clean(dir)
}

// isGrantedToOurGroup reports whether the file was handed to this process by way
// of a group. Our own file of mode 0640 was not: a careless umask makes those.
func isGrantedToOurGroup(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !isOurGroup(int(stat.Gid)) {
		return false
	}
	isReadOnly := info.Mode()&0o200 == 0
	return isReadOnly || int(stat.Uid) != os.Geteuid()
}

// isOurGroup counts supplementary groups, which is what a pod's fsGroup is.
func isOurGroup(gid int) bool {
	if gid == os.Getegid() {
		return true
	}
	groups, err := os.Getgroups()
	return err == nil && slices.Contains(groups, gid)
}

// syncDir makes a new name in the directory last through a power cut.
func syncDir(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
