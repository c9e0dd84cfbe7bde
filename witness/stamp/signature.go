package stamp

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"

	"github.com/github/smimesign/ietf-cms/oid"
)

var errBadSignature = corrupt(errors.New("its signature does not hold"))

// checkSignature checks that the certificate's key signed the attributes, and
// that they cover the content.
func (d *signedData) checkSignature(c *x509.Certificate) error {
	contentType, err := d.signer.GetContentTypeAttribute()
	if err != nil || !contentType.Equal(oid.ContentTypeTSTInfo) {
		return errNotTimeStamp
	}
	hash, err := strongHash(d.signer.DigestAlgorithm)
	if err != nil {
		return fmt.Errorf("the token is signed with %w", err)
	}
	digest, err := d.signer.GetMessageDigestAttribute()
	if err != nil || !bytes.Equal(digest, sum(hash, d.content)) {
		return corrupt(errors.New("its content is not what was signed"))
	}

	asSent, err := d.signer.SignedAttrs.MarshaledForVerification()
	if err != nil {
		return corrupt(err)
	}
	err = d.verify(c, hash, asSent)
	if !errors.Is(err, errBadSignature) {
		return err
	}
	// Some signers sort the attributes, as DER requires, only to sign them.
	sorted, err := d.signer.SignedAttrs.MarshaledForSigning()
	if err != nil || bytes.Equal(sorted, asSent) {
		return errBadSignature
	}
	return d.verify(c, hash, sorted)
}

// verify takes the scheme from the key. Authorities name one scheme in several
// ways, and that name is not signed, so it only tells RSA's two paddings apart.
func (d *signedData) verify(c *x509.Certificate, hash crypto.Hash, message []byte) error {
	signature := d.signer.Signature
	var holds bool
	switch key := c.PublicKey.(type) {
	case *rsa.PublicKey:
		if d.signer.SignatureAlgorithm.Algorithm.Equal(oid.SignatureAlgorithmRSAPSS) {
			return d.verifyPSS(key, message)
		}
		holds = rsa.VerifyPKCS1v15(key, hash, sum(hash, message), signature) == nil
	case *ecdsa.PublicKey:
		holds = ecdsa.VerifyASN1(key, sum(hash, message), signature)
	case ed25519.PublicKey:
		holds = ed25519.Verify(key, message, signature)
	default:
		return fmt.Errorf("the token is signed with %s", describeUnknown(d.signer.SignatureAlgorithm))
	}
	if !holds {
		return errBadSignature
	}
	return nil
}

// pssParameters are the RSASSA-PSS-params of RFC 4055, section 3.1.
type pssParameters struct {
	Hash pkix.AlgorithmIdentifier `asn1:"optional,explicit,tag:0"`
	Mask struct {
		Function asn1.ObjectIdentifier
		Hash     pkix.AlgorithmIdentifier
	} `asn1:"optional,explicit,tag:1"`
	SaltLength int `asn1:"optional,explicit,tag:2,default:20"`
	Trailer    int `asn1:"optional,explicit,tag:3,default:1"`
}

var oidMGF1 = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 8}

func (d *signedData) verifyPSS(key *rsa.PublicKey, message []byte) error {
	var p pssParameters
	_, err := asn1.Unmarshal(d.signer.SignatureAlgorithm.Parameters.FullBytes, &p)
	if err != nil || p.SaltLength < 0 || p.SaltLength > key.Size() || p.Trailer != 1 {
		return corrupt(errors.New("its RSA-PSS parameters cannot be read"))
	}
	if p.Hash.Algorithm == nil {
		p.Hash.Algorithm = oid.DigestAlgorithmSHA1
	}
	hash, err := strongHash(p.Hash)
	if err != nil {
		return fmt.Errorf("the token is signed with %w", err)
	}
	if !p.Mask.Function.Equal(oidMGF1) || !p.Mask.Hash.Algorithm.Equal(p.Hash.Algorithm) {
		return fmt.Errorf("the token's RSA-PSS mask is not MGF1 with %s, so it is not supported", hash)
	}
	err = rsa.VerifyPSS(key, hash, sum(hash, message), d.signer.Signature, &rsa.PSSOptions{SaltLength: p.SaltLength})
	if err != nil {
		return errBadSignature
	}
	return nil
}
