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
	return err != nil || o.Only(members...) != nil || o.Has("manifest")
}

// ResemblesRequest reports whether the item, good or bad, was written as a request.
// Other files have a "root" too, so that does not show it.
func (it Item) ResemblesRequest() bool {
	data, _ := text.Decode(it.Bytes)
	isNamed := func(member string) bool { return bytes.Contains(data, []byte(`"`+member+`"`)) }
	return !it.MayDisclose() || isNamed("root") && slices.ContainsFunc([]string{"passport", "construction"}, isNamed)
}
