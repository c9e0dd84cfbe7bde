package journal

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// With one fsync for each message, a server stores some 1,500 records a second.
// Servers from 2.12 can store a group as one, so writes that arrive while one
// group is being stored make up the next.
const (
	maxGroup      = 500
	maxGroupBytes = 4 << 20
	// minGroup is the size from which a group costs less than its writes alone.
	minGroup = 4
	// groupDelay spaces small groups, since each costs several fsyncs. A daemon that
	// writes no groups never waits for it.
	groupDelay = 25 * time.Millisecond
)

// A write is a record on its way to the server.
type write struct {
	entry Entry
	msg   *nats.Msg
	// done is closed once err, or else the entry's sequence, is set.
	done chan struct{}
	err  error
}

func (w *write) end(seq uint64, err error) {
	w.entry.Seq = seq
	switch {
	case slices.Contains(conflictCodes, codeOf(err)):
		w.err = errConflict
	case Full(err):
		w.err = fmt.Errorf("the journal is full (%w); raise nats.max_bytes, or the account's or the server's storage limit", err)
	case err != nil:
		w.err = fmt.Errorf("write the journal: %w", err)
	}
	close(w.done)
}

// A cluster answers with the second code while the rival write is in flight.
var conflictCodes = []jetstream.ErrorCode{jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant}

func (w *write) wait(ctx context.Context) (Entry, error) {
	select {
	case <-w.done:
		return w.entry, w.err
	case <-ctx.Done():
		return Entry{}, fmt.Errorf("write the journal: %w", context.Cause(ctx))
	}
}

// A committer sends writes, in order.
type committer struct {
	js jetstream.JetStream
	// groups is set if the server takes them.
	groups bool

	mu      sync.Mutex
	waiting []*write
	busy    bool
}

func (c *committer) commit(writes ...*write) {
	if !c.groups {
		go c.sendEach(writes)()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, writes...)
	if !c.busy {
		c.busy = true
		go c.drain()
	}
}

func (c *committer) drain() {
	for group := c.next(); len(group) > 0; group = c.next() {
		if len(group) < minGroup {
			c.sendEach(group)()
			continue
		}
		last, err := c.sendGroup(group)
		// One failed condition refuses the whole group, so each is sent again
		// alone. Their conditions make that safe even if the group was stored.
		if codeOf(err) != 0 {
			c.sendEach(group)()
			continue
		}
		for i, w := range group {
			w.end(last-uint64(len(group)-1-i), err)
		}
		if err != nil { // or each group behind it would wait out its own timeout
			c.failWaiting(err)
		}
		if len(group) < maxGroup/4 && c.fewWaiting() {
			time.Sleep(groupDelay)
		}
	}
}

// fewWaiting reports whether the next group would be far from full.
func (c *committer) fewWaiting() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting) < maxGroup/4
}

// next takes a group, in which a subject can be only once.
func (c *committer) next() []*write {
	c.mu.Lock()
	defer c.mu.Unlock()
	var group []*write
	size := 0
	subjects := map[string]bool{}
	for _, w := range c.waiting {
		if len(group) == maxGroup || size >= maxGroupBytes || subjects[w.msg.Subject] {
			break
		}
		group = append(group, w)
		size += len(w.msg.Data)
		subjects[w.msg.Subject] = true
	}
	c.waiting = slices.Delete(c.waiting, 0, len(group))
	c.busy = len(group) > 0
	return group
}

func (c *committer) failWaiting(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.waiting {
		w.end(0, err)
	}
	c.waiting = nil
}

// sendEach sends the writes one by one, and returns what waits for their answers.
func (c *committer) sendEach(writes []*write) (await func()) {
	acks, errs := make([]jetstream.PubAckFuture, len(writes)), make([]error, len(writes))
	for i, w := range writes {
		acks[i], errs[i] = c.js.PublishMsgAsync(w.msg)
	}
	return func() {
		for i, w := range writes {
			w.end(answer(acks[i], errs[i]))
		}
	}
}

// sendGroup returns the sequence of the group's last message.
func (c *committer) sendGroup(group []*write) (last uint64, err error) {
	id := rand.Text()[:12]
	for i, w := range group {
		msg := &nats.Msg{Subject: w.msg.Subject, Data: w.msg.Data, Header: maps.Clone(w.msg.Header)}
		msg.Header.Set("Nats-Batch-Id", id)
		msg.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		if i == len(group)-1 {
			msg.Header.Set("Nats-Batch-Commit", "1")
			return answer(c.js.PublishMsgAsync(msg))
		}
		if err := c.js.Conn().PublishMsg(msg); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// answer waits for the server, which the publish timeout bounds.
func answer(ack jetstream.PubAckFuture, err error) (seq uint64, _ error) {
	if err != nil {
		return 0, err
	}
	select {
	case stored := <-ack.Ok():
		return stored.Sequence, nil
	case err := <-ack.Err():
		return 0, err
	}
}
