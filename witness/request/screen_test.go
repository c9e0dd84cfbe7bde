package request_test

import (
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/request"
)

func TestWhatASenderShouldKeepBack(t *testing.T) {
	for _, c := range []struct {
		message              string
		discloses, resembles bool
	}{
		{clean, false, true},
		{swap(root, "not a root"), false, true},
		{with(`"manifest": [{"id": "private"}]`), true, true},
		{with(`"customer": "private"`), true, true},
		{clean[:len(clean)-1], true, true},
		{`{"root": "` + root + `", "leaves": ["private"]}`, true, false},
		{`[{"name": "private", "passport": "X123"}]`, true, false},
		{`{"root": {"children": [{"text": "private"}]}}`, true, false},
		{`{"series": [{"name": "private", "data": [1, 2]}]}`, true, false},
		{`{"passport": ["private"]}`, true, false},
		{withRule(`"manifest": ["private"]`), true, true},
		{withRule(`"provenance": ["a"], "hash": "sha265"`), false, true},
		{"name,amount\nprivate,1\n", true, false},
		{"%PDF-1.7\n\xff\x00", true, false},
	} {
		item := request.Parse("app", []byte(c.message))[0]
		if item.MayDisclose() != c.discloses || item.ResemblesRequest() != c.resembles {
			t.Errorf("%q: discloses %t, resembles a request %t", c.message, item.MayDisclose(), item.ResemblesRequest())
		}
	}
}
