package stamp

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"

	"github.com/github/smimesign/ietf-cms/oid"
	"github.com/github/smimesign/ietf-cms/protocol"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// signedData is what we use of a token's envelope, the SignedData of RFC 5652.
// Its revocation lists are passed over: the token's author chose them.
type signedData struct {
	// content is the encoded TSTInfo.
	content []byte
	signer  protocol.SignerInfo
	// certificateChoices may also hold attribute certificates and other formats.
	certificateChoices []asn1.RawValue
}

// contentInfo is a ContentInfo that holds a SignedData.
type contentInfo struct {
	Type    asn1.ObjectIdentifier
	Content protocol.SignedData `asn1:"explicit,tag:0"`
}

var errNotTimeStamp = errors.New("what was signed is not marked as a time-stamp")

func parseSignedData(t Token) (*signedData, error) {
	envelope, err := unmarshalBER[contentInfo](t)
	if err != nil {
		return nil, corrupt(err)
	}
	signed := envelope.Content
	if !envelope.Type.Equal(oid.ContentTypeSignedData) || !signed.EncapContentInfo.EContentType.Equal(oid.ContentTypeTSTInfo) {
		return nil, errNotTimeStamp
	}
	if len(signed.SignerInfos) != 1 {
		return nil, fmt.Errorf("the token has %d signers, and must have one", len(signed.SignerInfos))
	}
	content, err := unmarshalBER[[]byte](signed.EncapContentInfo.EContent.Bytes)
	if err != nil {
		return nil, corrupt(err)
	}
	return &signedData{content: content, signer: signed.SignerInfos[0], certificateChoices: signed.Certificates}, nil
}

// findCertificates returns the token's X.509 certificates. One that cannot be
// parsed is left out, since the chain may not need it.
func (d *signedData) findCertificates() (*certificates, error) {
	var found certificates
	var unreadable error
	for _, choice := range d.certificateChoices {
		if choice.Class != asn1.ClassUniversal {
			continue
		}
		c, err := x509.ParseCertificate(choice.FullBytes)
		if err != nil {
			unreadable = err
			continue
		}
		found.all = append(found.all, adapt(c))
	}

	fingerprints, err := d.signerFingerprints()
	if err != nil {
		return nil, err
	}
	missing := errors.New("the token does not carry the certificate of its one signer")
	for _, c := range found.all {
		if !d.namesSigner(c) {
			continue
		}
		// A key may have several certificates, and the signer says which it meant.
		if matchesAll(c, fingerprints) {
			found.signer = c
			return &found, nil
		}
		missing = errors.New("the token's certificate is not the one that its signer named")
	}
	if unreadable != nil {
		return nil, fmt.Errorf("%w, or it cannot be read: %s", missing, text.Clip(unreadable.Error(), 120))
	}
	return nil, missing
}

// namesSigner reports whether the SignerIdentifier, which is not signed, fits c.
func (d *signedData) namesSigner(c *x509.Certificate) bool {
	id := d.signer.SID
	if id.Class == asn1.ClassContextSpecific {
		// The library compares a key id with the extension's encoding, and finds none.
		return len(id.Bytes) > 0 && bytes.Equal(id.Bytes, c.SubjectKeyId)
	}
	_, err := d.signer.FindCertificate([]*x509.Certificate{c})
	return err == nil
}

// signingCertificate is the attribute of RFC 2634, section 5.4, or its second
// version, of RFC 5035. Its first entry is for the signer's certificate.
type signingCertificate struct {
	Certificates []struct {
		Algorithm pkix.AlgorithmIdentifier `asn1:"optional"`
		Digest    []byte
	}
}

var signingCertificateVersions = []struct {
	attribute   asn1.ObjectIdentifier
	defaultHash crypto.Hash
}{
	// SHA-1 is harmless here: it only chooses among certificates, each of which
	// must still hold the signing key and lead to a root.
	{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 2, 12}, crypto.SHA1},
	{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 2, 47}, crypto.SHA256},
}

// signerFingerprints returns the digests of its certificate that the signer signed.
func (d *signedData) signerFingerprints() ([]imprint, error) {
	var fingerprints []imprint
	for _, version := range signingCertificateVersions {
		if !d.signer.SignedAttrs.HasAttribute(version.attribute) {
			continue
		}
		value, err := d.signer.SignedAttrs.GetOnlyAttributeValueBytes(version.attribute)
		if err != nil {
			return nil, corrupt(err)
		}
		var named signingCertificate
		_, err = asn1.Unmarshal(value.FullBytes, &named)
		if err != nil || len(named.Certificates) == 0 {
			return nil, corrupt(errors.New("its signing-certificate attribute cannot be read"))
		}
		first := named.Certificates[0]
		hash := version.defaultHash
		if first.Algorithm.Algorithm != nil {
			hash = hashes[first.Algorithm.Algorithm.String()]
		}
		if hash == 0 {
			return nil, fmt.Errorf("the token names its certificate by %s", describeUnknown(first.Algorithm))
		}
		fingerprints = append(fingerprints, imprint{hash: hash, digest: first.Digest})
	}
	return fingerprints, nil
}

func matchesAll(c *x509.Certificate, fingerprints []imprint) bool {
	for _, f := range fingerprints {
		if !f.covers(c.Raw) {
			return false
		}
	}
	return true
}
