package config

import (
	"errors"
	"strings"

	"github.com/nostranchor/nostr-anchor/relay"
)

// Signer names a remote signer (NIP-46), which then takes the place of the key file.
type Signer struct {
	// BunkerFile holds the signer's bunker:// URI, and is as secret as a key.
	BunkerFile string
	// PublicKey is the key that must sign.
	PublicKey PublicKey
}

// IsRemote reports whether a remote signer is configured.
func (s Signer) IsRemote() bool { return s.BunkerFile != "" }

// A PublicKey is written as hex or as an npub.
type PublicKey struct{ relay.PublicKey }

// UnmarshalText reads a public key.
func (k *PublicKey) UnmarshalText(value []byte) (err error) {
	k.PublicKey, err = relay.ParsePublicKey(string(value))
	return err
}

func (c *Config) validateSigner() (key string, err error) {
	_, hasTable := c.doc.places["signer"]
	hasKey := c.Signer.PublicKey != PublicKey{}
	// An error about a missing file would print the URI, and so its secret.
	const misplaced = "this is a signer's URI, and not the name of a file; put it in a private file, and name that as bunker_file under [signer]"
	switch {
	case holdsURI(c.Signer.BunkerFile):
		return "signer.bunker_file", errors.New(misplaced)
	case holdsURI(c.KeyFile):
		return "key_file", errors.New(misplaced)
	// To go on would quietly sign with a local key.
	case !c.Signer.IsRemote() && (hasTable || hasKey):
		return "signer.bunker_file", errors.New("missing; name the file that holds the signer's bunker:// URI")
	case c.Signer.IsRemote() && !hasKey:
		return "signer.public_key", errors.New("missing; give the public key that the signer must sign with, as hex or an npub")
	}
	return "", nil
}

// holdsURI allows for a path that has been resolved, which leaves one slash of two.
func holdsURI(path string) bool {
	path = strings.ToLower(strings.ReplaceAll(path, `\`, "/"))
	return strings.Contains(path, "bunker:/") || strings.Contains(path, "nostrconnect:/")
}
