package anchord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

// openKey takes a passphrase from passphrase_file, or else from systemd's
// credential of that name, or else by asking.
func (o Options) openKey(cfg *config.Config) (*relay.Key, error) {
	passphrase := keyfile.Passphrase(o.AskPassphrase)
	if dir := o.getenv("CREDENTIALS_DIRECTORY"); dir != "" {
		credential := filepath.Join(dir, "passphrase")
		if _, err := os.Stat(credential); err == nil {
			passphrase = keyfile.PassphraseIn(credential)
		}
	}
	if cfg.PassphraseFile != "" {
		passphrase = keyfile.PassphraseIn(cfg.PassphraseFile)
	}
	return keyfile.Open(cmp.Or(cfg.KeyFile, filepath.Join(cfg.DataDir, "key")), passphrase)
}

// readKey makes a key only where none was named: a mistyped key_file must not
// quietly become a new identity.
func (d *daemon) readKey(context.Context) (err error) {
	if d.key, err = d.opts.openKey(d.cfg); errors.Is(err, fs.ErrNotExist) && d.cfg.KeyFile == "" {
		if d.key, _, err = keyfile.ReadOrCreate(d.path("key")); err == nil {
			d.log.Info("made a signing key; keep a copy of it", "file", d.path("key"))
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, d.cfg.Blame("key_file", err))
	}
	return nil
}
