package main

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

// A secretKey is a key file, and what opens it if it is encrypted.
type secretKey struct{ file, passphraseFile string }

func (k *secretKey) addPassphraseFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&k.passphraseFile, "passphrase-file", "", "`FILE` whose first line opens an encrypted key (default: ask)")
}

func (k *secretKey) open() (*relay.Key, error) {
	return keyfile.Open(k.file, cli.PassphraseOr(k.passphraseFile, cli.AskPassphrase))
}

func (k *secretKey) openOrCreate() (key *relay.Key, created bool, err error) {
	if _, err := os.Stat(k.file); errors.Is(err, fs.ErrNotExist) && k.passphraseFile == "" {
		return keyfile.ReadOrCreate(k.file)
	}
	key, err = k.open()
	return key, false, err
}

func keyCommand() *cobra.Command {
	var secret secretKey
	cmd := &cobra.Command{
		Use:     "key FILE",
		Short:   "Print the public key of a key file, making the file if there is none",
		Example: "  witness key auditor.key",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			secret.file = args[0]
			key, created, err := secret.openOrCreate()
			if err != nil {
				return err
			}
			if created {
				cli.Stderr.Line("Wrote a new secret key to %s. Its public key is:", args[0])
			}
			cli.Stdout.Line("%s", key)
			return nil
		},
	}
	secret.addPassphraseFlag(cmd)
	return cmd
}
