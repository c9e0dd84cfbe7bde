package journal

import (
	"context"
	"sync"
)

// sharedReads lets the callers that ask one question during a read share the next
// read. Unlike with singleflight, each gets an answer that was read after it asked.
type sharedReads[K comparable, V any] struct {
	mu sync.Mutex
	// next has a key while a read of it is under way. The value is the read that is to
	// follow, or nil if nobody waits for one.
	next map[K]*sharedRead[V]
}

type sharedRead[V any] struct {
	// done is closed once value and err are set.
	done  chan struct{}
	value V
	err   error
}

// do calls read, or waits for another caller's. read must bound its own time.
func (s *sharedReads[K, V]) do(ctx context.Context, key K, read func(context.Context) (V, error)) (value V, err error) {
	r, isFirst := s.join(key)
	if isFirst {
		go s.run(context.WithoutCancel(ctx), key, read)
	}
	select {
	case <-r.done:
		return r.value, r.err
	case <-ctx.Done():
		return value, readError(ctx.Err())
	}
}

func (s *sharedReads[K, V]) join(key K) (r *sharedRead[V], isFirst bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = map[K]*sharedRead[V]{}
	}
	r, underWay := s.next[key]
	if r == nil {
		r = &sharedRead[V]{done: make(chan struct{})}
		s.next[key] = r
	}
	return r, !underWay
}

func (s *sharedReads[K, V]) run(ctx context.Context, key K, read func(context.Context) (V, error)) {
	for r := s.take(key); r != nil; r = s.take(key) {
		r.value, r.err = read(ctx)
		close(r.done)
	}
}

func (s *sharedReads[K, V]) take(key K) *sharedRead[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.next[key]
	if r == nil {
		delete(s.next, key)
	} else {
		s.next[key] = nil
	}
	return r
}
