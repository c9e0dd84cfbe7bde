package stamp

import (
	"bytes"
	"crypto"
	_ "crypto/sha1" // each of these registers its hashes
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"crypto/x509/pkix"
	"errors"
	"fmt"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// hashes are by object identifier.
var hashes = map[string]crypto.Hash{
	"1.3.14.3.2.26":           crypto.SHA1,
	"2.16.840.1.101.3.4.2.1":  crypto.SHA256,
	"2.16.840.1.101.3.4.2.2":  crypto.SHA384,
	"2.16.840.1.101.3.4.2.3":  crypto.SHA512,
	"2.16.840.1.101.3.4.2.8":  crypto.SHA3_256,
	"2.16.840.1.101.3.4.2.9":  crypto.SHA3_384,
	"2.16.840.1.101.3.4.2.10": crypto.SHA3_512,
}

// strongHash returns a hash that resists collisions. Its error is a phrase that
// names the algorithm, to end the caller's sentence.
func strongHash(algorithm pkix.AlgorithmIdentifier) (crypto.Hash, error) {
	hash, known := hashes[algorithm.Algorithm.String()]
	if !known {
		return 0, errors.New(describeUnknown(algorithm))
	}
	if hash == crypto.SHA1 {
		return 0, errSHA1
	}
	return hash, nil
}

var errSHA1 = errors.New("SHA-1, which is too weak")

func describeUnknown(algorithm pkix.AlgorithmIdentifier) string {
	return fmt.Sprintf("the algorithm %s, which is not supported", text.Clip(algorithm.Algorithm.String(), 60))
}

func sum(hash crypto.Hash, data []byte) []byte {
	h := hash.New()
	h.Write(data)
	return h.Sum(nil)
}

// An imprint is a digest, with the hash that made it.
type imprint struct {
	hash   crypto.Hash
	digest []byte
}

func (i imprint) covers(data []byte) bool { return bytes.Equal(sum(i.hash, data), i.digest) }
