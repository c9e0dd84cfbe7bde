package watch

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

const frozenWatcher = "fe8061bed2df5cc325841a960b1070eb46b1026f3703027c1cbc7b7dca8d764b"

func frozenMemory() *memory { return newMemory(frozenWatcher, judge.NewTrust(&policy.Policy{})) }

// The archive in testdata is frozen: watchers have stored its like.
func TestAFrozenArchiveStillOpens(t *testing.T) {
	dir, m := t.TempDir(), frozenMemory()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	a, err := openArchive(dir, frozenWatcher, m.apply)
	if err != nil {
		t.Fatal(err)
	}
	if err := a.close(); err != nil || len(m.byAnchor) != 2 || len(m.observations) != 2 || len(m.scanned) != 1 || len(m.observations[0].relays) != 1 {
		t.Errorf("%+v, %v", m, err)
	}
}

// endless is a file whose last line never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestALineWithoutEndIsRefused(t *testing.T) {
	if _, err := readEntries(endless{}, frozenMemory().apply); err == nil || !strings.Contains(err.Error(), "line 1: it is longer than the limit") {
		t.Errorf("got %v", err)
	}
}

func FuzzArchive(f *testing.F) {
	frozen, err := os.ReadFile("testdata/" + archiveName)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(frozen)
	f.Fuzz(func(t *testing.T, file []byte) {
		m := frozenMemory()
		end, err := readEntries(bytes.NewReader(file), m.apply)
		// What lies past the end is cut off, so that must be no whole line.
		if err == nil && bytes.ContainsRune(file[end:], '\n') {
			t.Fatalf("%q would be lost", file[end:])
		}
	})
}
