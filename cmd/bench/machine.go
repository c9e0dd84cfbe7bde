package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// hardware describes this machine, and the file system that holds dir.
func hardware(dir string) string {
	model := cmp.Or(procField("/proc/cpuinfo", "model name"), "an unnamed processor")
	memory, _ := procMB("/proc/meminfo", "MemTotal")
	return fmt.Sprintf("%d cores of %s, %.0f GB of memory, %s, %s on %s",
		runtime.NumCPU(), model, memory/1000, fileSystem(dir), runtime.Version(), runtime.GOARCH)
}

func fileSystem(dir string) string {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return "an unknown file system"
	}
	switch kind := uint32(stat.Type); kind {
	case unix.EXT4_SUPER_MAGIC:
		return "ext4"
	case unix.XFS_SUPER_MAGIC:
		return "XFS"
	case unix.BTRFS_SUPER_MAGIC:
		return "Btrfs"
	case unix.TMPFS_MAGIC:
		return "**tmpfs, where fsync is free (choose a disk with -work)**"
	default:
		return fmt.Sprintf("file system %#x", kind)
	}
}

// procField returns the value of a "name: value" line, or "" if there is none.
func procField(file, name string) string {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procMB(file, name string) (float64, error) {
	kibibytes, err := strconv.ParseFloat(strings.TrimSuffix(procField(file, name), " kB"), 64)
	if err != nil {
		return 0, fmt.Errorf("%s has no %s", file, name)
	}
	return kibibytes * 1024 / 1e6, nil
}

// peakMB is not taken from rusage, where Linux starts a child's peak at that of
// its parent.
func (p *process) peakMB() (float64, error)      { return procMB(p.statusFile(), "VmHWM") }
func (p *process) residentMB() (float64, error)  { return procMB(p.statusFile(), "VmRSS") }
func (p *process) anonymousMB() (float64, error) { return procMB(p.statusFile(), "RssAnon") }
func (p *process) statusFile() string            { return fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid) }

// cpuTime reads the process's CPU clock, since the ticks in /proc are too coarse
// for an idle daemon.
func (p *process) cpuTime() (time.Duration, error) {
	clock := int32(^p.cmd.Process.Pid<<3 | 2) // as clock_getcpuclockid(3) numbers it
	var used unix.Timespec
	if err := unix.ClockGettime(clock, &used); err != nil {
		return 0, fmt.Errorf("read the CPU time of %s: %w", p.name, err)
	}
	return time.Duration(used.Nano()), nil
}

// diskUse counts blocks rather than lengths, since a database may be sparse.
func diskUse(dir string) (bytes int64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return err
	})
	return bytes, err
}
