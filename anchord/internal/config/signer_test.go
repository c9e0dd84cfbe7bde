package config_test

import (
	"path/filepath"
	"strings"
	"testing"
)

const (
	npub   = "npub10elfcs4fr0l0r8af98jlmgdh9c8tcxjvz9qkw038js35mp4dma8qzvjptg"
	hexKey = "7e7e9c42a91bfef19fa929e5fda1b72e0ebc1a4c1141673e2794234d86addf4e"
)

func TestASignerIsNamedInTheFileOrByVariables(t *testing.T) {
	c, err := load(t, "[signer]\nbunker_file = 'bunker'\npublic_key = '"+npub+"'", func(string) string { return "" })
	if err != nil || c.Signer.BunkerFile != filepath.Join("etc", "bunker") || c.Signer.PublicKey.String() != hexKey {
		t.Errorf("got %+v (%v)", c, err)
	}
	variables := map[string]string{"ANCHORD_SIGNER_BUNKER_FILE": "there", "ANCHORD_SIGNER_PUBLIC_KEY": hexKey}
	c, err = load(t, "", func(name string) string { return variables[name] })
	if err != nil || c.Signer.BunkerFile != "there" || c.Signer.PublicKey.String() != hexKey {
		t.Errorf("got %+v (%v)", c, err)
	}
}

func TestABadSignerIsRefusedWithoutItsSecret(t *testing.T) {
	const uri = "'bunker://" + hexKey + "?relay=wss://relay.example&secret=sesame'"
	for text, want := range map[string]string{
		"[signer]":                              ":1: signer.bunker_file: missing",
		"[signer]\npublic_key = '" + npub + "'": ":1: signer.bunker_file: missing",
		"[signer]\nbunker_file = 'bunker'":      ":1: signer.public_key: missing",
		"[signer]\nbunker_file = " + uri:        ":2: signer.bunker_file: this is a signer's URI",
		"key_file = " + uri:                     ":1: key_file: this is a signer's URI",
		"[signer]\npublic_key = " + uri:         ":2: signer.public_key: a public key is",
		"[signer]\npublic_key = 'nsec1sesame'":  ":2: signer.public_key: that is a secret key",
		"[signer]\nbunker = " + uri:             ":2: signer.bunker: unknown key",
		"signer = " + uri:                       ":1: signer: must be a table",
	} {
		_, err := load(t, text, func(string) string { return "" })
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
