package keyfile

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"strings"

	"github.com/btcsuite/btcd/btcutil/bech32"
	"github.com/nbd-wtf/go-nostr/nip49"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Passphrase supplies the passphrase of an encrypted key, once one is needed.
type Passphrase func() (string, error)

// PassphraseIn reads a passphrase from the first line of a file that only its
// owner can read.
func PassphraseIn(name string) Passphrase {
	return func() (string, error) {
		data, err := text.ReadFile(name, maxFile)
		if problem, ok := errors.AsType[*fs.PathError](err); ok {
			// The name may be the passphrase itself, given in the wrong place.
			return "", errors.New("cannot read the passphrase file: " + problem.Err.Error())
		} else if err != nil {
			return "", err
		}
		if err := checkPrivate(name); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		line, _, _ := strings.Cut(strings.ReplaceAll(string(data), "\r", "\n"), "\n")
		if line == "" {
			return "", fmt.Errorf("%s: its first line, the passphrase, is empty", name)
		}
		return line, nil
	}
}

// The layout and the cost of an ncryptsec. scrypt takes 2^cost KiB.
const (
	sealedPrefix  = "ncryptsec"
	sealedVersion = 2
	sealedBytes   = 91
	ourCost       = 16
	maxCost       = 20
)

// Encrypt returns the contents of a key file that holds the key as a NIP-49
// ncryptsec.
func Encrypt(key *relay.Key, passphrase Passphrase) ([]byte, error) {
	secret, err := passphrase()
	if err != nil {
		return nil, err
	}
	sealed, err := nip49.Encrypt(key.SecretHex(), secret, ourCost, nip49.ClientDoesNotTrackThisData)
	return []byte(sealed + "\n"), err
}

func normalise(s string) string {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "nostr:")
}

func isEncrypted(s string) bool { return strings.HasPrefix(normalise(s), sealedPrefix+"1") }

func decrypt(sealed string, passphrase Passphrase) (*relay.Key, error) {
	sealed = normalise(sealed)
	if err := checkSealed(sealed); err != nil {
		return nil, err
	}
	if passphrase == nil {
		return nil, errors.New("the key is encrypted, and no passphrase was given")
	}
	secret, err := passphrase()
	if err != nil {
		return nil, fmt.Errorf("the key is encrypted: %w", err)
	}
	defer debug.FreeOSMemory() // an idle daemon would keep scrypt's memory for minutes
	plain, err := nip49.Decrypt(sealed, secret)
	if err != nil && secret != strings.TrimSpace(secret) {
		return nil, errors.New("the passphrase is wrong; it begins or ends with a space, which counts")
	} else if err != nil {
		return nil, errors.New("the passphrase is wrong")
	}
	return relay.ParseKey(plain)
}

// checkSealed guards nip49, which panics on a short payload and takes whatever
// memory the payload asks for.
func checkSealed(sealed string) error {
	prefix, words, err := bech32.DecodeNoLimit(sealed)
	var payload []byte
	if err == nil {
		payload, err = bech32.ConvertBits(words, 5, 8, false)
	}
	switch {
	case err == nil && len(payload) > 0 && payload[0] > sealedVersion:
		return fmt.Errorf("the ncryptsec has version %d and this software reads %d; upgrade to read it", payload[0], sealedVersion)
	case err != nil || prefix != sealedPrefix || len(payload) != sealedBytes || payload[0] != sealedVersion || payload[1] == 0:
		return errors.New("the ncryptsec is damaged or cut short")
	case payload[1] > maxCost:
		return fmt.Errorf("the ncryptsec has log_n %d; the limit is %d, which takes 1 GiB", payload[1], maxCost)
	}
	return nil
}
