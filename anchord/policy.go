package anchord

import (
	"bytes"
	"fmt"

	"github.com/pelletier/go-toml/v2"
)

// AuditPolicy returns a first draft of an auditor's policy, in TOML: the
// daemon's public key, relays and quorum. It holds no credential, and needs no
// running daemon.
func AuditPolicy(opts Options) ([]byte, error) {
	cfg, _, err := opts.load()
	if err != nil {
		return nil, err
	}
	key, err := opts.openKey(cfg)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, cfg.Blame("key_file", err))
	}
	draft := bytes.NewBufferString(`# A draft from the operator. Confirm the key by a way that you trust, and keep
# only relays that the operator does not run. docs/policy.md explains each key.
policy_version = 1
require = ["signature", "signer", "witnessed", "history"]
`)
	relays := cfg.Policy(cfg.Relays)
	fmt.Fprintf(draft, "quorum = %d\n\n[[signers]]\nkey = %q\n", max(relays.Quorum, 1), key)
	if len(relays.Relays) == 0 {
		fmt.Fprintf(draft, "\n# The daemon's own relay, which is no outside witness.\n[[relays]]\nurl = \"ws://%s\"\n", cfg.LocalRelay.Listen.Local())
	}
	for _, r := range relays.Relays {
		table, err := toml.Marshal(struct {
			URL      string `toml:"url"`
			Operator string `toml:"operator,omitempty"`
		}(r))
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(draft, "\n[[relays]]\n%s", table)
	}
	if cfg.TSA.URL.Secret() != "" {
		draft.WriteString("\n# Anchors are time-stamped. Get the authority's roots from the authority itself.\n# [time]\n# tsa_roots = \"tsa-roots.pem\"\n")
	}
	return draft.Bytes(), nil
}
