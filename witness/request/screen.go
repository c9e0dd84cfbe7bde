package request

import (
	"bytes"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// MayDisclose reports whether the item is bad, and holds a manifest or anything else
// besides a request's own members. The daemon keeps what it rejects, so a sender
// should refuse such an item itself.
func (it Item) MayDisclose() bool {
	if it.Fault == nil {
		return false
	}
	o, err := strictjson.ReadDocument(it.Bytes)
	return err != nil || o.Only(members...) != nil || o.Has("manifest") || holdsData(o)
}

// holdsData reports whether a list or an object stands where a request has none.
// Other files have members such as "root" and "series" too.
func holdsData(o strictjson.Object) bool {
	passport, _ := strictjson.ReadObject(o["passport"])
	return hasNested(o, "passport", "consistency") || o["passport"].Kind() == '[' || hasNested(passport, "provenance")
}

func hasNested(o strictjson.Object, except ...string) bool {
	for name, value := range o {
		if kind := value.Kind(); (kind == '{' || kind == '[') && !slices.Contains(except, name) {
			return true
		}
	}
	return false
}

// ResemblesRequest reports whether the item, good or bad, was written as a request.
// Other files have a "root" too, so that does not show it.
func (it Item) ResemblesRequest() bool {
	data, _ := text.Decode(it.Bytes)
	isNamed := func(member string) bool { return bytes.Contains(data, []byte(`"`+member+`"`)) }
	return !it.MayDisclose() || isNamed("root") && slices.ContainsFunc([]string{"passport", "construction"}, isNamed)
}
