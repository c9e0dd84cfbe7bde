package stamp

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/github/smimesign/ietf-cms/oid"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// certificates are those that a token carries, each passed through [adapt].
type certificates struct {
	signer *x509.Certificate
	all    []*x509.Certificate
}

// Verify checks that at the token's time, its certificate was one for
// time-stamping and led to one of the roots. It asks nobody about revocation.
func (s Statement) Verify(roots []*x509.Certificate) error {
	if len(roots) == 0 || s.certificates == nil {
		return errors.New("you named no time-stamp root")
	}
	// Go lets a certificate that states no usage serve for any. RFC 3161 does not.
	signer := s.certificates.signer
	timeStamping := []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping}
	if !slices.Equal(signer.ExtKeyUsage, timeStamping) || len(signer.UnknownExtKeyUsage) > 0 {
		return errors.New("its certificate is not for time-stamping alone")
	}

	opts := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: s.Time, KeyUsages: timeStamping}
	for _, root := range roots {
		opts.Roots.AddCert(adapt(root))
	}
	for _, c := range s.certificates.all {
		opts.Intermediates.AddCert(c)
	}
	_, err := signer.Verify(opts)
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "x509: ")
		return fmt.Errorf("at the token's time, its certificate does not lead to a root that you trust: %s", text.Clip(cause, 160))
	}
	return nil
}

// adapt returns a copy of the certificate in which crypto/x509, which is made for
// the web, accepts what time-stamp authorities use.
func adapt(c *x509.Certificate) *x509.Certificate {
	adapted := *c
	adapted.UnhandledCriticalExtensions = slices.DeleteFunc(slices.Clone(c.UnhandledCriticalExtensions), isInformative)
	if c.PublicKeyAlgorithm == x509.UnknownPublicKeyAlgorithm {
		readPSSKey(&adapted)
	}
	return &adapted
}

// informativeExtensions describe a subject and restrict nothing that we rely on,
// so it is safe to pass over them even where they are marked critical.
var informativeExtensions = []asn1.ObjectIdentifier{
	{1, 3, 6, 1, 5, 5, 7, 1, 3},     // qcStatements
	{1, 3, 6, 1, 5, 5, 7, 1, 11},    // subjectInfoAccess
	{1, 3, 6, 1, 5, 5, 7, 48, 1, 5}, // ocspNoCheck
	{2, 5, 29, 9},                   // subjectDirectoryAttributes
	{2, 5, 29, 17},                  // subjectAltName, with only forms of name that Go does not read
	{2, 5, 29, 18},                  // issuerAltName
}

func isInformative(id asn1.ObjectIdentifier) bool {
	return slices.ContainsFunc(informativeExtensions, id.Equal)
}

// readPSSKey fills in an RSA key that is marked as being for PSS (RFC 4055,
// section 1.2). It leaves any other key unknown.
func readPSSKey(c *x509.Certificate) {
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	_, err := asn1.Unmarshal(c.RawSubjectPublicKeyInfo, &info)
	if err != nil || !info.Algorithm.Algorithm.Equal(oid.SignatureAlgorithmRSAPSS) {
		return
	}
	key, err := x509.ParsePKCS1PublicKey(info.Key.RightAlign())
	if err != nil {
		return
	}
	c.PublicKeyAlgorithm = x509.RSA
	c.PublicKey = key
}
