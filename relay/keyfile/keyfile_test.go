package keyfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/btcsuite/btcd/btcutil/bech32"

	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

// NIP-49's own example, whose passphrase is "nostr".
const (
	sealed = "ncryptsec1qgg9947rlpvqu76pj5ecreduf9jxhselq2nae2kghhvd5g7dgjtcxfqtd67p9m0w57lspw8gsq6yphnm8623nsl8xn9j4jdzz84zm3frztj3z7s35vpzmqf6ksu8r89qk5z2zxfmu5gv8th8wclt0h4p"
	secret = "3501454135014541350145413501453fefb02227e449e57cf4d3a3ce05378683"
)

func save(t *testing.T, content string, mode fs.FileMode) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	if err := errors.Join(os.WriteFile(name, []byte(content), mode), os.Chmod(name, mode)); err != nil {
		t.Fatal(err)
	}
	return name
}

// altered returns the example with another payload.
func altered(t *testing.T, alter func([]byte) []byte) string {
	t.Helper()
	prefix, words, err := bech32.DecodeNoLimit(sealed)
	payload, convertErr := bech32.ConvertBits(words, 5, 8, false)
	s, encodeErr := bech32.EncodeFromBase256(prefix, alter(payload))
	if err := errors.Join(err, convertErr, encodeErr); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestOpen(t *testing.T) {
	right := keyfile.PassphraseIn(save(t, "\ufeffnostr\r\n", 0o600))
	for name, c := range map[string]struct {
		file       string
		passphrase keyfile.Passphrase
		fault      string
	}{
		"hex":                 {save(t, secret+"\n", 0o400), nil, ""},
		"encrypted":           {save(t, " "+strings.ToUpper(sealed)+"\r\n", 0o600), right, ""},
		"no passphrase":       {save(t, sealed, 0o600), nil, "no passphrase was given"},
		"wrong passphrase":    {save(t, sealed, 0o600), keyfile.PassphraseIn(save(t, "sesame", 0o600)), "the passphrase is wrong"},
		"stray space":         {save(t, sealed, 0o600), keyfile.PassphraseIn(save(t, "nostr \n", 0o600)), "ends with a space"},
		"empty passphrase":    {save(t, sealed, 0o600), keyfile.PassphraseIn(save(t, "\n", 0o600)), "is empty"},
		"passphrase for name": {save(t, sealed, 0o600), keyfile.PassphraseIn("sesame"), "cannot read the passphrase file"},
		"key for name":        {sealed, right, "not the name of a file"},
		"cut":                 {save(t, sealed[:80], 0o600), right, "damaged"},
		"short payload":       {save(t, altered(t, func(p []byte) []byte { return p[:20] }), 0o600), right, "damaged"},
		"newer":               {save(t, altered(t, func(p []byte) []byte { p[0] = 3; return p }), 0o600), right, "version 3"},
		"costly":              {save(t, altered(t, func(p []byte) []byte { p[1] = 40; return p }), 0o600), right, "log_n 40"},
	} {
		key, err := keyfile.Open(c.file, c.passphrase)
		switch {
		case c.fault == "":
			if err != nil || key.SecretHex() != secret {
				t.Errorf("%s: not the example's key: %v", name, err)
			}
		case err == nil || !strings.Contains(err.Error(), c.fault):
			t.Errorf("%s: got %v, want %q", name, err, c.fault)
		case strings.Contains(err.Error(), secret[:20]), strings.Contains(err.Error(), sealed[:20]), strings.Contains(err.Error(), "sesame"):
			t.Errorf("%s: the error shows a secret: %v", name, err)
		}
	}
}
