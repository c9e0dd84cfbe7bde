//go:build linux || darwin

package index

import "syscall"

func freeBytes(dir string) (free uint64, known bool) {
	var fs syscall.Statfs_t
	err := syscall.Statfs(dir, &fs)
	return fs.Bavail * uint64(fs.Bsize), err == nil
}
