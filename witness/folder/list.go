// Package folder lists a folder's files with their SHA-256, as the construction
// files/sha256-v1 has them. docs/files.md is its manual.
package folder

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A File is a regular file in a folder.
type File struct {
	// Path leads from the folder, with "/" and no "./".
	Path string
	Sum  digest.Digest
}

// Leaf returns the file's leaf: its SHA-256, two spaces and its path.
func (f File) Leaf() string { return f.Sum.String() + "  " + f.Path }

// A List is sorted by the bytes of its paths, and has none twice.
type List []File

// NewList sorts the files in place. It refuses a path that is there twice.
func NewList(files []File) (List, error) {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	for i := 1; i < len(files); i++ {
		if files[i].Path == files[i-1].Path {
			return nil, fmt.Errorf("%s is listed twice", text.Quote(files[i].Path))
		}
	}
	return files, nil
}

// Index returns the place of a path in the list, from zero.
func (l List) Index(path string) (index int, found bool) {
	return slices.BinarySearchFunc(l, path, func(f File, path string) int { return strings.Compare(f.Path, path) })
}

// Changes are the paths in which two lists differ, sorted. Escape them for a terminal.
type Changes struct {
	Changed, Added, Removed []string
}

// Compare says what has become of the listed files in a later list.
func Compare(listed, now List) Changes {
	var c Changes
	for _, f := range listed {
		i, found := now.Index(f.Path)
		if !found {
			c.Removed = append(c.Removed, f.Path)
		} else if now[i].Sum != f.Sum {
			c.Changed = append(c.Changed, f.Path)
		}
	}
	for _, f := range now {
		if _, found := listed.Index(f.Path); !found {
			c.Added = append(c.Added, f.Path)
		}
	}
	return c
}

// checkName refuses a path that cannot be a line of UTF-8 text.
func checkName(path string) error {
	if !utf8.ValidString(path) {
		return errors.New("its name is not UTF-8")
	}
	if strings.Contains(path, "\n") {
		return errors.New("its name holds a line feed")
	}
	return nil
}
