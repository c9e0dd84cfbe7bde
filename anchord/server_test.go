package anchord_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
)

// external starts a NATS server that is not the daemon's own.
func external(t *testing.T, adjust func(*server.Options)) *server.Server {
	t.Helper()
	opts := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true}
	if adjust != nil {
		adjust(opts)
	}
	s := must(server.NewServer(opts))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(patience) {
		t.Fatal("the NATS server did not start")
	}
	return s
}

func using(s *server.Server) string { return fmt.Sprintf("nats.url = %q\n", s.Addr()) }

func tempFile(t *testing.T, data []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(name, data, 0o600))
	return name
}

// withOperator makes the server trust only one user's credentials.
func withOperator(opts *server.Options) (credentials []byte) {
	operator, resolver := must(nkeys.CreateOperator()), &server.MemAccResolver{}
	account := func(limits jwt.JetStreamLimits) nkeys.KeyPair {
		keys := must(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(must(keys.PublicKey()))
		claims.Limits.JetStreamLimits = limits
		must(0, resolver.Store(claims.Subject, must(claims.Encode(operator))))
		return keys
	}
	opts.TrustedKeys, opts.AccountResolver = []string{must(operator.PublicKey())}, resolver
	opts.SystemAccount = must(account(jwt.JetStreamLimits{}).PublicKey())
	user := must(nkeys.CreateUser())
	token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account(jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1})))
	return must(jwt.FormatUserConfig(token, must(user.Seed())))
}

// lendCertificate saves a certificate for loopback, and its key. The lender's client trusts it.
func lendCertificate(t *testing.T) (lender *httptest.Server, certFile, keyFile string) {
	t.Helper()
	lender = httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(lender.Close)
	cert := lender.TLS.Certificates[0]
	certFile = tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}))
	keyFile = tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(cert.PrivateKey))}))
	return lender, certFile, keyFile
}

// withTLS makes the server demand a client certificate, and returns the keys
// that configure one.
func withTLS(t *testing.T, opts *server.Options) string {
	t.Helper()
	lender, certFile, keyFile := lendCertificate(t)
	cert := lender.TLS.Certificates[0]
	opts.TLSConfig = &tls.Config{Certificates: []tls.Certificate{cert}, ClientAuth: tls.RequireAnyClientCert, MinVersion: tls.VersionTLS12}
	opts.TLSTimeout = patience.Seconds()
	return fmt.Sprintf("nats.tls_ca = %q\nnats.tls_cert = %q\nnats.tls_key = %q\n", certFile, certFile, keyFile)
}

func TestExternalServersWithCredentials(t *testing.T) {
	t.Parallel()
	for name, secure := range map[string]func(*testing.T, *server.Options) string{
		"token": func(_ *testing.T, o *server.Options) string {
			o.Authorization = "sesame"
			return "nats.token = 'sesame'"
		},
		"password": func(_ *testing.T, o *server.Options) string {
			o.Username, o.Password = "daemon", "sesame"
			return "nats.user = 'daemon'\nnats.password = 'sesame'"
		},
		"credentials file": func(t *testing.T, o *server.Options) string {
			t.Helper()
			return fmt.Sprintf("nats.credentials_file = %q", tempFile(t, withOperator(o)))
		},
		"tls": withTLS,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var keys string
			s := external(t, func(o *server.Options) { keys = secure(t, o) })
			r := newRig(t, using(s)+relays(honest(t)))
			r.run("connect to NATS")

			r.configure(using(s) + keys + strings.Replace(relays(honest(t)), "ws://", "ws://daemon:sesame@", 1))
			r.start()
			r.submit(requestFor(1))
			got := r.await(idOf(1), "complete served")
			for _, secret := range []string{"sesame", strings.TrimSpace(string(must(os.ReadFile(r.dataFile("key")))))} {
				if strings.Contains(r.log.String()+string(got.Bytes), secret) {
					t.Errorf("the log or the record holds %q", secret)
				}
			}
		})
	}
}

func TestRequestsWaitWhileTheDaemonIsDown(t *testing.T) {
	t.Parallel()
	s := external(t, nil)
	r := start(t, using(s)+relays(honest(t)))
	r.stop()

	c, nc, err := anchord.Dial(r.options())
	must(0, err)
	defer nc.Close()
	if _, err := c.SubmitJSON(t.Context(), "app", []byte(requestFor(1))); !errors.Is(err, client.ErrNoDaemon) {
		t.Errorf("got %v", err)
	}
	must(0, nc.Publish("anchord.roots.app", []byte(requestFor(1))))
	ids := must(c.Enqueue(t.Context(), "app", []byte("["+requestFor(2)+", 7]")))
	waited := make(chan error)
	go func() { _, err := c.Wait(t.Context(), ids[0]); waited <- err }()

	r.start()
	r.await(idOf(1), "complete served")
	r.await(ids[1], "rejected invalid_request")
	if err := <-waited; err != nil {
		t.Error(err)
	}
}

func (r *rig) readiness() int {
	resp := must(http.DefaultClient.Do(must(http.NewRequestWithContext(r.Context(), http.MethodGet, r.info.HTTPURL+"/readyz", nil)))) //nolint:bodyclose // closed below
	must(0, resp.Body.Close())
	return resp.StatusCode
}

func TestTheDaemonOutlastsItsServer(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	s := external(t, func(o *server.Options) { o.StoreDir = store })
	port := must(net.ResolveTCPAddr("tcp", s.Addr().String())).Port
	r := start(t, using(s)+relays(honest(t)))
	if code := r.readiness(); code != http.StatusOK {
		t.Errorf("with the server up, /readyz gave %d", code)
	}
	s.Shutdown()
	s.WaitForShutdown()
	if code := r.readiness(); code != http.StatusServiceUnavailable {
		t.Errorf("with the server down, /readyz gave %d", code)
	}

	external(t, func(o *server.Options) { o.StoreDir, o.Port = store, port })
	eventually(t, "all are back", func() bool { return r.readiness() == http.StatusOK && r.nc.IsConnected() })
	must(r.Enqueue(t.Context(), "app", []byte(requestFor(1))))
	r.await(idOf(1), "complete served")
	r.audit() // while the second server runs
	r.stop()
}

func TestOtherNames(t *testing.T) {
	t.Parallel()
	r := newRig(t, "[nats]\nprefix = 'acme.proofs'\ndomain = 'hub'\njournal_stream = 'PROOFS'\nroots_stream = 'INBOX'\ntoken = 'sesame'"+relays(honest(t)))
	r.journal = "PROOFS"
	r.start()
	must(0, r.nc.Publish("acme.proofs.roots.app", []byte(requestFor(1))))
	r.await(idOf(1), "complete served")
	if _, err := nats.Connect(r.info.NATSURL); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("without the token, the embedded server answered %v", err)
	}
}

func TestUnsuitableServers(t *testing.T) {
	t.Parallel()
	newRig(t, using(external(t, func(o *server.Options) { o.JetStream = false }))+relays(honest(t))).run("start it with -js")

	s := external(t, nil)
	nc := must(nats.Connect(s.ClientURL()))
	defer nc.Close()
	must(must(jetstream.New(nc)).CreateStream(t.Context(), jetstream.StreamConfig{Name: "ANCHORD_JOURNAL", Subjects: []string{"anchord.journal.>"}}))
	newRig(t, using(s)+relays(honest(t))).run("stream ANCHORD_JOURNAL: it exists but does not republish")
	newRig(t, using(s)+"nats.journal_stream = 'OTHER'").run("another stream already takes its subjects; narrow that one")

	s = external(t, nil)
	newRig(t, using(s)+"nats.replicas = 3").run("nats.replicas needs a cluster")
	start(t, using(s)+relays(honest(t))).stop()
	newRig(t, using(s)+"nats.replicas = 3").run("run `nats stream edit ANCHORD_JOURNAL --replicas 3`")
}

func TestAReplyTooLargeForTheServer(t *testing.T) {
	t.Parallel()
	r := start(t, using(external(t, func(o *server.Options) { o.MaxPayload = 4 << 10 }))+relays(honest(t)))
	_, err := r.SubmitJSON(t.Context(), "app", []byte("["+strings.Repeat(requestFor(1)+",", 5)+requestFor(2)+"]"))
	if err == nil || !strings.Contains(err.Error(), "the call succeeded, but its reply") {
		t.Errorf("got %v", err)
	}
	r.await(idOf(2), "complete served")
}

func TestGroupCommitIsTurnedOnAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	r := start(t, using(external(t, nil))+relays(honest(t)))
	r.editStream(r.journal, func(s *jetstream.StreamConfig) { s.AllowAtomicPublish = false })
	r.examine(r.options(), false, "nats warn .*allow_atomic is off")
	r.stop()
	r.start()
	r.submitMany(0, 10)
	if !r.stream(r.journal).CachedInfo().Config.AllowAtomicPublish {
		t.Error("allow_atomic is still off")
	}
}

func TestAnotherStreamMaySourceTheJournalAndNotCaptureIt(t *testing.T) {
	t.Parallel()
	s := external(t, nil)
	js := jetStreamOf(t, s)
	r := start(t, using(s)+relays(honest(t)))
	sourcing := must(js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "BILLING", Sources: []*jetstream.StreamSource{{Name: r.journal, FilterSubject: "anchord.journal.app.*"}},
	}))
	r.examine(r.options(), false, "nats pass .*no stream is in the way")
	r.submitMany(0, 10)
	for n := range 10 {
		r.await(idOf(n), "complete served")
	}
	eventually(t, "the copy has every record", func() bool {
		return must(sourcing.Info(t.Context())).State.Msgs == r.stream(r.journal).CachedInfo().State.Msgs
	})

	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"anchord.anchors.app.*"}}))
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "CALLS", Subjects: []string{"anchord.api.submit.billing"}}))
	r.examine(r.options(), false, "nats fail the stream EVENTS captures .*ANCHORD_JOURNAL as a source", "nats fail the stream CALLS captures")
}
