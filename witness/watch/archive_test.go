package watch

import (
	"bytes"
	"os"
	"testing"
)

// The archive in testdata is frozen: watchers have stored its like.
func TestAFrozenArchiveStillOpens(t *testing.T) {
	const watcher = "fe8061bed2df5cc325841a960b1070eb46b1026f3703027c1cbc7b7dca8d764b"
	dir, m := t.TempDir(), newMemory(watcher)
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	a, err := openArchive(dir, watcher, m.apply)
	if err != nil {
		t.Fatal(err)
	}
	if err := a.close(); err != nil || len(m.byAnchor) != 2 || len(m.observations) != 2 || len(m.scanned) != 1 || len(m.observations[0].relays) != 1 {
		t.Errorf("%+v, %v", m, err)
	}
}

func FuzzArchive(f *testing.F) {
	frozen, err := os.ReadFile("testdata/" + archiveName)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(frozen)
	f.Fuzz(func(t *testing.T, file []byte) {
		m := newMemory("fe8061bed2df5cc325841a960b1070eb46b1026f3703027c1cbc7b7dca8d764b")
		end, err := readEntries(bytes.NewReader(file), m.apply)
		// What lies past the end is cut off, so that must be no whole line.
		if err == nil && bytes.ContainsRune(file[end:], '\n') {
			t.Fatalf("%q would be lost", file[end:])
		}
		for _, k := range m.byAnchor {
			m.rival(k)
		}
	})
}
