package stamp

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// tstInfo is what an authority signs: RFC 3161, section 2.4.2.
type tstInfo struct {
	Version int
	Policy  asn1.RawValue
	Imprint struct {
		Algorithm pkix.AlgorithmIdentifier
		Digest    []byte
	}
	SerialNumber asn1.RawValue
	// Time is raw, since encoding/asn1 refuses a fraction that ends in a zero,
	// which an authority with a fixed number of digits writes one time in ten.
	Time       asn1.RawValue
	Accuracy   accuracy         `asn1:"optional"`
	Ordering   bool             `asn1:"optional"`
	Nonce      *big.Int         `asn1:"optional"`
	Authority  asn1.RawValue    `asn1:"optional,tag:0"`
	Extensions []pkix.Extension `asn1:"optional,tag:1"`
}

// accuracy has fields of 32 bits, so that their sum cannot overflow a duration.
type accuracy struct {
	Seconds int32 `asn1:"optional"`
	Millis  int32 `asn1:"optional,tag:0"`
	Micros  int32 `asn1:"optional,tag:1"`
}

func (a accuracy) duration() time.Duration {
	return time.Duration(a.Seconds)*time.Second + time.Duration(a.Millis)*time.Millisecond + time.Duration(a.Micros)*time.Microsecond
}

// parseInfo returns what a TSTInfo says, and of which digest.
func parseInfo(content []byte) (Statement, imprint, error) {
	info, err := unmarshalBER[tstInfo](content)
	if err != nil {
		return Statement{}, imprint{}, corrupt(err)
	}
	if info.Version != 1 {
		return Statement{}, imprint{}, fmt.Errorf("the token is of version %d, which is not supported", info.Version)
	}
	for _, extension := range info.Extensions {
		if extension.Critical && !isInformative(extension.Id) {
			return Statement{}, imprint{}, fmt.Errorf("the token has the unknown critical extension %s", text.Clip(extension.Id.String(), 60))
		}
	}
	hash, err := strongHash(info.Imprint.Algorithm)
	if err != nil {
		return Statement{}, imprint{}, fmt.Errorf("the token's imprint uses %w", err)
	}

	// Parse takes a fraction after the seconds, though the layout shows none.
	at, err := time.Parse("20060102150405Z0700", string(info.Time.Bytes))
	s := Statement{Time: at.UTC(), Accuracy: info.Accuracy.duration(), nonce: info.Nonce}
	if err != nil || s.Accuracy < 0 || s.Time.Unix() <= 0 || s.Bound().Year() > 9999 {
		return Statement{}, imprint{}, errors.New("the token states an impossible time or accuracy")
	}
	return s, imprint{hash: hash, digest: info.Imprint.Digest}, nil
}
