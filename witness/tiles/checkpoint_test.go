package tiles_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/tiles"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRealCheckpoints(t *testing.T) {
	dir := os.Getenv("NOSTR_ANCHOR_VECTORS")
	if dir == "" {
		t.Skip("NOSTR_ANCHOR_VECTORS does not name a folder of outside vectors")
	}
	var keys map[string][]string // the log's, and then its witnesses'
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "tlog", "keys.json"))), &keys))
	if len(keys) == 0 {
		t.Fatal("there are no checkpoints")
	}
	for name, vkeys := range keys {
		note := string(must(os.ReadFile(filepath.Join(dir, "tlog", name))))
		key := must(tiles.ParseKey(vkeys[0]))
		c, err := key.Read(strings.NewReader(strings.ReplaceAll(note, "\n", "\r\n")))
		start := fmt.Sprintf("%s\n%d\n", c.Origin, c.Size)
		if err != nil || !strings.HasPrefix(note, start) {
			t.Fatalf("%s is read as %+v (%v)", name, c, err)
		}
		longer := strings.Replace(note, start, fmt.Sprintf("%s\n%d\n", c.Origin, c.Size+1), 1)
		if _, err := key.Read(strings.NewReader(longer)); !errors.Is(err, tiles.ErrSignature) {
			t.Errorf("%s with another size gives %v", name, err)
		}
		for _, witness := range vkeys[1:] {
			if _, err := must(tiles.ParseKey(witness)).Read(strings.NewReader(note)); !errors.Is(err, tiles.ErrSignature) {
				t.Errorf("%s under a witness's key gives %v", name, err)
			}
		}
	}
}
