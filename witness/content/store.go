package content

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/fuseone"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Store is a folder of the content that a ledger refers to, and tombstones.
type Store struct {
	// Both maps are keyed by a ledger's short hash: that of a file's bytes, and
	// the one at the end of a file's name if its bytes have another.
	byHash, misnamed map[string]blob
	erased           tombstones
	erasedHashes     map[string]Tombstone
}

type blob struct {
	file   string
	size   int64
	digest digest.Digest
	start  string
}

// truncatedFrom is the size from which FuseOne stores content cut short.
const truncatedFrom = 1 << 20

var hashInName = regexp.MustCompile(`(?:^|[^0-9a-f]|%2f)([0-9a-f]{16})(?:\.\w+)?$`)

// ReadStore hashes each file in and below dir, byte for byte.
func ReadStore(dir fs.FS) (*Store, error) {
	s := &Store{byHash: map[string]blob{}, misnamed: map[string]blob{}, erased: tombstones{}, erasedHashes: map[string]Tombstone{}}
	err := walk(dir, s.add)
	for _, ref := range slices.Sorted(maps.Keys(s.erased)) {
		s.erasedHashes[ref[strings.LastIndexAny(ref, "/:")+1:]] = s.erased[ref]
	}
	return s, err
}

func (s *Store) add(name string, f fs.File, size int64) error {
	if size > MaxContentBytes {
		return fmt.Errorf("larger than the limit of %d bytes", MaxContentBytes)
	}
	sum := sha256.New()
	start, err := io.ReadAll(io.LimitReader(io.TeeReader(f, sum), 16*shownBytes))
	if err == nil {
		_, err = io.Copy(sum, f)
	}
	if err != nil {
		return err
	}
	b := blob{file: name, size: size, digest: digest.Digest(sum.Sum(nil)), start: shown(start)}
	s.byHash[fuseone.ShortHash(b.digest)] = b

	decoded, _ := text.Decode(start)
	o, _ := strictjson.ReadObject(decoded)
	if taken, err := s.erased.take(o, decoded); taken {
		return err
	}
	if named := hashInName.FindStringSubmatch(strings.ToLower(name)); named != nil && named[1] != fuseone.ShortHash(b.digest) {
		s.misnamed[named[1]] = b
	}
	return nil
}

func (s *Store) forStep(step fuseone.Step) Item {
	item := Item{Name: step.Kind, Private: &Private{Principal: step.OnBehalfOf}}
	if inline := step.Payload.Clone(); inline.Compact() == nil {
		item.Private.Inline = shown(inline)
	}
	ref, err := step.Reference()
	if ref == nil || s == nil {
		return item
	}
	item.Ref = cmp.Or(ref.Ref, "sha256:"+ref.Hash)
	stone, erased := s.erased[ref.Ref]
	if ref.Ref == "" { // a bare digest names whatever has those bytes
		stone, erased = s.erasedHashes[ref.Hash]
	}
	b, found := s.byHash[ref.Hash]
	wrong, misnamed := s.misnamed[ref.Hash]
	switch {
	case err != nil:
		item.State, item.Fault = Missing, err.Error()
	case ref.Hash == fuseone.ShortHash(digest.Sum(nil)):
		item.State = Empty
	case misnamed && wrong.size >= truncatedFrom:
		item.State, item.Digest, item.Doubt = Present, &wrong.digest, wrong.file+" has another hash, but the ledger stores content of over 1 MiB cut short"
	case misnamed:
		item.State, item.Digest, item.Fault = Present, &wrong.digest, wrong.file+" is named for this content, and holds other bytes"
	case found:
		item.State, item.Digest, item.Private.Payload = Present, &b.digest, b.start
		item.Caveats = []string{"the ledger commits to only 64 bits of its hash"}
	case erased:
		item.State, item.Tombstone = Erased, &stone
	case ref.NeverStored:
		item.Caveats = []string{"a gate's decision has only the digest of its arguments, which are stored if the call goes on"}
	default:
		item.State = Missing
	}
	return item
}
