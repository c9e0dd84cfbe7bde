package journal

import (
	"context"
)

// Usage returns the bytes that the journal holds, and its size limit, which is
// zero if it has none.
func (j *Journal) Usage(ctx context.Context) (used, limit uint64, err error) {
	s, err := j.js.Stream(ctx, string(j.cfg.JournalStream))
	if err != nil {
		return 0, 0, readError(err)
	}
	info := s.CachedInfo()
	return info.State.Bytes, uint64(max(info.Config.MaxBytes, 0)), nil
}

// nearlyFull reports whether less than a tenth of a limit is left. A limit below
// one is none.
func nearlyFull(used uint64, limit int64) bool {
	return limit > 0 && used > uint64(limit-limit/10)
}
