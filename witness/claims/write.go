// Package claims writes and reads claims lists. A list has the claims of one
// batch's members, in leaf order, and nothing private. A file has one to a line:
//
//	{"claims_version":1,"batch":"5c1e…","claims":[{"passport":{…},"root":"f89a…","source":"billing"},…]}
//
// A batch's anchor id covers its root and count, and so every claim in its list.
// A list therefore never has to be trusted. docs/evidence.md specifies the format.
package claims

import (
	"bytes"
	"fmt"
	"io"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const version = 1

// Write writes a batch's list as one line, from each member's canonical claim in
// leaf order. It writes nothing if they are past a batch's limits, or do not give
// that batch.
func Write(w io.Writer, batch anchor.ID, canonical [][]byte) error {
	if _, err := membersOf(batch, canonical); err != nil {
		return fmt.Errorf("the claims list of batch %s: %w", batch, err)
	}
	escaped := text.Escape(string(bytes.Join(canonical, []byte(","))))
	_, err := fmt.Fprintf(w, `{"claims_version":%d,"batch":"%s","claims":[%s]}`+"\n", version, batch, escaped)
	return err
}

var (
	errTooMany  = fmt.Errorf("it is past the limit of %d claims", record.MaxMembers)
	errTooLarge = fmt.Errorf("its claims are past the limit of %d bytes", record.MaxListBytes)
)

// membersOf holds a list to the limits, and to its batch's id.
func membersOf(batch anchor.ID, canonical [][]byte) (*record.Members, error) {
	size := 0
	for _, claim := range canonical {
		size += len(claim)
	}
	switch {
	case len(canonical) > record.MaxMembers:
		return nil, errTooMany
	case size > record.MaxListBytes:
		return nil, errTooLarge
	}
	members, err := record.NewMembers(canonical, nil)
	if err != nil {
		return nil, err
	}
	id, err := members.Batch().ID()
	if err != nil || id != batch || len(canonical) == 0 {
		return nil, fmt.Errorf("its %d claims do not give the batch's root and count", len(canonical))
	}
	return members, nil
}
