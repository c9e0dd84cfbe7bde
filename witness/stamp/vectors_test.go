package stamp

import (
	"bytes"
	"crypto/x509"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// topOfChain follows issuers from the signer, as far as the token carries them.
func topOfChain(carried *certificates) *x509.Certificate {
	top := carried.signer
	for range carried.all {
		i := slices.IndexFunc(carried.all, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, top.RawIssuer) })
		if i >= 0 {
			top = carried.all[i]
		}
	}
	return top
}

// These tokens are over other data than an event, so they are only opened.
func TestTokensOfRealAuthorities(t *testing.T) {
	dir := os.Getenv("NOSTR_ANCHOR_VECTORS")
	files, _ := filepath.Glob(filepath.Join(dir, "rfc3161", "*.der"))
	if dir == "" || len(files) == 0 {
		t.Skip("NOSTR_ANCHOR_VECTORS names no folder with rfc3161/*.der")
	}
	// SOURCES.md has the time and the imprint of each.
	sources, err := os.ReadFile(filepath.Join(dir, "rfc3161", "SOURCES.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			token, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s, stamped, err := Token(token).open()
			if err != nil {
				t.Fatal(err)
			}
			for _, got := range []string{s.Time.Format(time.RFC3339Nano), hex.EncodeToString(stamped.digest)} {
				if !bytes.Contains(sources, []byte(" "+got+" ")) {
					t.Errorf("SOURCES.md does not list %s", got)
				}
			}
			// The root is read as an auditor's would be.
			roots, err := ReadRoots(bytes.NewReader(topOfChain(s.certificates).Raw))
			if err != nil {
				t.Fatal(err)
			}
			err = s.Verify(roots)
			if err != nil {
				t.Error(err)
			}

			signed, err := parseSignedData(token)
			if err != nil {
				t.Fatal(err)
			}
			token[bytes.Index(token, signed.signer.Signature)+10] ^= 1
			_, _, err = Token(token).open()
			if err == nil {
				t.Error("it opens with a bit of its signature flipped")
			}
		})
	}
}
