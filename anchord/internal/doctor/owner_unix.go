//go:build unix

package doctor

import (
	"os"
	"syscall"
)

// isAnotherUsers is false for what does not exist.
func isAnotherUsers(name string) bool {
	info, err := os.Stat(name)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) != os.Geteuid()
}
