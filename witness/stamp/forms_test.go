package stamp_test

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"math/big"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/github/smimesign/ietf-cms/oid"

	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

func withRSA(f *form) {
	f.key = rsaKey()
	f.algorithm = pkix.AlgorithmIdentifier{Algorithm: oid.PublicKeyAlgorithmRSA, Parameters: asn1.NullRawValue}
}

func critical(id asn1.ObjectIdentifier, value any) []pkix.Extension {
	return []pkix.Extension{{Id: id, Critical: true, Value: der(value)}}
}

var (
	qcStatements     = critical(asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 1, 3}, []any{[]any{asn1.ObjectIdentifier{0, 4, 0, 1862, 1, 1}}})
	unknownExtension = critical(asn1.ObjectIdentifier{2, 999, 2}, 1)
)

// goodForms each change one thing in a plain token.
var goodForms = map[string]func(*form){
	"ECDSA P-256": func(*form) {},
	"ECDSA P-384 with SHA-384": func(f *form) {
		f.key = ecdsaKey(elliptic.P384())
		f.hash = crypto.SHA384
		f.algorithm.Algorithm = oid.SignatureAlgorithmECDSAWithSHA384
	},
	"ECDSA named by its key": func(f *form) { f.algorithm.Algorithm = oid.PublicKeyAlgorithmECDSA },
	"Ed25519": func(f *form) {
		f.key = ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
		f.hash = crypto.SHA512
		f.algorithm.Algorithm = asn1.ObjectIdentifier{1, 3, 101, 112}
	},
	"RSA": withRSA,
	"RSA with SHA-512": func(f *form) {
		f.key = rsaKey()
		f.hash = crypto.SHA512
		f.algorithm.Algorithm = oid.SignatureAlgorithmSHA512WithRSA
	},
	"RSA with SHA3-256": func(f *form) {
		withRSA(f)
		f.hash = crypto.SHA3_256
	},
	"RSA-PSS":                       func(f *form) { f.usePSS(crypto.SHA256, crypto.SHA256, 32) },
	"RSA-PSS with the default salt": func(f *form) { f.usePSS(crypto.SHA384, crypto.SHA384, 20) },
	"RSA-PSS with a long salt":      func(f *form) { f.usePSS(crypto.SHA512, crypto.SHA512, 190) },
	"RSA-PSS with a key for it alone": func(f *form) {
		f.usePSS(crypto.SHA256, crypto.SHA256, 32)
		f.pssKeys = true
	},
	"a root whose key is for RSA-PSS alone": func(f *form) {
		f.rootKey = rsaKey()
		f.root.SignatureAlgorithm = x509.SHA512WithRSAPSS
		f.intermediate.SignatureAlgorithm = x509.SHA512WithRSAPSS
		f.pssKeys = true
	},

	"an imprint by SHA-384":        func(f *form) { f.imprintHash = crypto.SHA384 },
	"an imprint by SHA-512":        func(f *form) { f.imprintHash = crypto.SHA512 },
	"a fraction that ends in zero": func(f *form) { f.time = "20240101000000.250Z" },
	"ordering, a nonce and a name": func(f *form) {
		f.infoTail = []any{true, 7, tagged(0, der(tagged(4, der(f.leaf.Subject.ToRDNSequence()))))}
	},
	"critical qcStatements in the token": func(f *form) { f.infoTail = []any{tagged(1, der(qcStatements[0]))} },

	"a signer named by key id":   func(f *form) { f.byKeyID = true },
	"ESSCertID":                  func(f *form) { f.essV1, f.essV2 = true, 0 },
	"ESSCertID of both versions": func(f *form) { f.essV1 = true },
	"ESSCertIDv2 by SHA-512":     func(f *form) { f.essV2 = crypto.SHA512 },
	"no ESSCertID":               func(f *form) { f.essV2 = 0 },
	"an expired certificate for the same key id": func(f *form) {
		f.byKeyID = true
		f.expiredTwin = true
	},
	"attributes signed as sent, unsorted": func(f *form) { f.sendUnsorted, f.signUnsorted = true, true },
	"attributes signed sorted, sent not":  func(f *form) { f.sendUnsorted = true },

	"attribute certificates": func(f *form) { f.otherCertificates = [][]byte{der(tagged(1, der(1))), der(tagged(2, der(2)))} },
	"another format": func(f *form) {
		f.otherCertificates = [][]byte{der(tagged(3, der(asn1.ObjectIdentifier{2, 999, 3}), der(1)))}
	},
	"an unreadable bystander": func(f *form) { f.otherCertificates = [][]byte{der([]any{1})} },
	"a CRL and an OCSP reply": func(f *form) { f.revocation = true },
	"BER":                     func(f *form) { f.ber = true },

	"critical qcStatements in the leaf":         func(f *form) { f.leaf.ExtraExtensions = qcStatements },
	"critical qcStatements in the intermediate": func(f *form) { f.intermediate.ExtraExtensions = qcStatements },
	"critical qcStatements in the root":         func(f *form) { f.root.ExtraExtensions = qcStatements },
	"critical policies": func(f *form) {
		f.leaf.ExtraExtensions = critical(asn1.ObjectIdentifier{2, 5, 29, 32}, []any{[]any{asn1.ObjectIdentifier{2, 999, 1}}})
	},
	"a critical directory name": func(f *form) {
		f.leaf.ExtraExtensions = critical(asn1.ObjectIdentifier{2, 5, 29, 17}, []any{tagged(4, der(f.leaf.Subject.ToRDNSequence()))})
	},
}

func TestEveryGoodFormVerifies(t *testing.T) {
	ev := event(t, "a")
	for name, edit := range goodForms {
		t.Run(name, func(t *testing.T) {
			token, root := newForm(edit).build(ev)
			s, err := token.Read(ev)
			if err != nil {
				t.Fatal(err)
			}
			err = s.Verify([]*x509.Certificate{root})
			if err != nil {
				t.Error(err)
			}
			if s.Authority != "CN=Authority" || !s.Time.Truncate(time.Second).Equal(stampedAt) || s.Accuracy != 1500*time.Millisecond {
				t.Errorf("it says %+v", s)
			}

			forged, root := newForm(edit, func(f *form) { f.badSignature = true }).build(ev)
			err = verify(forged, ev, root)
			if err == nil || !strings.Contains(err.Error(), "signature does not hold") {
				t.Errorf("with a bad signature: %v", err)
			}
		})
	}
}

// This shows that the forms are CMS as others read it, and not only as we do.
func TestOpenSSLReadsTheForms(t *testing.T) {
	_, err := exec.LookPath("openssl")
	if err != nil {
		t.Skip("openssl is not installed")
	}
	for _, name := range []string{
		"ECDSA P-384 with SHA-384", "RSA with SHA-512", "RSA-PSS with a long salt", "RSA-PSS with a key for it alone",
		"a signer named by key id", "a CRL and an OCSP reply", "another format", "BER",
	} {
		token, _ := newForm(goodForms[name]).build(event(t, "a"))
		cmd := exec.CommandContext(t.Context(), "openssl", "cms", "-verify", "-noverify", "-inform", "DER", "-out", filepath.Join(t.TempDir(), "info"))
		cmd.Stdin = bytes.NewReader(token)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}

func TestEveryBadFormIsRefused(t *testing.T) {
	ev := event(t, "a")
	for name, c := range map[string]struct {
		edit func(*form)
		want string
	}{
		"unknown extension in the leaf":         {func(f *form) { f.leaf.ExtraExtensions = unknownExtension }, "unhandled critical extension"},
		"unknown extension in the intermediate": {func(f *form) { f.intermediate.ExtraExtensions = unknownExtension }, "unhandled critical extension"},
		"unknown extension beside a known one":  {func(f *form) { f.leaf.ExtraExtensions = slices.Concat(qcStatements, unknownExtension) }, "unhandled critical extension"},
		"unknown extension in the token":        {func(f *form) { f.infoTail = []any{tagged(1, der(unknownExtension[0]))} }, "critical extension 2.999.2"},
		"an intermediate that is no CA":         {func(f *form) { f.intermediate.IsCA = false }, "does not lead to a root"},
		"a certificate for more":                {func(f *form) { f.leaf.ExtKeyUsage = append(f.leaf.ExtKeyUsage, x509.ExtKeyUsageServerAuth) }, "time-stamping alone"},
		"ESSCertIDv2 of another":                {func(f *form) { f.essOfAnother = true }, "not the one that its signer named"},
		"ESSCertID of another":                  {func(f *form) { f.essV1, f.essV2, f.essOfAnother = true, 0, true }, "not the one that its signer named"},
		"signed with SHA-1":                     {func(f *form) { f.hash = crypto.SHA1 }, "signed with SHA-1, which is too weak"},
		"RSA-PSS with SHA-1":                    {func(f *form) { f.usePSS(crypto.SHA1, crypto.SHA1, 20); f.hash = crypto.SHA256 }, "signed with SHA-1"},
		"RSA-PSS with another mask":             {func(f *form) { f.usePSS(crypto.SHA256, crypto.SHA512, 32) }, "mask"},
		"RSA-PSS with another salt":             {func(f *form) { f.usePSS(crypto.SHA256, crypto.SHA256, 32); f.pss.SaltLength = 20 }, "does not hold"},
		"an imprint by SHA-1":                   {func(f *form) { f.imprintHash = crypto.SHA1 }, "imprint uses SHA-1"},
		"signed as plain data":                  {func(f *form) { f.contentType = oid.ContentTypeData }, "not marked as a time-stamp"},
		"two signers":                           {func(f *form) { f.signers = 2 }, "2 signers"},
		"no signer":                             {func(f *form) { f.signers = 0 }, "0 signers"},
		"a time with no zone":                   {func(f *form) { f.time = "20240101000000" }, "impossible time"},
		"a negative accuracy":                   {func(f *form) { f.accuracy = []any{-1} }, "impossible time or accuracy"},
		"an accuracy that would overflow":       {func(f *form) { f.accuracy = []any{big.NewInt(1 << 55)} }, "corrupt"},
	} {
		token, root := newForm(c.edit).build(ev)
		err := verify(token, ev, root)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAResponseMayBeInBER(t *testing.T) {
	token, _ := newForm(goodForms["BER"]).build(event(t, "b"))
	response := slices.Concat([]byte{0x30, 0x80}, der([]any{0}), token, []byte{0, 0})
	// Only a token whose signature holds is compared with the event.
	err := ask(t, http.StatusOK, nil, response)
	if !strings.Contains(err.Error(), "for another event") {
		t.Error(err)
	}
}

// Much of a token is not signed, so damage may go unnoticed. It must not change
// what the token says.
func TestDamageNeverChangesAStatement(t *testing.T) {
	ev := event(t, "a")
	for _, name := range []string{"RSA-PSS", "BER"} {
		token, root := newForm(goodForms[name]).build(ev)
		want := must(token.Read(ev))
		for i := range token {
			flipped := slices.Clone(token)
			flipped[i] ^= 1 << (i % 8)
			for _, damaged := range []stamp.Token{flipped, token[:i]} {
				s, err := damaged.Read(ev)
				if err != nil || s.Verify([]*x509.Certificate{root}) != nil {
					continue
				}
				if s.Authority != want.Authority || !s.Bound().Equal(want.Bound()) {
					t.Errorf("%s, damaged at byte %d, says %+v", name, i, s)
				}
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	ev := event(f, "a")
	for _, edit := range goodForms {
		token, _ := newForm(edit).build(ev)
		f.Add([]byte(token))
	}
	f.Add(bytes.Repeat([]byte{0x30, 0x80}, stamp.MaxBytes/2))
	f.Fuzz(func(t *testing.T, token []byte) {
		_, err := stamp.Token(token).Read(ev)
		if err != nil && len(err.Error()) > 300 {
			t.Errorf("the error is %d bytes long", len(err.Error()))
		}
	})
}
