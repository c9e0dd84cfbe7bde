package tail

import "golang.org/x/sys/unix"

// born returns when the file was made, in Unix nanoseconds, or 0 if that is not kept.
func (g *segment) born() int64 {
	var stat unix.Statx_t
	err := unix.Statx(int(g.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
}
