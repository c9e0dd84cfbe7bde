package anchord

import (
	"context"
	"crypto/tls"
	"fmt"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/httpapi"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// NewToken makes a bearer token with which a source can use the HTTP API, and the
// table that admits it, to be added to the configuration. The table has only the
// token's hash.
func NewToken(source string) (token, table string, err error) {
	if _, err := anchor.ParseSource(source); err != nil {
		return "", "", err
	}
	token = httpapi.NewToken()
	return token, fmt.Sprintf("[[api.clients]]\nsource       = %q\ntoken_sha256 = %q\n", source, config.HashToken(token)), nil
}

func (d *daemon) listenForCalls(ctx context.Context) error {
	if !d.cfg.API.IsOn() {
		return nil
	}
	certificate, err := certificateOf(d.cfg)
	if err != nil {
		return err
	}
	if d.httpAPI, err = httpapi.Listen(ctx, d.cfg.API, certificate); err != nil {
		return fmt.Errorf("api.listen: %w", err)
	}
	d.closers = append(d.closers, d.httpAPI.Close)
	return nil
}

func certificateOf(cfg *config.Config) (*tls.Certificate, error) {
	certificate, err := httpapi.LoadCertificate(cfg.API)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, cfg.Blame("api.tls_cert", err))
	}
	return certificate, nil
}

// reloadClients changes nothing if it fails.
func (d *daemon) reloadClients(next *config.Config) error {
	if d.httpAPI == nil {
		return nil
	}
	certificate, err := certificateOf(next)
	if err != nil {
		return err
	}
	d.httpAPI.Reload(next.API.Clients, certificate)
	d.log.Info("the HTTP API has read its clients again", "clients", len(next.API.Clients))
	return nil
}
