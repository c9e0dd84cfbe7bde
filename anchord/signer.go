package anchord

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// signedKinds are those of all events that the daemon and its doctor sign. A remote
// signer is asked to permit them.
var signedKinds = []int{anchor.Kind, stamp.Kind, ots.Kind, nostr.KindClientAuthentication, nostr.KindApplicationSpecificData}

// startRemoteSigner does not wait for the signer, so a daemon starts while that is away.
func startRemoteSigner(cfg *config.Config, log *slog.Logger) (*bunker.Signer, error) {
	uri, err := bunker.ReadURI(cfg.Signer.BunkerFile)
	if err != nil {
		return nil, cfg.Blame("signer.bunker_file", err)
	}
	clientKey, created, err := bunker.OpenClientKey(cfg.DataDir)
	if err != nil {
		return nil, fmt.Errorf("the remote signer's client key: %w", err)
	}
	if created {
		log.Info("made a client key for the remote signer; keep a copy of it", "file", bunker.ClientKeyFile(cfg.DataDir), "public_key", clientKey)
	}
	return bunker.Start(bunker.Config{
		URI: uri, ClientKey: clientKey, PublicKey: cfg.Signer.PublicKey.PublicKey, Kinds: signedKinds, Log: log,
	})
}

// openSigner gives the daemon its key, whether that is local or remote.
func (d *daemon) openSigner(context.Context) error {
	if !d.cfg.Signer.IsRemote() {
		return d.readKey()
	}
	remote, err := startRemoteSigner(d.cfg, d.log)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, err)
	}
	d.key, d.remote = remote, remote
	d.closers = append(d.closers, func() error { remote.Close(); return nil })
	return nil
}

// publicKey returns the key that the configuration signs with. It needs no remote signer.
func (o Options) publicKey(cfg *config.Config) (relay.PublicKey, error) {
	if cfg.Signer.IsRemote() {
		return cfg.Signer.PublicKey.PublicKey, nil
	}
	key, err := o.openKey(cfg)
	if err != nil {
		return relay.PublicKey{}, fmt.Errorf("%w: %w", ErrConfig, cfg.Blame("key_file", err))
	}
	return key.Public(), nil
}

// patientKey is for the attesters. It waits for a signer that is away, since evidence
// that was thrown away could be had again only with a later time.
func (d *daemon) patientKey() relay.Signer {
	if d.remote == nil {
		return d.key
	}
	return d.remote.Patient()
}

// canSign fails if a remote signer is known not to be able to sign an anchor now.
func (d *daemon) canSign(ctx context.Context) error {
	if d.remote == nil {
		return nil
	}
	return d.remote.Available(ctx, anchor.Kind)
}

// signerHealth is nil for a local key.
func (d *daemon) signerHealth() *overview.RemoteSigner {
	if d.remote == nil {
		return nil
	}
	return new(d.remote.Health())
}

func (d *daemon) waitsForSigner() bool {
	health := d.signerHealth()
	return health != nil && health.Trouble != ""
}
