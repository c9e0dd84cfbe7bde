package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// sha256sum starts a line with a backslash if it has escaped the name.
var (
	escaper   = strings.NewReplacer(`\`, `\\`, "\r", `\r`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\r`, "\r", `\n`, "\n")
)

// Sums returns the list as sha256sum writes it, and reads it with --check.
func (l List) Sums() []byte {
	var sums []byte
	for _, f := range l {
		escaped := escaper.Replace(f.Path)
		// The backslash also shows that a space at the end is meant.
		if escaped != f.Path || strings.TrimRight(f.Path, " \t") != f.Path {
			sums = append(sums, '\\')
		}
		sums = fmt.Appendf(sums, "%s  %s\n", f.Sum, escaped)
	}
	return sums
}

var (
	plainLine  = regexp.MustCompile(`^([[:xdigit:]]+)(?: [ *]|[ \t])(.+)$`)
	taggedLine = regexp.MustCompile(`^SHA2?-?256 ?\((.+)\) ?= ([[:xdigit:]]+)$`)
)

// ParseLine reads a leaf, or a line of a SHA256SUMS file in any of these forms:
//
//	9f86…0a08  docs/a.txt
//	9F86…0A08 *./docs/a.txt
//	SHA256 (docs/a.txt) = 9f86…0a08
func ParseLine(line string) (File, error) {
	line, escaped := strings.CutPrefix(strings.TrimLeft(line, " \t"), `\`)
	hex, name, ok := splitLine(line)
	if !ok {
		return File{}, errors.New("it is not a SHA-256 and a path, as sha256sum writes them")
	}
	sum, err := digest.Parse(hex)
	if err != nil {
		return File{}, fmt.Errorf("its hash is not a SHA-256: it %w", err)
	}
	if escaped {
		name = unescaper.Replace(name)
	}
	if err := checkName(name); err != nil {
		return File{}, err
	}
	clean := path.Clean(name)
	if !fs.ValidPath(clean) || clean == "." || slices.Contains(strings.Split(name, "/"), "..") {
		return File{}, fmt.Errorf("%s is not a path within the folder; make the list from inside it", text.Quote(name))
	}
	return File{Path: clean, Sum: sum}, nil
}

// SumOfLine returns the SHA-256 in such a line, whatever file it names.
func SumOfLine(line string) (digest.Digest, bool) {
	hex, _, _ := splitLine(strings.TrimPrefix(strings.TrimSpace(line), `\`))
	sum, err := digest.Parse(hex)
	return sum, err == nil
}

func splitLine(line string) (hex, name string, ok bool) {
	if parts := plainLine.FindStringSubmatch(line); parts != nil {
		return parts[1], parts[2], true
	}
	if parts := taggedLine.FindStringSubmatch(line); parts != nil {
		return parts[2], parts[1], true
	}
	return "", "", false
}
