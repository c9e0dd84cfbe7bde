package relay

import (
	"fmt"

	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip19"
)

// ParsePointer reads a note or an nevent (NIP-19), in lower case.
func ParsePointer(s string) (pointer nostr.EventPointer, err error) {
	defer func() {
		if cause := recover(); cause != nil { // nip19 trusts the lengths inside an nevent
			pointer, err = nostr.EventPointer{}, fmt.Errorf("the nevent is damaged: %v", cause)
		}
	}()
	kind, value, err := nip19.Decode(s)
	if err != nil {
		return pointer, err
	}
	switch kind {
	case "note":
		pointer.ID, _ = value.(string)
	case "nevent":
		pointer, _ = value.(nostr.EventPointer)
	default:
		err = fmt.Errorf("an %s names no event", kind)
	}
	return pointer, err
}
