package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/nostranchor/nostr-anchor/anchord/internal/api"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
)

// These keep clients from taking the memory and the file descriptors that the journal needs.
const (
	maxConnections = 512
	maxHeaderBytes = 16 << 10
	headerTimeout  = 5 * time.Second
	readTimeout    = 30 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 30 * time.Second
)

// A Server holds the API's port, its certificate and its clients.
type Server struct {
	listener net.Listener
	clients  Clients
	// certificate is nil for plain HTTP.
	certificate atomic.Pointer[tls.Certificate]
}

// LoadCertificate returns nil if the configuration names none.
func LoadCertificate(cfg config.API) (*tls.Certificate, error) {
	if !cfg.HasTLS() {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(cfg.TLSCert, cfg.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("cannot use the certificate with its key: %w", err)
	}
	return &certificate, nil
}

// Listen takes the port. With a certificate it will serve HTTPS.
func Listen(ctx context.Context, cfg config.API, certificate *tls.Certificate) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", string(cfg.Listen.Address))
	if err != nil {
		return nil, err
	}
	s := &Server{listener: netutil.LimitListener(listener, maxConnections)}
	s.clients.Set(cfg.Clients)
	if certificate != nil {
		s.certificate.Store(certificate)
		// This offers HTTP/1.1 alone, so the limit on connections is one on requests too.
		s.listener = tls.NewListener(s.listener, &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil },
		})
	}
	return s, nil
}

// Reload replaces the clients, and the certificate if there was one and is one. To turn
// TLS on or off takes a restart.
func (s *Server) Reload(clients []config.Client, certificate *tls.Certificate) {
	s.clients.Set(clients)
	if certificate != nil && s.certificate.Load() != nil {
		s.certificate.Store(certificate)
	}
}

// URL returns where this machine reaches the server.
func (s *Server) URL() string {
	address := config.Address(s.listener.Addr().String()).Local()
	if s.certificate.Load() != nil {
		return "https://" + address
	}
	return "http://" + address
}

// Serve answers until stop ends, and then gives the requests under way up to grace for their replies.
func (s *Server) Serve(stop context.Context, calls *api.API, grace time.Duration, log *slog.Logger) error {
	server := &http.Server{
		Handler:                      Handler(calls, &s.clients, log),
		DisableGeneralOptionsHandler: true,
		MaxHeaderBytes:               maxHeaderBytes,
		ReadHeaderTimeout:            headerTimeout,
		ReadTimeout:                  readTimeout,
		IdleTimeout:                  idleTimeout,
		ErrorLog:                     slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(s.listener) }()
	select {
	case err := <-ended:
		return errors.Join(fmt.Errorf("serve the HTTP API: %w", err), server.Close())
	case <-stop.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(stop), grace)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close() // what is cut short is safe to send again
	}
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the HTTP API: %w", err)
	}
	return nil
}

// Close gives up the port, if serving has not done so.
func (s *Server) Close() error {
	_ = s.listener.Close()
	return nil
}
