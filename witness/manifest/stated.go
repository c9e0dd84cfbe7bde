package manifest

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// A statedRoot is one that a file gives as that of its own steps.
type statedRoot struct {
	at   jsontext.Pointer
	root digest.Digest
}

// rootNames matches root, merkleRoot, merkle_root_hash, mrkl_root, sha256_root_hash and the like.
const rootNames = `(?:(?:merkle|mrkl|tree|hex|sha256)[ _-]?){0,2}root(?:[ _-]?(?:hash|hex))?`

var (
	rootName = regexp.MustCompile(`(?i)^` + rootNames + `$`)
	// rootLine is a root as a script prints it, or as a comment or YAML gives it.
	rootLine = regexp.MustCompile(`(?i)^[#/ ]*` + rootNames + `\s*[:=,\s]\s*["']?([^\s"']+)["']?\s*$`)
	// headNames are those of an object that describes the tree beside it.
	headNames = regexp.MustCompile(`(?i)^((merkle[_-]?)?tree|merkle|head|header|tree[_-]?head|sth|checkpoint|meta|metadata)$`)
	// treeNames are those of an object that is only there to hold a tree.
	treeNames = regexp.MustCompile(`(?i)^((merkle[_-]?)?tree|merkle|data)$`)
)

func isRootName(name string) bool { return rootName.MatchString(name) }

// maxStatedRoots bounds what is kept of a file that is full of other lists' roots.
const maxStatedRoots = 100_000

// noteRoot passes over a value that is not 32 bytes, since "root" has other meanings.
func (l *layout) noteRoot(at jsontext.Pointer, value jsontext.Value) {
	for _, root := range rootsIn(value) {
		l.state(at, root)
	}
}

func (l *layout) state(at jsontext.Pointer, root digest.Digest) {
	if len(l.stated) < maxStatedRoots {
		l.stated = append(l.stated, statedRoot{at, root})
	}
}

// A rootOfBytes gathers an array that may be a root, as Rust writes one, or as Node.js
// does within {"type": "Buffer", "data": […]}.
type rootOfBytes struct {
	at    jsontext.Pointer
	mayBe bool
	bytes []byte
}

func rootOfBytesAt(at jsontext.Pointer) *rootOfBytes {
	if at.LastToken() == "data" {
		at = at.Parent()
	}
	return &rootOfBytes{at: at, mayBe: isRootName(at.LastToken())}
}

func (r *rootOfBytes) add(element jsontext.Value) {
	if r.mayBe {
		b, err := strconv.ParseUint(string(element), 10, 8)
		r.bytes = append(r.bytes, byte(b))
		r.mayBe = err == nil && len(r.bytes) <= len(digest.Digest{})
	}
}

func (r *rootOfBytes) isWhole() bool { return r.mayBe && len(r.bytes) == len(digest.Digest{}) }

// rootsIn returns each way to read a string as 32 bytes, the likeliest first.
func rootsIn(value jsontext.Value) (roots []digest.Digest) {
	written, _ := strictjson.String(value)
	if root, err := digest.ParseBase58(written); err == nil {
		roots = append(roots, root)
	}
	if root, err := digest.ParseRoot(written); err == nil {
		roots = append(roots, root)
	}
	return roots
}

// speaksOf reports whether the root stands beside the list, in a head that does, or
// beside a tree that holds the list.
func (r statedRoot) speaksOf(list jsontext.Pointer) bool {
	holder := r.at.Parent()
	if holder == list.Parent() || holder == list.Parent().Parent() && treeNames.MatchString(list.Parent().LastToken()) {
		return true
	}
	return holder.Parent() == list.Parent() && headNames.MatchString(holder.LastToken())
}

// statedByStep returns the first member of a step that is named and written as a root.
func statedByStep(s step) (name string, root digest.Digest, ok bool) {
	members := s.members()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !isRootName(name) {
			continue
		}
		if roots := rootsIn(members[name]); len(roots) > 0 {
			return name, roots[0], true
		}
	}
	return "", digest.Digest{}, false
}

// statesRoot reports whether a line of text names a root, and is therefore no leaf.
func statesRoot(line []byte) bool {
	_, ok := rootOfLine(line)
	return ok
}

func rootOfLine(line []byte) (root digest.Digest, ok bool) {
	match := rootLine.FindSubmatch(line)
	if match == nil {
		return root, false
	}
	root, err := digest.ParseRoot(string(match[1]))
	return root, err == nil
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./:@%+,=-]+$`)

// shellWord quotes text for a command that a message suggests.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
