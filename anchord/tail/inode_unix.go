//go:build unix

package tail

import (
	"io/fs"
	"syscall"
)

// inode leaves out the device, whose number may change when the machine restarts.
func inode(info fs.FileInfo) uint64 {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return 0
	}
	return stat.Ino
}
