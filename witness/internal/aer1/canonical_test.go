package aer1

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestCanonicalJSON(t *testing.T) {
	// The right side is what Python's json.dumps gives, with sorted keys.
	in := `{"😀": [1.50, 1e3, 1E16, 0.00001, -0, -0.0, 12345678901234567890], "～": {}, "a": ["/<\u007f\n\u0001é", true, null, []]}`
	want := `{"a":["/<\u007f\n\u0001\u00e9",true,null,[]],"\uff5e":{},"\ud83d\ude00":[1.5,1000.0,1e+16,1e-05,0,-0.0,12345678901234567890]}`
	if got, err := canonical(nil, jsontext.NewDecoder(strings.NewReader(in))); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
