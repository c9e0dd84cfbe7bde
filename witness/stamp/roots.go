package stamp

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// ReadRoots reads up to 1 MiB of certificates, in PEM or DER.
func ReadRoots(r io.Reader) (roots []*x509.Certificate, err error) {
	data, err := text.Read(r, 1<<20)
	if err != nil {
		return nil, err
	}
	if roots, err := x509.ParseCertificates(data); err == nil && len(roots) > 0 {
		return roots, nil
	}
	// A TOML file may indent the block, which the PEM reader does not allow.
	data = regexp.MustCompile(`(?m)^[ \t]+`).ReplaceAll(data, nil)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		root, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("block %d is not a certificate", len(roots)+1)
		}
		roots = append(roots, root)
	}
	if len(roots) == 0 || len(roots) != bytes.Count(data, []byte("-----BEGIN")) {
		return nil, errors.New("it must hold whole certificates, in PEM or DER")
	}
	return roots, nil
}
