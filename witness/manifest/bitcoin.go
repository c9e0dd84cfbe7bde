package manifest

import (
	"io"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// readBlock reads the reply to getblock, alone or in its RPC envelope. Each
// transaction is a txid, or an object that holds one.
//
//	{"merkleroot": "9358…", "tx": ["95cd…", {"txid": "709b…", "hash": "1f0c…"}]}
func readBlock(s *scanner, r io.Reader) error {
	d := s.newDocument(r, "/tx", "/result/tx", "/txids")
	d.visit = func(transaction step) error {
		members := transaction.members()
		// Beside a txid, the hash covers the witness too, and is in another tree.
		for _, name := range []string{"txid", "hash"} {
			if id, err := strictjson.String(members[name]); err == nil {
				return s.emit(step{data: []byte(id)})
			}
		}
		return s.emit(transaction)
	}
	return d.read()
}
