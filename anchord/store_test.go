package anchord_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/anchord/internal/broker"
)

// These tests aim at the few bytes of the embedded server's files that it trusts
// unchecked. Random damage seldom hits those.

// A flip changes one bit of a message as it lies in a block.
type flip func(message []byte)

var flips = map[string]flip{
	"length": func(m []byte) { m[0] ^= 1 },
	// A higher bit would make a failing test use all of the machine's memory.
	"sequence":         func(m []byte) { m[4+2] ^= 1 << 4 },
	"subject's length": func(m []byte) { m[20] ^= 1 },
	"headers' length":  func(m []byte) { headersLength(m)[0] ^= 1 << 2 },
	"data":             func(m []byte) { m[len(m)-10] ^= 1 },
}

func headersLength(message []byte) []byte {
	return message[22+binary.LittleEndian.Uint16(message[20:]):]
}

// hasHeaders is a bit of a stored message's length.
const hasHeaders = 1 << 31

// storedMessages splits a block that is whole.
func storedMessages(block []byte) (messages [][]byte) {
	for len(block) > 0 {
		length := binary.LittleEndian.Uint32(block) &^ hasHeaders
		messages = append(messages, block[:length])
		block = block[length:]
	}
	return messages
}

// apply damages a block's message, by its place there, and returns its sequence.
func (f flip) apply(file string, place int) (seq uint64) {
	block := must(os.ReadFile(file))
	message := storedMessages(block)[place]
	seq = binary.LittleEndian.Uint64(message[4:])
	f(message)
	must(0, os.WriteFile(file, block, 0o600))
	return seq
}

func (r *rig) expectLoss(want string) {
	r.Helper()
	if got := r.awaitScan().Journal.Loss; got != want {
		r.Fatalf("got %q, want %q", got, want)
	}
}

// mended is logged of a block that was damaged.
const mended = "only its good messages are kept"

// damageSecondRecord returns the loss that must be named.
func (r *rig) damageSecondRecord(f flip) string {
	return fmt.Sprint("the journal has lost record ", f.apply(r.streamFile(r.journal, "msgs/1.blk"), 1))
}

// expectLossFound requires a reader to find it by itself, and then a daemon.
func (r *rig) expectLossFound(loss string) {
	r.Helper()
	must(anchord.AuditPolicy(r.options()))
	if !r.logged(loss + ";") {
		r.Errorf("the draft of a policy did not log %q", loss)
	}
	r.start()
	r.expectLoss(loss)
	r.stop()
}

func (s specimen) expectRecovered(r *rig) {
	r.Helper()
	r.recover(s.backup, false, "<nil>")
	r.start()
	s.expectWhole(r)
	r.stop()
}

func TestAFlippedBitInTheJournalCostsOneRecord(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	s := newSpecimen(t)
	for field, flip := range flips {
		t.Run("in the "+field, func(t *testing.T) {
			r := s.copyTo(t)
			r.expectLossFound(r.damageSecondRecord(flip))
			s.expectRecovered(r)
		})
	}

	t.Run("in a block that the start passes over", func(t *testing.T) {
		r := s.copyTo(t)
		// A server that starts reads what is recent, and what a subscriber has yet to get.
		r.start()
		cfg := r.stream(r.journal).CachedInfo().Config
		cfg.Duplicates = 100 * time.Millisecond // the least that it takes
		must(must(jetstream.New(r.nc)).UpdateStream(t.Context(), cfg))
		must(0, r.stream(r.journal).DeleteConsumer(t.Context(), subscription.Durable))
		r.stop()

		r.checkedBytes = 1
		loss := fmt.Sprint("the journal has lost record ", flips["length"].apply(r.streamFile(r.journal, "msgs/2.blk"), 1))
		r.start()
		// Had the server read the block, it would have cut off the records that follow.
		r.expectLoss(loss)
		if r.logged(mended) {
			t.Error("the start did not pass over the damage")
		}
		r.stop()

		r.start()
		r.expectLoss(loss)
		if !r.logged(mended) {
			t.Error("the next start passed over it too")
		}
		r.stop()
		s.expectRecovered(r)
	})

	t.Run("in the first block, which no start passes over", func(t *testing.T) {
		r := s.copyTo(t)
		r.checkedBytes = 1
		r.expectLossFound(r.damageSecondRecord(flips["length"]))
	})

	for bit := range 10 {
		t.Run(fmt.Sprintf("in bit %d of the headers' length, on an external server", bit), func(t *testing.T) {
			r := s.copyTo(t)
			loss := r.damageSecondRecord(func(m []byte) { headersLength(m)[bit/8] ^= 1 << (bit % 8) })
			r.configure(using(external(t, func(o *server.Options) { o.StoreDir = r.dataFile("") })) + s.config)
			r.expectLossFound(loss)
			if bit == 0 {
				s.expectRecovered(r)
			}
		})
	}

	// Without headers, a message's checksum would not show a wrong length of its subject.
	t.Run("every message has headers", func(t *testing.T) {
		r := s.copyTo(t)
		for _, block := range must(filepath.Glob(r.streamFile(r.journal, "msgs/*.blk"))) {
			for place, message := range storedMessages(must(os.ReadFile(block))) {
				if binary.LittleEndian.Uint32(message)&hasHeaders == 0 {
					t.Errorf("message %d of %s has none", place, block)
				}
			}
		}
	})
}

func TestADamagedLastRecordIsNamedWithoutTheIndex(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.partial = true
	r.submit(requestFor(1))
	r.await(idOf(1), "complete served")
	r.stop()
	block := r.streamFile(r.journal, "msgs/1.blk")
	last := flips["data"].apply(block, len(storedMessages(must(os.ReadFile(block))))-1)
	must(0, os.Remove(r.dataFile("index.db")))
	must(0, os.Remove(r.streamFile(r.journal, "msgs/index.db"))) // as after a crash
	for range 2 {
		r.start()
		r.expectLoss(fmt.Sprint("the journal has lost record ", last))
		r.stop()
	}
}

func TestAStrangersMessageIsNoLoss(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.partial = true
	js := must(jetstream.New(r.nc))
	must(js.Publish(t.Context(), "anchord.journal.x.y", []byte("hello"), jetstream.WithExpectLastSequencePerSubject(0)))
	must(js.Publish(t.Context(), "anchord.journal.x.y", []byte("NATS/1.0\r\n")))
	r.restart(relays(honest(t)))
	r.expectLoss("")
	if foreign, err := r.Export(t.Context(), nil); foreign != 2 || err != nil {
		t.Errorf("the export passed over %d, %v", foreign, err)
	}
}

func TestALossThatAnExportFindsReachesTheDaemon(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.partial = true
	r.submit(requestsFor(1, 3))
	r.await(idOf(1), "complete served")
	r.await(idOf(2), "complete served")
	r.awaitScan()
	loss := r.damageSecondRecord(flips["data"])
	eventually(t, "the server reads the file again", func() bool {
		runtime.GC() // it holds its cache only weakly
		_, err := r.salvage()
		return err != nil
	})
	eventually(t, "the daemon knows", func() bool { return r.awaitScan().Journal.Loss == loss })
}

// enqueueWhileStopped leaves requests waiting in a stopped daemon's queue. Each has a header.
func (r *rig) enqueueWhileStopped(roots ...int) {
	server := must(broker.EmbedPrivately(r.Context(), r.dataFile(""), slog.New(slog.DiscardHandler)))
	defer server.Close()
	nc := must(nats.Connect("", nats.InProcessServer(server)))
	defer nc.Close()
	for _, n := range roots {
		must(must(jetstream.New(nc)).Publish(r.Context(), "anchord.roots.app", []byte(requestFor(n)), jetstream.WithMsgID(fmt.Sprint(n))))
	}
}

func TestAFlippedBitInTheQueueCostsOneRequest(t *testing.T) {
	t.Parallel()
	for _, field := range []string{"sequence", "headers' length", "data"} {
		t.Run(field, func(t *testing.T) {
			t.Parallel()
			r := start(t, relays(honest(t)))
			r.stop()
			r.enqueueWhileStopped(1, 2, 3)
			flips[field].apply(r.streamFile("ANCHORD_ROOTS", "msgs/1.blk"), 1)

			r.start()
			r.await(idOf(1), "complete served")
			r.await(idOf(3), "complete served")
			r.awaitEmptyQueue()
			if _, err := r.Status(t.Context(), idOf(2)); !errors.Is(err, client.ErrNotFound) {
				t.Errorf("the damaged request gives %v", err)
			}
			if !r.logged("stream=ANCHORD_ROOTS") {
				t.Error("the damage was not logged")
			}
		})
	}
}

func TestAQueueThatLostItsEndInACrashTakesNewRequests(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	for n := range 3 {
		must(r.Enqueue(t.Context(), "app", []byte(requestFor(n))))
	}
	r.awaitEmptyQueue()
	r.stop()
	// The server now gives out numbers that the daemon's consumer has already passed.
	must(0, os.RemoveAll(r.streamFile("ANCHORD_ROOTS", "msgs")))

	r.start()
	must(r.Enqueue(t.Context(), "app", []byte(requestFor(3))))
	r.await(idOf(3), "complete served")
}

// A consumer's state begins with two bytes of version. Then come, as varints, how far
// it has acknowledged and how far it has been delivered: each by its own count and by the stream's.
const (
	acknowledgedInStream = 3
	deliveredInStream    = 5
)

func TestAFlippedBitInAReadersPlaceSkipsNothing(t *testing.T) {
	t.Parallel()
	for _, at := range []int{acknowledgedInStream, deliveredInStream} {
		t.Run(fmt.Sprint("byte ", at), func(t *testing.T) {
			t.Parallel()
			r := start(t, relays(honest(t)))
			must(r.Enqueue(t.Context(), "app", []byte(requestFor(1))))
			r.expectFollowed(subscription, idOf(1))
			for n := 2; n <= 4; n++ {
				r.submit(requestFor(n))
				r.await(idOf(n), "complete served")
			}
			r.stop()
			places := must(filepath.Glob(r.streamFile("*", "obs/*/o.dat")))
			if len(places) != 2 {
				t.Fatalf("the places are %v", places)
			}
			for _, file := range places {
				state := must(os.ReadFile(file))
				state[at] ^= 1 << 2
				must(0, os.WriteFile(file, state, 0o600))
			}

			r.start()
			r.expectFollowed(subscription, idOf(1), idOf(2), idOf(3), idOf(4))
			must(r.Enqueue(t.Context(), "app", []byte(requestFor(5))))
			r.await(idOf(5), "complete served")
		})
	}
}

func TestDoctorSaysWhenTheJournalWasReadBack(t *testing.T) {
	t.Parallel()
	began := time.Now()
	r := start(t, relays(honest(t)))
	at := r.awaitScan().Journal.ScannedAt
	if at.Before(began) {
		t.Errorf("it was read back at %s", at)
	}
	r.examine(r.optionsWhileRunning(), false, "journal pass no record was lost .* at "+at.Format(time.RFC3339))
}
