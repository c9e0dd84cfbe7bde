package anchord

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

const startingConfig = `# Paths are relative to this file. docs/configuration.md describes every key.
data_dir = "anchord-data"
key_file = "anchord.key"
quorum   = "majority"   # or a number, or "all"
require  = "served"     # a relay counts once it returns the event; or "ack"

[nats]
url    = ""             # empty: run an embedded server
listen = "127.0.0.1:4222"

[http]
listen = "127.0.0.1:8462"

[tsa]
url = ""                # an RFC 3161 authority; its tokens cannot be had afterwards
`

const withoutRelays = `
# Until a relay is listed, the daemon runs its own, which is no outside witness.
#
# [[relays]]
# url      = "wss://relay.example"
# operator = "example"  # optional; relays with one operator count once
# rate     = "6/m"      # optional
`

// Init writes a starting configuration with the given relays, and a key beside
// it in anchord.key. It overwrites nothing: a key that is there is kept, and a
// configuration that is there is an error.
func Init(configFile string, relays []string) (signer relay.PublicKey, err error) {
	var b strings.Builder
	b.WriteString(startingConfig)
	if len(relays) == 0 {
		b.WriteString(withoutRelays)
	}
	listed := map[string]bool{}
	for _, given := range relays {
		url, err := relay.ParseURL(given)
		if err != nil {
			return signer, fmt.Errorf("%w: %w", ErrConfig, err)
		}
		// As given, since the normal form leaves out a private relay's secret.
		line, err := toml.Marshal(map[string]string{"url": given})
		if err != nil {
			return signer, err
		}
		if !listed[url.String()] {
			fmt.Fprintf(&b, "\n[[relays]]\n%s", line)
		}
		listed[url.String()] = true
	}

	if _, err := os.Lstat(configFile); !errors.Is(err, fs.ErrNotExist) {
		return signer, cmp.Or(err, fmt.Errorf("%s already exists; nothing was changed", configFile))
	}
	dir := filepath.Dir(configFile)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return signer, err
	}
	key, _, err := keyfile.ReadOrCreate(filepath.Join(dir, "anchord.key"))
	if err != nil {
		return signer, err
	}
	return key.Public(), keyfile.Create(configFile, []byte(b.String()))
}
