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

// readKey leaves the key nil if none was named and there is none yet. A mistyped
// key_file must not quietly become a new identity.
func (d *daemon) readKey() error {
	key, err := d.opts.openKey(d.cfg)
	if errors.Is(err, fs.ErrNotExist) && d.cfg.KeyFile == "" {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, d.cfg.Blame("key_file", err))
	}
	d.key = key
	return nil
}

// makeFirstKey makes a key only for a journal that nothing has signed in.
func (d *daemon) makeFirstKey(ctx context.Context) error {
	if d.key != nil {
		return nil
	}
	file := d.path("key")
	head, err := d.journal.Head(ctx)
	if err != nil && d.journal.Loss().Err() == nil {
		return err
	}
	if head > 0 || err != nil {
		return fmt.Errorf("%w: the signing key %s is missing, and the journal has records; put the key back, "+
			"or run `anchord key generate %[2]s` and give your auditors the new public key", ErrConfig, file)
	}
	if d.key, _, err = keyfile.ReadOrCreate(file); err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, d.cfg.Blame("key_file", err))
	}
	d.log.Info("made a signing key; keep a copy of it", "file", file)
	return nil
}

// warnOfAnotherKey tells an operator who did not mean to rotate the key. A key in
// hex has no checksum, so a damaged one is simply another key.
func (d *daemon) warnOfAnotherKey(ctx context.Context) {
	tally, err := d.index.Tally()
	if err != nil || len(tally.Recent) == 0 {
		return
	}
	newest, err := d.journal.Latest(ctx, tally.Recent[0])
	if err == nil {
		newest, err = d.journal.Attached(ctx, newest)
	}
	if err == nil && newest.Event != nil && newest.Event.PubKey != d.key.Public().String() {
		d.log.Warn("another key signed the newest anchor; unless you have rotated the key, its file is damaged, so put your copy back, or signer.public_key is wrong",
			"that_key", newest.Event.PubKey, "this_key", d.key.Public().String())
	}
}
