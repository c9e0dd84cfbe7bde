package stamp_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"math/big"
	"slices"
	"sync"
	"time"

	"github.com/github/smimesign/ietf-cms/oid"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// A form is one way to write a token. It is encoded here field by field, so that
// it shares no struct with the reader.
type form struct {
	root, intermediate, leaf *x509.Certificate
	rootKey, key             crypto.Signer
	// pssKeys marks each RSA key as being for PSS alone.
	pssKeys bool

	imprintHash crypto.Hash
	time        string
	accuracy    []any
	// infoTail are the fields of the TSTInfo that follow its accuracy.
	infoTail []any

	hash         crypto.Hash
	algorithm    pkix.AlgorithmIdentifier
	pss          *rsa.PSSOptions
	badSignature bool
	signers      int
	byKeyID      bool

	contentType asn1.ObjectIdentifier
	essV1       bool
	// essV2 is the hash of the ESSCertIDv2, or zero for none.
	essV2                      crypto.Hash
	essOfAnother               bool
	sendUnsorted, signUnsorted bool

	// otherCertificates and expiredTwin come before the signer's certificate.
	otherCertificates [][]byte
	expiredTwin       bool
	revocation        bool
	ber               bool
}

var stampedAt = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func newForm(edits ...func(*form)) *form {
	f := &form{
		root: template("Root", true), intermediate: template("Intermediate", true), leaf: template("Authority", false),
		rootKey: ecdsaKey(elliptic.P256()), key: ecdsaKey(elliptic.P256()),
		imprintHash: crypto.SHA256, time: "20240101000000Z",
		accuracy: []any{1, asn1.RawValue{Class: asn1.ClassContextSpecific, Bytes: big.NewInt(500).Bytes()}},
		hash:     crypto.SHA256, algorithm: pkix.AlgorithmIdentifier{Algorithm: oid.SignatureAlgorithmECDSAWithSHA256},
		signers: 1, contentType: oid.ContentTypeTSTInfo, essV2: crypto.SHA256,
	}
	for _, edit := range edits {
		edit(f)
	}
	return f
}

func (f *form) usePSS(hash, maskHash crypto.Hash, saltLength int) {
	f.key = rsaKey()
	f.hash = hash
	f.pss = &rsa.PSSOptions{Hash: hash, SaltLength: saltLength}
	mask := []any{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 8}, hashID(maskHash)}
	parameters := []any{tagged(0, der(hashID(hash))), tagged(1, der(mask))}
	if saltLength != 20 {
		parameters = append(parameters, tagged(2, der(saltLength)))
	}
	f.algorithm = pkix.AlgorithmIdentifier{Algorithm: oid.SignatureAlgorithmRSAPSS, Parameters: raw(der(parameters))}
}

// build returns a token over the event, and the root that it leads to.
func (f *form) build(ev *nostr.Event) (stamp.Token, *x509.Certificate) {
	intermediateKey := ecdsaKey(elliptic.P256())
	root := f.issue(f.root, f.rootKey, f.root, f.rootKey)
	intermediate := f.issue(f.intermediate, intermediateKey, f.root, f.rootKey)
	leaf := f.issue(f.leaf, f.key, f.intermediate, intermediateKey)
	certificates := slices.Clone(f.otherCertificates)
	if f.expiredTwin {
		twin := *f.leaf
		twin.NotAfter = stampedAt.Add(-time.Hour)
		certificates = append(certificates, f.issue(&twin, f.key, f.intermediate, intermediateKey).Raw)
	}
	certificates = append(certificates, leaf.Raw, intermediate.Raw)

	imprint := []any{hashID(f.imprintHash), hashOf(f.imprintHash, must(stamp.Message(ev)))}
	genTime := asn1.RawValue{Tag: asn1.TagGeneralizedTime, Bytes: []byte(f.time)}
	info := der(append([]any{1, asn1.ObjectIdentifier{2, 999, 1}, imprint, 42, genTime, f.accuracy}, f.infoTail...))

	content := der(info)
	if f.ber {
		content = f.wrap(octets, der(info[:10]), f.wrap(octets, der(info[10:20]), der(info[20:])))
	}
	fields := [][]byte{
		der(3),
		f.wrap(set, der(hashID(f.hash))),
		f.wrap(sequence, der(oid.ContentTypeTSTInfo), f.wrap(context0, content)),
		f.wrap(context0, certificates...),
	}
	if f.revocation {
		list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: stampedAt, NextUpdate: stampedAt.Add(time.Hour)}
		crl := must(x509.CreateRevocationList(rand.Reader, list, intermediate, intermediateKey))
		ocsp := tagged(1, der(asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 16, 2}), der([]any{asn1.Enumerated(3)}))
		fields = append(fields, der(tagged(1, crl, der(ocsp))))
	}
	fields = append(fields, f.wrap(set, bytes.Repeat(f.signerInfo(info, leaf), f.signers)))
	return f.wrap(sequence, der(oid.ContentTypeSignedData), f.wrap(context0, f.wrap(sequence, fields...))), root
}

func (f *form) signerInfo(info []byte, leaf *x509.Certificate) []byte {
	sorted := f.attributes(info, leaf)
	slices.SortFunc(sorted, bytes.Compare)
	unsorted := slices.Clone(sorted)
	slices.Reverse(unsorted)
	sent, signed := sorted, sorted
	if f.sendUnsorted {
		sent = unsorted
	}
	if f.signUnsorted {
		signed = unsorted
	}
	signature := f.sign(der(setOf(signed...)))

	version, id := 1, der([]any{raw(leaf.RawIssuer), leaf.SerialNumber})
	if f.byKeyID {
		version, id = 3, der(asn1.RawValue{Class: asn1.ClassContextSpecific, Bytes: leaf.SubjectKeyId})
	}
	return f.wrap(sequence, der(version), id, der(hashID(f.hash)), der(tagged(0, sent...)), der(f.algorithm), der(signature))
}

func (f *form) attributes(info []byte, leaf *x509.Certificate) (attributes [][]byte) {
	add := func(id asn1.ObjectIdentifier, value any) {
		attributes = append(attributes, der([]any{id, setOf(der(value))}))
	}
	add(oid.AttributeContentType, f.contentType)
	add(oid.AttributeMessageDigest, hashOf(f.hash, info))
	named := leaf.Raw
	if f.essOfAnother {
		named = []byte("another certificate")
	}
	if f.essV1 {
		add(asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 2, 12}, []any{[]any{[]any{hashOf(crypto.SHA1, named)}}})
	}
	if f.essV2 != 0 {
		issuerSerial := []any{[]any{tagged(4, leaf.RawIssuer)}, leaf.SerialNumber}
		id := []any{hashID(f.essV2), hashOf(f.essV2, named), issuerSerial}
		if f.essV2 == crypto.SHA256 { // DER leaves a default out
			id = id[1:]
		}
		add(asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 2, 47}, []any{[]any{id}})
	}
	return attributes
}

func (f *form) sign(message []byte) []byte {
	if f.badSignature {
		message = append(message, 0)
	}
	var opts crypto.SignerOpts = f.hash
	if f.pss != nil {
		opts = f.pss
	}
	if _, isEd25519 := f.key.(ed25519.PrivateKey); isEd25519 {
		opts = crypto.Hash(0)
	}
	return must(crypto.SignMessage(f.key, rand.Reader, message, opts))
}

func template(name string, isCA bool) *x509.Certificate {
	c := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, SubjectKeyId: []byte(name),
		NotBefore: stampedAt.AddDate(-1, 0, 0), NotAfter: stampedAt.AddDate(1, 0, 0),
		BasicConstraintsValid: true, IsCA: isCA, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	if !isCA {
		c.KeyUsage = x509.KeyUsageDigitalSignature
		c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping}
	}
	return c
}

func (f *form) issue(subject *x509.Certificate, key crypto.Signer, issuer *x509.Certificate, issuerKey crypto.Signer) *x509.Certificate {
	c := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, subject, issuer, key.Public(), issuerKey))))
	rsaPublic, isRSA := key.Public().(*rsa.PublicKey)
	if !f.pssKeys || !isRSA {
		return c
	}

	// Go writes no such key, so it is put in, and the certificate is signed again.
	keyBytes := x509.MarshalPKCS1PublicKey(rsaPublic)
	keyInfo := der([]any{[]any{oid.SignatureAlgorithmRSAPSS}, bitString(keyBytes)})
	var parts struct{ Body, Algorithm asn1.RawValue }
	must(asn1.Unmarshal(c.Raw, &parts))
	parts.Body.Bytes = bytes.Replace(parts.Body.Bytes, c.RawSubjectPublicKeyInfo, keyInfo, 1)
	parts.Body.FullBytes = nil
	var opts crypto.SignerOpts = crypto.SHA256
	if c.SignatureAlgorithm == x509.SHA512WithRSAPSS {
		opts = &rsa.PSSOptions{Hash: crypto.SHA512, SaltLength: rsa.PSSSaltLengthEqualsHash}
	}
	signature := must(crypto.SignMessage(issuerKey, rand.Reader, der(parts.Body), opts))
	return must(x509.ParseCertificate(der([]any{parts.Body, parts.Algorithm, bitString(signature)})))
}

// The first bytes of constructed values.
const (
	octets   = 0x24
	sequence = 0x30
	set      = 0x31
	context0 = 0xa0
)

// wrap encodes a constructed value. In BER its length is indefinite.
func (f *form) wrap(identifier byte, parts ...[]byte) []byte {
	if f.ber {
		return slices.Concat([]byte{identifier, 0x80}, slices.Concat(parts...), []byte{0, 0})
	}
	encoded := der(setOf(parts...))
	encoded[0] = identifier
	return encoded
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// der encodes a []any as a SEQUENCE.
func der(value any) []byte { return must(asn1.Marshal(value)) }

func raw(encoded []byte) asn1.RawValue { return asn1.RawValue{FullBytes: encoded} }

func tagged(tag int, parts ...[]byte) asn1.RawValue {
	return asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: true, Bytes: slices.Concat(parts...)}
}

func setOf(parts ...[]byte) asn1.RawValue {
	return asn1.RawValue{Tag: asn1.TagSet, IsCompound: true, Bytes: slices.Concat(parts...)}
}

func bitString(data []byte) asn1.BitString {
	return asn1.BitString{Bytes: data, BitLength: 8 * len(data)}
}

func hashID(hash crypto.Hash) pkix.AlgorithmIdentifier {
	if hash == crypto.SHA3_256 {
		return pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 8}}
	}
	return pkix.AlgorithmIdentifier{Algorithm: oid.CryptoHashToDigestAlgorithm[hash]}
}

func hashOf(hash crypto.Hash, data []byte) []byte {
	h := hash.New()
	h.Write(data)
	return h.Sum(nil)
}

func ecdsaKey(curve elliptic.Curve) crypto.Signer { return must(ecdsa.GenerateKey(curve, rand.Reader)) }

// rsaKey is made once, since that is slow.
var rsaKey = sync.OnceValue(func() crypto.Signer { return must(rsa.GenerateKey(rand.Reader, 2048)) })
