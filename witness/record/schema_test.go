package record_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// The sample was written by the daemon, and is frozen.
func TestARecordOfSchema2OpensWholeAndOnlyAsVersion2(t *testing.T) {
	data, err := os.ReadFile("testdata/v2-schema2.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.SplitSeq(bytes.TrimSpace(data), []byte("\n")) {
		r, err := record.Parse(line)
		if err != nil {
			t.Fatal(err)
		}
		checkEvent(t, r)
		if again, err := r.Marshal(); err != nil || !bytes.Equal(again, line) {
			t.Errorf("something was lost (%v):\n%s\n%s", err, again, line)
		}
		if _, err := record.Parse(bytes.Replace(line, []byte(`"record_version":2`), []byte(`"record_version":1`), 1)); err == nil {
			t.Error("it was read as version 1")
		}
	}
}
