// Package stamp gets and verifies RFC 3161 time-stamp tokens over anchors, and
// defines the event that carries one. It is specified in docs/time.md.
package stamp

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"encoding/asn1"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/digitorus/pkcs7"
	"github.com/digitorus/timestamp"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Kind is the Nostr kind of an event that carries a token.
const Kind = 4264

const version = 1

// MaxBytes bounds a token, so that its event fits every common relay.
const MaxBytes = 32 << 10

// A Token is an RFC 3161 TimeStampToken, in DER.
type Token []byte

// Message returns what a token covers: the event's id and then its signature,
// 96 bytes. The id alone would not show that the event had been signed.
func Message(ev *nostr.Event) ([]byte, error) { return hex.DecodeString(ev.ID + ev.Sig) }

type content struct {
	Version int   `json:"timestamp_version"`
	Token   Token `json:"token"`
}

// Sign returns the token as an event that points at the anchor's.
func (t Token) Sign(key *relay.Key, subject *nostr.Event, at time.Time) (*nostr.Event, error) {
	data, err := strictjson.Canonical(content{version, t})
	if err != nil {
		return nil, err
	}
	ev := &nostr.Event{
		Kind: Kind, CreatedAt: nostr.Timestamp(at.Unix()), Content: string(data),
		Tags: nostr.Tags{{"e", subject.ID}, {"alt", "RFC 3161 time-stamp token for a Merkle root anchor"}},
	}
	return ev, key.Sign(ev)
}

// ReadEvent returns the token that an event carries, unverified.
func ReadEvent(ev *nostr.Event) (Token, error) {
	var c content
	err := strictjson.Unmarshal([]byte(ev.Content), "time-stamp", "timestamp_version", version, &c)
	return c.Token, err
}

// A Statement is what a token says.
type Statement struct {
	// Authority is the subject of the certificate that signed it.
	Authority string
	Time      time.Time
	Accuracy  time.Duration

	nonce  *big.Int
	signed *pkcs7.PKCS7
}

// Bound returns the latest time that the statement allows.
func (s Statement) Bound() time.Time { return s.Time.Add(s.Accuracy) }

// Read checks that the token is whole and covers the event. Anyone can make
// such a token: see [Statement.Verify].
func (t Token) Read(ev *nostr.Event) (s Statement, err error) {
	defer func() {
		if recover() != nil { // the BER reader indexes past the end of damaged input
			s, err = Statement{}, errors.New("the token is corrupt")
		}
	}()
	if len(t) > MaxBytes {
		return s, fmt.Errorf("the token is longer than the limit of %d bytes", MaxBytes)
	}
	info, signed, err := t.parse()
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return s, fmt.Errorf("the token is corrupt: %s", text.Clip(cause, 120))
	}
	s.signed = signed
	certificate := s.signed.GetOnlySigner()
	if certificate == nil {
		return s, errors.New("the token does not carry the certificate of its one signer")
	}
	var contentType asn1.ObjectIdentifier
	if s.signed.UnmarshalSignedAttribute(pkcs7.OIDAttributeContentType, &contentType) != nil || !contentType.Equal(oidTSTInfo) {
		return s, errors.New("what was signed is not marked as a time-stamp")
	}
	if err := covers(info, ev); err != nil {
		return s, err
	}
	if info.Accuracy < 0 || info.Time.Unix() <= 0 || info.Time.Add(info.Accuracy).UTC().Year() > 9999 {
		return s, errors.New("the token states an impossible time or accuracy")
	}
	if s.signed.Signers[0].DigestAlgorithm.Algorithm.Equal(pkcs7.OIDDigestAlgorithmSHA1) {
		return s, errors.New("the token is signed with SHA-1, which is too weak")
	}
	s.Authority, s.Time, s.Accuracy, s.nonce = text.Clip(certificate.Subject.String(), 200), info.Time.UTC(), info.Accuracy, info.Nonce
	return s, nil
}

var oidTSTInfo = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 1, 4}

func covers(info *timestamp.Timestamp, ev *nostr.Event) error {
	if !slices.Contains([]crypto.Hash{crypto.SHA256, crypto.SHA384, crypto.SHA512}, info.HashAlgorithm) {
		return fmt.Errorf("the token's imprint uses %s, which is too weak", info.HashAlgorithm)
	}
	message, err := Message(ev)
	imprint := info.HashAlgorithm.New()
	if imprint.Write(message); err != nil || !bytes.Equal(imprint.Sum(nil), info.HashedMessage) {
		return errors.New("the token is for another event or signature")
	}
	return nil
}

// Verify checks that at the token's time, its certificate was one for
// time-stamping and led to one of the roots. It asks nobody about revocation.
func (s Statement) Verify(roots []*x509.Certificate) error {
	if len(roots) == 0 || s.signed == nil {
		return errors.New("you named no time-stamp root")
	}
	// Go lets a certificate that states no usage serve for any. RFC 3161 does not.
	certificate := s.signed.GetOnlySigner()
	if !slices.Equal(certificate.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping}) || len(certificate.UnknownExtKeyUsage) > 0 {
		return errors.New("its certificate is not for time-stamping alone")
	}
	opts := x509.VerifyOptions{
		Roots: pool(roots), Intermediates: pool(s.signed.Certificates),
		CurrentTime: s.Time, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping},
	}
	if err := s.signed.VerifyWithOpts(opts); err != nil {
		_, cause, _ := strings.Cut(err.Error(), "x509: ")
		return fmt.Errorf("at the token's time, its certificate does not lead to a root that you trust: %s", text.Clip(cmp.Or(cause, err.Error()), 160))
	}
	return nil
}

func pool(certificates []*x509.Certificate) *x509.CertPool {
	p := x509.NewCertPool()
	for _, c := range certificates {
		p.AddCert(c)
	}
	return p
}

// ReadRoots reads up to 1 MiB of certificates, in PEM or DER.
func ReadRoots(r io.Reader) (roots []*x509.Certificate, err error) {
	data, err := text.Read(r, 1<<20)
	if err != nil {
		return nil, err
	}
	if roots, err := x509.ParseCertificates(data); err == nil && len(roots) > 0 {
		return roots, nil
	}
	// A TOML file may indent the block, which the PEM reader does not allow.
	data = regexp.MustCompile(`(?m)^[ \t]+`).ReplaceAll(data, nil)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		root, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("block %d is not a certificate", len(roots)+1)
		}
		roots = append(roots, root)
	}
	if len(roots) == 0 || len(roots) != bytes.Count(data, []byte("-----BEGIN")) {
		return nil, errors.New("it must hold whole certificates, in PEM or DER")
	}
	return roots, nil
}

// parsing guards a counter that pkcs7 keeps in a global variable.
var parsing sync.Mutex

// parse checks the signature only if the token carries a certificate.
func (t Token) parse() (*timestamp.Timestamp, *pkcs7.PKCS7, error) {
	parsing.Lock()
	defer parsing.Unlock()
	info, err := timestamp.Parse(t)
	if err != nil {
		return nil, nil, err
	}
	signed, err := pkcs7.Parse(t)
	return info, signed, err
}
