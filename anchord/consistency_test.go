package anchord_test

import (
	"fmt"
	"testing"

	"github.com/transparency-dev/merkle/rfc6962"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func TestAHeadWithAProofHasItsOwnEvent(t *testing.T) {
	t.Parallel()
	r := start(t, batching+relays(honest(t)))
	h := rfc6962.DefaultHasher
	a, b := h.HashLeaf([]byte("a")), h.HashLeaf([]byte("b"))
	head := func(path []byte) string {
		return fmt.Sprintf(`{"root": "%x", "series": "s", "passport": {"construction": "log/lines-v1", "leaf_count": 2},
			"consistency": [{"leaf_count": 1, "root": "%x", "path": ["%x"]}]}`, h.HashChildren(a, b), a, path)
	}
	replies := r.submit("[" + head(a) + "," + head(b) + "," + requestFor(1) + "]")
	if replies[0].State != record.Rejected || replies[1].Batch != nil || replies[2].Batch == nil {
		t.Fatalf("the replies are %+v", replies)
	}
	if proofs := must(anchor.ReadConsistency(replies[1].Event)); len(proofs) != 1 || proofs[0].LeafCount != 1 {
		t.Errorf("the event has the tags %v", replies[1].Event.Tags)
	}
}
