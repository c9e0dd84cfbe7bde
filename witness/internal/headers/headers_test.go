package headers_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/headers"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t *testing.T, content string) (*headers.Source, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "headers")
	must(0, os.WriteFile(name, []byte(content), 0o600))
	return headers.Open(must(policy.ParseHeaderSource(policy.BitcoinHeaders, name)), time.Minute)
}

func TestBadFilesAreRefusedByLine(t *testing.T) {
	for content, want := range map[string]string{
		"":                                 "holds no header",
		strings.Repeat("0", 160):           "line 1: give lines of a height",
		"# a\n7 abcd":                      "line 2: a header is 160 hex digits",
		"7 " + strings.Repeat("0", 160):    "line 1: the header is damaged",
		strings.Repeat("\xfe\x01\x02", 80): "raw headers from block 0",
	} {
		if _, err := open(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", content, err, want)
		}
	}
}

func TestARealProofLeadsToItsRealHeader(t *testing.T) {
	dir := os.Getenv("NOSTR_ANCHOR_VECTORS")
	if dir == "" {
		t.Skip("NOSTR_ANCHOR_VECTORS is not set")
	}
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(dir, "opentimestamps", name))) }
	known := evidence.Headers{}
	must(open(t, "358391 "+string(read("358391.header.hex")))).Fill(t.Context(), known, []uint32{358391})
	header := must(known.At(358391))
	if header.Time().Unix() != 1432827678 || header.Hash() != "000000000000000003e892881a8cdcdc117c06d444057c98b6f04a9ee75a2319" {
		t.Errorf("the header is of block %s, at %s", header.Hash(), header.Time())
	}
	for name, holds := range map[string]bool{"hello-world.txt.ots": true, "bad-stamp.txt.ots": false} {
		if block := must(ots.Parse(read(name))).Blocks()[0]; (block.MerkleRoot == header.MerkleRoot()) != holds {
			t.Errorf("%s leads to %v", name, block)
		}
	}
}
