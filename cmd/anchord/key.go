package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

func keyCommand() *cobra.Command {
	var passphraseFile string
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Generate, show or encrypt a signing key",
		Long: `Generate, show or encrypt a signing key. Each prints the public key, which
auditors need, alone on standard output. No file is ever overwritten.

A passphrase is asked for on the terminal, unless --passphrase-file is given.`,
		Example: "  anchord key generate /etc/anchord/key",
		// Cobra would answer a mistyped subcommand with its help and exit code 0.
		Args: cobra.ArbitraryArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say generate, show or encrypt; see anchord key --help")
		},
	}
	cmd.PersistentFlags().StringVar(&passphraseFile, "passphrase-file", "", "`FILE` whose first line is the passphrase")
	cmd.AddCommand(generateKeyCommand(&passphraseFile), showKeyCommand(&passphraseFile), encryptKeyCommand(&passphraseFile))
	return cmd
}

func generateKeyCommand(passphraseFile *string) *cobra.Command {
	var encrypt bool
	cmd := &cobra.Command{
		Use:     "generate FILE",
		Short:   "Write a new key that only you can read",
		Example: "  anchord key generate /etc/anchord/key --encrypt",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			key, err := relay.GenerateKey()
			if err != nil {
				return cli.Failed(err)
			}
			return writeKey(args[0], key, encrypt || *passphraseFile != "", *passphraseFile)
		},
	}
	cmd.Flags().BoolVar(&encrypt, "encrypt", false, "encrypt it (NIP-49), as --passphrase-file also does")
	return cmd
}

func showKeyCommand(passphraseFile *string) *cobra.Command {
	return &cobra.Command{
		Use:     "show FILE",
		Short:   "Print a key file's public key",
		Example: "  anchord key show anchord.key",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			key, err := keyfile.Open(args[0], cli.PassphraseOr(*passphraseFile, cli.AskPassphrase))
			if err == nil {
				cli.Stdout.Line("%s", key.Public())
			}
			return err
		},
	}
}

func encryptKeyCommand(passphraseFile *string) *cobra.Command {
	return &cobra.Command{
		Use:   "encrypt FILE NEW_FILE",
		Short: "Write an encrypted copy of a key (NIP-49)",
		Long: `Write an encrypted copy of a key (NIP-49). The first file stays until you remove
it. If it is encrypted already, its old passphrase is asked for on the terminal.`,
		Example: "  anchord key encrypt anchord.key anchord.ncryptsec",
		Args:    cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			key, err := keyfile.Open(args[0], cli.AskPassphrase)
			if err != nil {
				return err
			}
			return writeKey(args[1], key, true, *passphraseFile)
		},
	}
}

func writeKey(name string, key *relay.Key, encrypt bool, passphraseFile string) (err error) {
	if err := cli.Vacant(name); err != nil {
		return err
	}
	content := []byte(key.SecretHex() + "\n")
	if encrypt {
		if content, err = keyfile.Encrypt(key, cli.PassphraseOr(passphraseFile, cli.AskNewPassphrase)); err != nil {
			return err
		}
	}
	if err := keyfile.Create(name, content); err != nil {
		return cli.Failed(err)
	}
	cli.Stderr.Line("Wrote %s. Keep a copy of it, and keep it secret. Auditors need this public key:", name)
	cli.Stdout.Line("%s", key.Public())
	return nil
}
