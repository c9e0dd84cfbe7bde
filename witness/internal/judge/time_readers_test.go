package judge

import (
	"slices"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

func TestEachKindThatIsAskedForHasOneReader(t *testing.T) {
	var kinds []int
	for _, r := range timeReaders {
		kinds = append(kinds, r.kind)
		if readerOfSource(r.source).kind != r.kind {
			t.Errorf("two readers have the source %q", r.source)
		}
	}
	slices.Sort(kinds)
	asked := slices.Sorted(slices.Values(evidence.Time.Kinds()))
	if !slices.Equal(kinds, asked) {
		t.Errorf("there are readers for %v, and relays are asked for %v", kinds, asked)
	}
	for _, kind := range evidence.Tokens.Kinds() {
		if !slices.Contains(kinds, kind) {
			t.Errorf("kind %d has no reader", kind)
		}
	}
}
