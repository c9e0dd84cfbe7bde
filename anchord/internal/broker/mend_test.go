package broker

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	quiet    = slog.New(slog.DiscardHandler)
	settings = config.NATS{JournalStream: "JOURNAL"}
)

// A store is the directory of a real server, with one stream.
type store struct {
	*testing.T
	dir    string
	stream storedStream
}

func newStore(t *testing.T, cfg jetstream.StreamConfig, fill func(jetstream.JetStream, jetstream.Stream)) store {
	s := store{T: t, dir: t.TempDir()}
	s.stream = storedStream{folder: filepath.Join(streamsDir(s.dir), cfg.Name), isJournal: cfg.Name == "JOURNAL"}
	s.serve(func(js jetstream.JetStream) { fill(js, must(js.CreateStream(t.Context(), cfg))) })
	return s
}

func (s store) serve(use func(jetstream.JetStream)) {
	server := must(EmbedPrivately(s.Context(), s.dir, quiet))
	defer server.Close()
	nc := must(nats.Connect("", nats.InProcessServer(server)))
	defer nc.Close()
	use(must(jetstream.New(nc)))
}

// publish gives each message a header, as the daemon does in the journal.
func publish(t *testing.T, js jetstream.JetStream, subject string, count int, data []byte) {
	for n := range count {
		must(js.Publish(t.Context(), subject, data, jetstream.WithMsgID(fmt.Sprint(n))))
	}
}

func (s store) mend() { must(0, Mend(s.Context(), settings, s.dir, WholeJournal, quiet)) }

// served returns the sequences that a server gives out, and the count that it states.
func (s store) served() (seqs []uint64, count uint64) {
	s.serve(func(js jetstream.JetStream) {
		stream := must(js.Stream(s.Context(), s.stream.name()))
		state := stream.CachedInfo().State
		count = state.Msgs
		for seq := uint64(1); seq <= state.LastSeq; seq++ {
			if _, err := stream.GetMsg(s.Context(), seq); err == nil {
				seqs = append(seqs, seq)
			}
		}
	})
	return seqs, count
}

func (s store) expectUntouched() {
	s.Helper()
	s.mend()
	if _, err := os.Stat(damagedBlocksDir(s.dir)); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("a whole stream was taken for damaged (%v)", err)
	}
}

func TestEachFlippedBitCostsTheJournalOnlyItsMessage(t *testing.T) {
	s := newStore(t, jetstream.StreamConfig{Name: "JOURNAL"}, func(js jetstream.JetStream, _ jetstream.Stream) {
		publish(t, js, "JOURNAL", 3, []byte(`{"record": 1}`))
	})
	file := s.stream.blocks()[0]
	whole := must(file.read())
	if whole.damaged || len(whole.good) != 3 {
		t.Fatalf("the whole block gave %+v", whole)
	}
	size := len(whole.good[0].stored)
	for bit := range 8 * len(whole.stored) {
		flipped := slices.Clone(whole.stored)
		flipped[bit/8] ^= 1 << (bit % 8)
		start := bit / 8 / size * size
		want := slices.Concat(whole.stored[:start], whole.stored[start+size:])
		b := file.parse(flipped)
		if !b.damaged || !bytes.Equal(b.mended(), want) {
			t.Errorf("with bit %d flipped, %d messages are kept", bit, len(b.good))
		}
		if isLast := start == 2*size; isLast != (b.lostAtEnd == 1) {
			t.Errorf("with bit %d flipped, %d are lost at the end", bit, b.lostAtEnd)
		}
	}
}

func TestAServerCountsAMendedStreamAgain(t *testing.T) {
	s := newStore(t, jetstream.StreamConfig{Name: "QUEUE"}, func(js jetstream.JetStream, _ jetstream.Stream) {
		publish(t, js, "QUEUE", 3, []byte("request"))
	})
	file := s.stream.blocks()[0]
	damaged := must(os.ReadFile(file.path()))
	damaged[len(damaged)/2] ^= 1
	must(0, os.WriteFile(file.path(), damaged, 0o600))

	s.mend()
	if seqs, count := s.served(); !slices.Equal(seqs, []uint64{1, 3}) || count != 2 {
		t.Errorf("it gives %v, and counts %d", seqs, count)
	}
	originals := must(filepath.Glob(filepath.Join(damagedBlocksDir(s.dir), "QUEUE-1-*.blk")))
	if len(originals) != 1 || !bytes.Equal(must(os.ReadFile(originals[0])), damaged) {
		t.Errorf("the original was not kept: %v", originals)
	}
}

func TestADamagedEndIsToldFromAWriteThatWasCutShort(t *testing.T) {
	for name, c := range map[string]struct {
		spoil   func(block []byte) []byte
		lastSeq uint64
	}{
		"cut short":    {func(b []byte) []byte { return b[:len(b)-1] }, 2},
		"left as zero": {func(b []byte) []byte { clear(b[len(b)-20:]); return b }, 2},
		"two flips":    {func(b []byte) []byte { b[len(b)/2] ^= 1; b[len(b)-10] ^= 1; return b }, 3},
	} {
		s := newStore(t, jetstream.StreamConfig{Name: "JOURNAL"}, func(js jetstream.JetStream, _ jetstream.Stream) {
			publish(t, js, "JOURNAL", 3, []byte(`{"record": 1}`))
		})
		file := s.stream.blocks()[0].path()
		must(0, os.WriteFile(file, c.spoil(must(os.ReadFile(file))), 0o600))
		must(0, os.Remove(filepath.Join(filepath.Dir(file), "index.db"))) // as after a crash
		for range 2 {
			s.mend()
			s.serve(func(js jetstream.JetStream) {
				if got := must(js.Stream(t.Context(), "JOURNAL")).CachedInfo().State.LastSeq; got != c.lastSeq {
					t.Errorf("%s: the journal reaches %d, want %d", name, got, c.lastSeq)
				}
			})
		}
	}
}

func TestAnySignOfDamageHasTheWholeJournalRead(t *testing.T) {
	flip := func(f blockFile) {
		stored := must(os.ReadFile(f.path()))
		stored[100] ^= 1
		must(0, os.WriteFile(f.path(), stored, 0o600))
	}
	for name, c := range map[string]struct {
		spoil func([]blockFile)
		read  bool
	}{
		"none":             {func([]blockFile) {}, false},
		"the first block":  {func(files []blockFile) { flip(files[0]) }, true},
		"the newest block": {func(files []blockFile) { flip(files[len(files)-1]) }, true},
		"a missing block":  {func(files []blockFile) { must(0, os.Remove(files[2].path())) }, true},
	} {
		// The limit makes the blocks small.
		s := newStore(t, jetstream.StreamConfig{Name: "JOURNAL", MaxBytes: 127_000}, func(js jetstream.JetStream, _ jetstream.Stream) {
			publish(t, js, "JOURNAL", 12, make([]byte, 10_000))
		})
		files := s.stream.blocks()
		flip(files[1])
		c.spoil(files)
		must(0, Mend(t.Context(), settings, s.dir, 1, quiet))
		if read := !must(files[1].read()).damaged; read != c.read {
			t.Errorf("%s: an older block was read: %t", name, read)
		}
	}
}

func TestDeletionsAreNoDamage(t *testing.T) {
	s := newStore(t, jetstream.StreamConfig{Name: "QUEUE"}, func(js jetstream.JetStream, stream jetstream.Stream) {
		publish(t, js, "QUEUE", 4, []byte("request"))
		must(0, stream.DeleteMsg(t.Context(), 2))
		must(0, stream.SecureDeleteMsg(t.Context(), 3))
	})
	if !slices.ContainsFunc(must(s.stream.blocks()[0].read()).good, message.isDeletion) {
		t.Fatal("the server noted no deletion")
	}
	s.expectUntouched()
}

func TestCompressionIsNoDamage(t *testing.T) {
	// The limit makes the blocks small. Only a full one is compressed.
	cfg := jetstream.StreamConfig{Name: "JOURNAL", Compression: jetstream.S2Compression, MaxBytes: 100_000}
	s := newStore(t, cfg, func(js jetstream.JetStream, _ jetstream.Stream) {
		publish(t, js, "JOURNAL", 8, make([]byte, 10_000))
	})
	if first := s.stream.blocks()[0]; first.size > 10_000 {
		t.Fatalf("the first block has %d bytes, so it is not compressed", first.size)
	}
	s.expectUntouched()
}

func TestAMessageInsideAProducersBytesIsNotTakenOut(t *testing.T) {
	queue := jetstream.StreamConfig{Name: "QUEUE", Subjects: []string{"roots.*"}}
	other := newStore(t, queue, func(js jetstream.JetStream, _ jetstream.Stream) {
		publish(t, js, "roots.other", 1, []byte("request"))
	})
	likeness := must(other.stream.blocks()[0].read()).stored
	s := newStore(t, queue, func(js jetstream.JetStream, _ jetstream.Stream) {
		publish(t, js, "roots.own", 1, likeness)
	})
	file := s.stream.blocks()[0]
	must(0, os.Truncate(file.path(), file.size-1)) // as by a power cut

	s.mend()
	if seqs, _ := s.served(); len(seqs) > 0 {
		t.Errorf("it gives %v", seqs)
	}
}

func TestTheFilesSettleOnlyWhatTheyShow(t *testing.T) {
	s := newStore(t, jetstream.StreamConfig{Name: "JOURNAL"}, func(js jetstream.JetStream, _ jetstream.Stream) {
		publish(t, js, "JOURNAL", 3, []byte(`{"record": 1}`))
	})
	file := s.stream.blocks()[0]
	whole := must(os.ReadFile(file.path()))
	size := len(whole) / 3
	flipped := slices.Clone(whole)
	flipped[len(whole)/2] ^= 1
	for name, c := range map[string]struct {
		stored []byte
		// counted and reached are what the server states.
		counted, reached uint64
		settled          bool
		lost             uint64
	}{
		"whole":                       {whole, 3, 3, true, 0},
		"a write is under way":        {whole[:len(whole)-1], 2, 2, true, 0},
		"the second is damaged":       {flipped, 3, 3, true, 2},
		"the second is gone":          {slices.Concat(whole[:size], whole[2*size:]), 3, 3, false, 0},
		"the last is cut":             {whole[:len(whole)-1], 3, 3, false, 0},
		"the server counts one fewer": {whole, 2, 3, false, 0},
	} {
		must(0, os.WriteFile(file.path(), c.stored, 0o600))
		loss, settled := must(CheckJournal(t.Context(), settings, s.dir)).Settle(jetstream.StreamState{Msgs: c.counted, LastSeq: c.reached})
		if settled != c.settled || settled && (loss.Last() != c.lost || loss.Count() > 1) {
			t.Errorf("%s: got %v, %t", name, loss.Ranges, settled)
		}
	}
}
