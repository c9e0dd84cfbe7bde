package request_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/transparency-dev/merkle/rfc6962"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

func TestConsistencyIsCheckedAndBecomesTags(t *testing.T) {
	h := rfc6962.DefaultHasher
	a, b := h.HashLeaf([]byte("a")), h.HashLeaf([]byte("b"))
	proof := fmt.Sprintf(`{"leaf_count": 1, "root": "%X", "path": ["%x"]}`, a, b)
	good := fmt.Sprintf(`{"root": "%x", "series": "s", "passport": {"construction": "log/lines-v1", "leaf_count": 2}, "consistency": [%s]}`, h.HashChildren(a, b), proof)
	for _, c := range []struct{ old, new, want string }{
		{fmt.Sprintf("%x", b), fmt.Sprintf("%x", a), "does not hold"},
		{`"series": "s", `, "", "needs a series"},
		{"log/lines-v1", "bitcoin", "RFC 6962"},
		{`"leaf_count": 1`, `"leaf_count": 2`, "fewer than 2"},
		{proof, strings.Repeat(proof+",", 8) + proof, "the limit is 8"},
		{`"leaf_count": 2`, `"record_schema": "mine"`, "contradicts"},
		{`"leaf_count": 2`, `"encoding": "hex"`, "contradicts"},
	} {
		fault := request.Parse("app", []byte(strings.Replace(good, c.old, c.new, 1)))[0].Fault
		if fault == nil || !strings.Contains(fault.Message, c.want) {
			t.Errorf("got %v; want %q", fault, c.want)
		}
	}

	item := request.Parse("app", []byte(good))[0]
	ev := must(item.Request.Claim("app").SignHead(must(relay.GenerateKey()), time.Now(), item.Request.Consistency))
	signed := must(anchor.ReadEvent(ev)).Passport
	if signed.Construction != anchor.RFC6962 || signed.RecordSchema != "log/lines-v1" || anchor.IDOf(ev) != item.ID {
		t.Errorf("the event holds %s", ev.Content)
	}
	ev.Tags = append(ev.Tags, []string{"consistency", "01", fmt.Sprintf("%x", a)})
	proofs, err := anchor.ReadConsistency(ev)
	if err == nil || len(proofs) != 1 || !reflect.DeepEqual(proofs, item.Request.Consistency) {
		t.Errorf("the tags give %v (%v)", proofs, err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
