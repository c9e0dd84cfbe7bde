// Package stamptest provides time-stamp authorities on loopback for tests: one
// in Go that misbehaves on demand, and OpenSSL's.
package stamptest

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// An Authority has a root of its own, and a certificate under it.
type Authority struct {
	t    testing.TB
	Root *x509.Certificate
	// URL answers requests, for as long as the test lasts.
	URL string
	// Down makes it answer 503.
	Down atomic.Bool
	// Edit, if set before the first request, may change each token before it is signed.
	Edit func(*timestamp.Timestamp)

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func (a *Authority) must(err error) {
	if err != nil {
		a.t.Error(err)
	}
}

// New starts an authority. Each of the edits may change its certificate.
func New(t testing.TB, edits ...func(*x509.Certificate)) *Authority {
	t.Helper()
	a := &Authority{t: t}
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "Test root"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	// RFC 3161 wants the usage to be critical, which Go's own field does not make it.
	usage, err := asn1.Marshal([]asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 8}})
	a.must(err)
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Test authority"}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: usage}},
	}
	for _, c := range []*x509.Certificate{root, leaf} {
		c.NotBefore, c.NotAfter = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), time.Now().AddDate(1, 0, 0)
	}
	for _, edit := range edits {
		edit(leaf)
	}
	a.Root = a.issue(root, root)
	a.certificate = a.issue(leaf, a.Root)
	a.serve(func(query []byte) []byte {
		req, err := timestamp.ParseRequest(query)
		a.must(err)
		return a.respond(&timestamp.Timestamp{HashAlgorithm: req.HashAlgorithm, HashedMessage: req.HashedMessage, Nonce: req.Nonce, Time: time.Now()})
	})
	return a
}

// issue signs with the present key, or for the first, with its own, and then
// makes the new certificate's key the present one.
func (a *Authority) issue(template, parent *x509.Certificate) *x509.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	a.must(err)
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), cmp.Or(a.key, key))
	a.must(err)
	c, err := x509.ParseCertificate(der)
	a.must(err)
	a.key = key
	return c
}

func (a *Authority) serve(answer func(query []byte) []byte) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, err := io.ReadAll(r.Body)
		if err != nil || a.Down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		_, _ = w.Write(answer(query))
	}))
	a.t.Cleanup(server.Close)
	a.URL = server.URL
}

func (a *Authority) respond(ts *timestamp.Timestamp) []byte {
	ts.Policy, ts.AddTSACertificate = asn1.ObjectIdentifier{2, 999, 1}, true
	if a.Edit != nil {
		a.Edit(ts)
	}
	response, err := ts.CreateResponseWithOpts(a.certificate, a.key, crypto.SHA256)
	a.must(err)
	return response
}

// Token returns a token over the event, dated at will.
func (a *Authority) Token(ev *nostr.Event, at time.Time) stamp.Token {
	message, err := stamp.Message(ev)
	a.must(err)
	imprint := sha256.Sum256(message)
	var response struct{ Status, Token asn1.RawValue }
	_, err = asn1.Unmarshal(a.respond(&timestamp.Timestamp{HashAlgorithm: crypto.SHA256, HashedMessage: imprint[:], Time: at}), &response)
	a.must(err)
	return response.Token.FullBytes
}

// RootPEM returns the root as a file for --tsa-roots.
func (a *Authority) RootPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.Root.Raw})
}

// OpenSSL starts an authority whose answers come from "openssl ts -reply", with
// an accuracy of 1.5 seconds. It skips the test if there is no such program.
func OpenSSL(t testing.TB) *Authority {
	t.Helper()
	if _, err := exec.LookPath("openssl"); err != nil {
		t.Skip("openssl is not installed")
	}
	a, dir := New(t), t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(a.key)
	a.must(err)
	for name, data := range map[string][]byte{
		"tsa.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"tsa.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw}),
		"tsa.cnf": []byte(`[tsa]
default_tsa = test
[test]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 2.999.1
digests = sha256
accuracy = secs:1, millisecs:500
clock_precision_digits = 3
ess_cert_id_alg = sha256
`),
	} {
		a.must(os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	var serial sync.Mutex
	a.serve(func(query []byte) []byte {
		serial.Lock()
		defer serial.Unlock()
		a.must(os.WriteFile(filepath.Join(dir, "query"), query, 0o600))
		cmd := exec.CommandContext(context.WithoutCancel(t.Context()), "openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query")
		cmd.Dir = dir
		response, err := cmd.Output()
		a.must(err)
		return response
	})
	return a
}
