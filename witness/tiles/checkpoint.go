// Package tiles reads transparency logs: their signed checkpoints
// (c2sp.org/tlog-checkpoint) and the tiles of their trees (c2sp.org/tlog-tiles).
package tiles

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/transparency-dev/formats/log"
	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const maxCheckpointBytes = 1 << 20

// A Checkpoint is a log's head. As text, its signatures follow an empty line:
//
//	log.example/a
//	20852163
//	CsUYapGGPo4dkMgIAUqom/Xajj7h2fB2MPA3j2jxq2I=
//
//	— log.example/a Az3grlgtzPICa5OS8npVmf1Myq/5IZniMp+ZJurmRDeOoRDe…
type Checkpoint struct {
	Origin string
	Size   uint64
	Root   digest.Digest
}

// A Key verifies one log's checkpoints.
type Key struct {
	verifier note.Verifier
	// cosigns is set for the types of key that witnesses have.
	cosigns bool
}

// The signature types of c2sp.org/tlog-cosignature.
const (
	typeEd25519Cosigner = 0x04
	typeMLDSACosigner   = 0x06
)

// ParseKey reads a verifier key, NAME+ID+BASE64.
func ParseKey(vkey string) (*Key, error) {
	vkey = strings.TrimSpace(vkey)
	if strings.HasPrefix(vkey, "PRIVATE+KEY+") {
		return nil, errors.New("this is the log's private key; give its verifier key")
	}
	parts := strings.SplitN(vkey, "+", 3)
	if len(parts) != 3 {
		return nil, errors.New("a verifier key has the form NAME+ID+BASE64")
	}
	material, err := base64.StdEncoding.DecodeString(parts[2])
	if err != nil || len(material) == 0 {
		return nil, errors.New("the verifier key's last part is not base64")
	}
	verifier, err := formats.NewVerifier(vkey)
	if err != nil {
		return nil, fmt.Errorf("not a verifier key: %w", err)
	}
	cosigns := material[0] == typeEd25519Cosigner || material[0] == typeMLDSACosigner
	return &Key{verifier: lengthChecked{verifier}, cosigns: cosigns}, nil
}

// lengthChecked keeps short signatures from the library, whose verifier for CT logs
// indexes past their end. No type of signature is this short.
type lengthChecked struct{ note.Verifier }

func (v lengthChecked) Verify(message, signature []byte) bool {
	return len(signature) >= 32 && v.Verifier.Verify(message, signature)
}

// ErrSignature is wrapped by the error for a checkpoint that the key did not sign.
var ErrSignature = errors.New("the log's signature does not hold")

// Read returns a checkpoint only if the key signed it. Other signatures are passed over.
func (k *Key) Read(r io.Reader) (Checkpoint, error) {
	data, err := text.Read(r, maxCheckpointBytes)
	if err != nil {
		return Checkpoint{}, err
	}
	// A note holds no CR and ends in one LF, so anything else is an editor's doing.
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = append(bytes.TrimRight(data, " \n"), '\n')

	signed, err := note.Open(data, note.VerifierList(k.verifier))
	if _, unsigned := errors.AsType[*note.UnverifiedNoteError](err); unsigned {
		return Checkpoint{}, fmt.Errorf("%w: the checkpoint has none by the key %s+%08x", ErrSignature, k.verifier.Name(), k.verifier.KeyHash())
	}
	if _, invalid := errors.AsType[*note.InvalidSignatureError](err); invalid {
		return Checkpoint{}, fmt.Errorf("%w: this is not the text that %s signed", ErrSignature, k.verifier.Name())
	}
	if err != nil {
		return Checkpoint{}, fmt.Errorf("not a signed checkpoint: %w", err)
	}

	var parsed log.Checkpoint
	if _, err := parsed.Unmarshal([]byte(signed.Text)); err != nil {
		return Checkpoint{}, err
	}
	if len(parsed.Hash) != len(digest.Digest{}) {
		return Checkpoint{}, fmt.Errorf("the checkpoint's root has %d bytes; it must have 32", len(parsed.Hash))
	}
	if k.cosigns && k.verifier.Name() != parsed.Origin {
		return Checkpoint{}, fmt.Errorf("%w: %s is a witness's key, not that of %s", ErrSignature, k.verifier.Name(), text.Quote(parsed.Origin))
	}
	return Checkpoint{Origin: parsed.Origin, Size: parsed.Size, Root: digest.Digest(parsed.Hash)}, nil
}
