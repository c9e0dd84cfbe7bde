package manifest

import (
	"runtime"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

const (
	// A chunk ends at either limit. It is small enough to stay in a core's cache.
	chunkSteps = 4096
	chunkBytes = 256 << 10
	// chunkRoom also holds the step that takes a chunk past its limit, unless that is long.
	chunkRoom = chunkBytes + 16<<10
	// chunksPerCore keeps each core busy while the reader waits for its turn.
	chunksPerCore = 4
	// maxPendingBytes bounds the memory that very long steps take.
	maxPendingBytes = 32 << 20
)

// A parallelFold adds steps to a tree's fold on all cores. It cuts the steps into
// chunks, hashes each in a goroutine, and joins the results in order.
type parallelFold struct {
	fold *fold
	// open takes the next steps.
	open *chunk
	// pending are being hashed, oldest first.
	pending      []*chunk
	pendingBytes int
	// err is the earliest step's fault.
	err error
}

// A chunk is some steps that follow each other, with a copy of their data.
type chunk struct {
	start uint64
	steps []step
	data  []byte

	// part and err are set when hashed is closed.
	hashed chan struct{}
	part   *tree.Accumulator
	err    error
}

// inParallel returns a way to add steps to f, which is an empty tree's. Call
// [parallelFold.wait] before f is used again.
func (f *fold) inParallel() *parallelFold { return &parallelFold{fold: f, open: &chunk{}} }

// visit may return the fault of an earlier step.
func (f *parallelFold) visit(s step) error {
	c := f.open
	if c.steps == nil {
		c.steps = make([]step, 0, chunkSteps)
		c.data = make([]byte, 0, chunkRoom)
	}
	from := len(c.data)
	c.data = append(c.data, s.data...)
	s.data = c.data[from:len(c.data):len(c.data)]
	c.steps = append(c.steps, s)
	if len(c.steps) < chunkSteps && len(c.data) < chunkBytes {
		return nil
	}
	f.startHashing()
	for len(f.pending) > chunksPerCore*runtime.GOMAXPROCS(0) || f.pendingBytes > maxPendingBytes {
		joined := f.joinOldest()
		if cap(joined.data) == chunkRoom { // its memory serves again
			f.open.steps = joined.steps[:0]
			f.open.data = joined.data[:0]
		}
	}
	return f.err
}

// wait returns when each step is in the fold, or with the earliest one's fault.
func (f *parallelFold) wait() error {
	f.startHashing()
	for len(f.pending) > 0 {
		f.joinOldest()
	}
	return f.err
}

func (f *parallelFold) startHashing() {
	c := f.open
	f.open = &chunk{start: c.start + uint64(len(c.steps))}
	f.pending = append(f.pending, c)
	f.pendingBytes += len(c.data)
	c.hashed = make(chan struct{})
	go func() {
		defer close(c.hashed)
		c.part, c.err = c.hash(f.fold.p)
	}()
}

func (c *chunk) hash(p anchor.Passport) (*tree.Accumulator, error) {
	part, err := tree.NewPart(p.Rules, c.start)
	if err != nil {
		return nil, err
	}
	f := &fold{p: p, count: c.start, tree: part}
	for _, s := range c.steps {
		if err := f.visit(s); err != nil {
			return nil, err
		}
	}
	return part, nil
}

func (f *parallelFold) joinOldest() *chunk {
	c := f.pending[0]
	f.pending = f.pending[1:]
	f.pendingBytes -= len(c.data)
	<-c.hashed
	if f.err == nil {
		f.err = c.err
	}
	if f.err == nil {
		f.err = f.fold.tree.Join(c.part)
		f.fold.count += uint64(len(c.steps))
	}
	return c
}
