package journal

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
)

func TestASharedReadIsNeverOlderThanItsCaller(t *testing.T) {
	var (
		reads   sharedReads[string, int64]
		written atomic.Int64
		callers sync.WaitGroup
	)
	for range 32 {
		callers.Go(func() {
			for range 200 {
				want := written.Add(1)
				got, err := reads.do(t.Context(), "key", func(context.Context) (int64, error) { return written.Load(), nil })
				if err != nil || got < want {
					t.Errorf("read %d, %v after writing %d", got, err, want)
				}
			}
		})
	}
	callers.Wait()
}
