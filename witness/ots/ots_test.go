package ots_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/ots/otstest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

const (
	magic   = "\x00OpenTimestamps\x00\x00Proof\x00\xbf\x89\xe2\xe8\x84\xe8\x92\x94"
	inBlock = "\x00\x05\x88\x96\x0d\x73\xd7\x19\x01\x01\x07" // at height 7
	pending = "\x00\x83\xdf\xe3\x0d\x2e\xf9\x0c\x8e"
)

var head = magic + "\x01\x08" + strings.Repeat("d", 32)

func event(n int) *nostr.Event {
	return &nostr.Event{ID: fmt.Sprintf("%064x", n), Sig: fmt.Sprintf("%0128x", n)}
}

// fan gives a node one branch for each number, which appends it.
func fan(branches int, rest string) (node string) {
	for i := range branches {
		node += "\xff\xf0\x02" + string([]byte{byte(i >> 8), byte(i)}) + rest
	}
	return node + inBlock
}

var badProofs = map[string]string{
	"does not begin":        "hello",
	"version 2":             magic + "\x02\x08",
	"unknown hash":          magic + "\x01\xf0",
	"cut short":             head + "\x08",
	"after its end":         head + inBlock + "\x00",
	"unknown operation":     head + "\x09" + inBlock,
	"adds no bytes":         head + "\xf0\x00" + inBlock,
	"limit of 4096":         head + "\xf0\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
	"a message in it":       head + strings.Repeat("\xf3", 8) + inBlock,
	"deeper than":           head + strings.Repeat("\x08", 256) + inBlock,
	"limit of 32768":        head + strings.Repeat("\x08", 1<<20),
	"2048 operations":       head + fan(20, strings.Repeat("\x08", 200)+inBlock),
	"32 attestations":       head + fan(32, inBlock),
	"an attestation in it":  head + inBlock[:9] + "\x02\x07\x00",
	"limit of 2147483647":   head + inBlock[:9] + "\x05\xff\xff\xff\xff\x7f",
	"character that is not": head + pending + "\x03\x02a@",
}

func TestBadProofsAreRefusedByName(t *testing.T) {
	for want, data := range badProofs {
		if _, err := ots.Parse([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := ots.Parse([]byte(head + strings.Repeat("\x08", 255) + inBlock)); err != nil {
		t.Errorf("the deepest proof that is allowed: %v", err)
	}
}

func TestEachEventOfAWindowLeadsToItsBlock(t *testing.T) {
	chain := &otstest.Chain{}
	first, second := otstest.NewCalendar(t, chain), otstest.NewCalendar(t, chain)
	var events []*nostr.Event
	for size := 1; size <= 9; size++ {
		events = append(events, event(size))
		window := must(ots.NewWindow(events))
		sum := window.Digest()
		promises := [][]byte{first.Promise(sum[:]), second.Promise(sum[:])}
		commitment := must(window.Proof(0, promises...)).Promises()[0].Commitment
		height, upgrade := chain.Mine(commitment, time.Now())
		merkleRoot := chain.Headers()[height*80+36:][:32]

		for i, ev := range events {
			proof := must(window.Proof(i, promises...))
			finished := must(ots.ReadEvent(must(must(proof.Extend(commitment, upgrade)).Event(ev, time.Now()))))
			blocks := finished.Blocks()
			if len(blocks) != 1 || int(blocks[0].Height) != height || !bytes.Equal(blocks[0].MerkleRoot[:], merkleRoot) {
				t.Fatalf("event %d of %d leads to %v", i, size, blocks)
			}
			if len(proof.Blocks()) > 0 || len(finished.Promises()) != 2 {
				t.Error("the pending proof was changed, or a promise was lost")
			}
			resigned := &nostr.Event{ID: ev.ID, Sig: event(0).Sig}
			if finished.Start().Check(ev) != nil || finished.Start().Check(resigned) == nil {
				t.Error("the proof is not of the event's id and signature")
			}
		}
	}
}

func TestTheFrozenEventIsReadAndANewerOneIsRefused(t *testing.T) {
	var ev nostr.Event
	must(0, ev.UnmarshalJSON(must(os.ReadFile("testdata/event-v1.json"))))
	if blocks := must(ots.ReadEvent(&ev)).Blocks(); len(blocks) != 1 || blocks[0].Height != 1 {
		t.Errorf("it leads to %v", blocks)
	}
	ev.Content = strings.Replace(ev.Content, `"ots_version":1`, `"ots_version":2`, 1)
	if _, err := ots.ReadEvent(&ev); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("version 2 gives %v", err)
	}
}

// realBlocks has the heights and Merkle roots of the reference client's examples, as explorers show them.
var realBlocks = map[string]string{
	"hello-world.txt":           "358391 8a1b66ecb7cbd07d8139a7e7d7f2c41aab1f5009b8364aaf61d03ad245e47e00",
	"bad-stamp.txt":             "358391 1bb49db8",
	"empty":                     "129405 db29fdc2c27a1531ae08a9dff2d9e4dfedd9c902d16de542d8666a27367e5b71",
	"different-blockchains.txt": "455605 2a19192cf00fb1baeea516b69b3a62195849589b4caafeb6ad6ebba58b9ae69a",
	"gdp2q25-2nd.pdf":           "912095 936131994129988e1932d8c1c6a9780fd42ae4c87204cfb0ac852be1250039ae",
	"regtest":                   "1 ",
}

func realProofs() []string {
	dir := os.Getenv("NOSTR_ANCHOR_VECTORS")
	if dir == "" {
		return nil
	}
	return must(filepath.Glob(filepath.Join(dir, "opentimestamps", "*.ots")))
}

func TestRealProofs(t *testing.T) {
	if len(realProofs()) == 0 {
		t.Skip("NOSTR_ANCHOR_VECTORS names no folder with opentimestamps/*.ots")
	}
	for _, name := range realProofs() {
		data := must(os.ReadFile(name))
		proof, err := ots.Parse(data)
		if err != nil || !bytes.Equal(proof.Bytes(), data) {
			t.Fatalf("%s is not written back as it was read (%v)", name, err)
		}
		got := ""
		for _, block := range proof.Blocks() {
			slices.Reverse(block.MerkleRoot[:])
			got = fmt.Sprint(block.Height, " ", hex.EncodeToString(block.MerkleRoot[:]))
		}
		want := realBlocks[strings.TrimSuffix(filepath.Base(name), ".ots")]
		if !strings.HasPrefix(got, want) || want == "" && (got != "" || len(proof.Promises()) == 0) {
			t.Errorf("%s leads to %q, want %q", name, got, want)
		}
		for length := range len(data) {
			if _, err := ots.Parse(data[:length]); err == nil {
				t.Fatalf("the first %d bytes of %s are taken for a proof", length, name)
			}
		}
	}
}

// Whatever is read must be written in a form that reads the same, and stays the same.
func FuzzParse(f *testing.F) {
	f.Add([]byte(head + "\xff" + pending + "\x02\x01x\xf1\x01a\xf2\xf3\x02\x03\x67" + inBlock))
	for _, data := range badProofs {
		f.Add([]byte(data[:min(len(data), 5000)]))
	}
	for _, name := range realProofs() {
		f.Add(must(os.ReadFile(name)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		proof, err := ots.Parse(data)
		if err != nil {
			return
		}
		again, err := ots.Parse(proof.Bytes())
		if err != nil || !bytes.Equal(again.Bytes(), proof.Bytes()) || !slices.Equal(again.Blocks(), proof.Blocks()) {
			t.Errorf("it changes when it is written and read (%v)", err)
		}
	})
}
