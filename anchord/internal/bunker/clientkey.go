package bunker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

// ClientKeyFile returns where a daemon keeps its client key.
func ClientKeyFile(dataDir string) string { return filepath.Join(dataDir, "signer-client.key") }

// OpenClientKey returns the daemon's client key, and makes one if there is none. It is
// on disk before it is used, since a URI's secret may admit only one key, once.
func OpenClientKey(dataDir string) (key *relay.Key, created bool, err error) {
	if dataDir == "" {
		return nil, false, errors.New("data_dir is not set, so there is nowhere to keep a client key")
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, false, fmt.Errorf("create data_dir: %w", err)
	}
	return keyfile.ReadOrCreate(ClientKeyFile(dataDir))
}
