package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

// AskPassphrase asks on the terminal, without echo.
func AskPassphrase() (string, error) { return prompt("Passphrase: ") }

// AskNewPassphrase asks twice, since a mistyped one would lose the key.
func AskNewPassphrase() (string, error) {
	first, err := prompt("New passphrase: ")
	if err != nil {
		return "", err
	}
	again, err := prompt("Once more: ")
	if err == nil && again != first {
		err = errors.New("the two passphrases differ")
	}
	return first, err
}

// PassphraseOr reads the named file, or if there is no name, falls back.
func PassphraseOr(file string, fallback keyfile.Passphrase) keyfile.Passphrase {
	if file == "" {
		return fallback
	}
	return keyfile.PassphraseIn(file)
}

func prompt(question string) (string, error) {
	stdin := int(os.Stdin.Fd())
	before, err := term.GetState(stdin)
	if err != nil {
		return "", errors.New("there is no terminal to ask for a passphrase on; name a passphrase file")
	}
	// Ctrl-C would otherwise leave the terminal without its echo.
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(interrupted)

	fmt.Fprint(os.Stderr, question)
	defer fmt.Fprintln(os.Stderr)
	var typed []byte
	read := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(stdin)
		read <- err
	}()
	select {
	case <-interrupted:
		return "", errors.Join(errors.New("interrupted"), term.Restore(stdin, before))
	case err = <-read:
	}
	if err == nil && len(typed) == 0 {
		err = errors.New("the passphrase is empty")
	}
	return string(typed), err
}
