// Package text handles what people, producers and relays wrote: decoding it,
// and showing it so that it cannot drive a terminal.
package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns what [Decode] makes of r, which may hold at most limit bytes.
func Read(r io.Reader, limit int64) ([]byte, error) {
	tooLarge := fmt.Errorf("larger than the limit of %d bytes", limit)
	if f, ok := r.(fs.File); ok { // no need to read it
		if info, err := f.Stat(); err == nil && info.Size() > limit {
			return nil, tooLarge
		}
	}
	// In pieces, so that what has no end costs the limit in memory and not twice that.
	var pieces [][]byte
	for size := int64(0); size <= limit; {
		piece, err := io.ReadAll(io.LimitReader(r, min(pieceBytes, limit+1-size)))
		if err != nil {
			return nil, err
		}
		size += int64(len(piece))
		pieces = append(pieces, piece)
		if len(piece) < pieceBytes && size <= limit {
			return Decode(bytes.Join(pieces, nil))
		}
	}
	return nil, tooLarge
}

const pieceBytes = 4 << 20

// NewReader returns r's text as [Decode] would, as a stream. UTF-16 alone is
// read whole, so it may hold at most limit bytes.
func NewReader(r io.Reader, buffer int, limit int64) (*bufio.Reader, error) {
	b := bufio.NewReaderSize(r, buffer)
	switch start, _ := b.Peek(3); {
	case isUTF16(start):
		data, err := Read(b, limit)
		return bufio.NewReaderSize(bytes.NewReader(data), buffer), err
	case mayBeMarked(start):
		return bufio.NewReaderSize(transform.NewReader(b, xunicode.BOMOverride(transform.Nop)), buffer), nil
	default:
		return b, nil
	}
}

// ReadFile is [Read] for a named file. Its errors name the file.
func ReadFile(name string, limit int64) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := Read(f, limit)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, err
}

// Decode returns a file's text as UTF-8. It removes a byte-order mark, and
// converts the UTF-16 that PowerShell writes.
func Decode(data []byte) ([]byte, error) {
	if !mayBeMarked(data) { // this spares a copy
		return data, nil
	}
	decoded, _, err := transform.Bytes(xunicode.BOMOverride(transform.Nop), data)
	if err != nil || isUTF16(data) && !encodesTo(decoded, data) {
		return nil, errors.New("the text starts as UTF-16 but is not valid UTF-16")
	}
	return decoded, nil
}

func mayBeMarked(start []byte) bool { return len(start) > 0 && start[0] >= 0xef }

func isUTF16(start []byte) bool {
	return bytes.HasPrefix(start, []byte{0xff, 0xfe}) || bytes.HasPrefix(start, []byte{0xfe, 0xff})
}

// encodesTo finds damage. The decoder puts U+FFFD in its place, which would change a
// leaf silently.
func encodesTo(decoded, data []byte) bool {
	order := xunicode.LittleEndian
	if data[0] == 0xfe {
		order = xunicode.BigEndian
	}
	again, err := xunicode.UTF16(order, xunicode.IgnoreBOM).NewEncoder().Bytes(decoded)
	return err == nil && bytes.Equal(again, data[2:])
}

// drivesTerminal reports whether r can move the cursor, break a line or
// reorder the text around it.
func drivesTerminal(r rune) bool {
	return unicode.IsControl(r) || r >= 0x600 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape makes s safe to print as part of one line, by writing each character
// that could drive a terminal as \uXXXX. Applied to compact JSON, it leaves
// the value unchanged.
func Escape(s string) string {
	if plainASCII(s) || utf8.ValidString(s) && !strings.ContainsFunc(s, drivesTerminal) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if drivesTerminal(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func plainASCII(s string) bool {
	for i := range len(s) {
		if s[i]-' ' > '~'-' ' {
			return false
		}
	}
	return true
}

// Clip returns at most limit bytes of s as valid UTF-8, then "…" if it cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return strings.ToValidUTF8(s, "\ufffd")
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// Quote returns s for use in an error message: short, quoted and escaped.
func Quote(s string) string { return strconv.Quote(Clip(s, 80)) }

// Suggest returns `did you mean "x"?` for the known word that is nearest to a
// mistyped one, or else lists the known words.
func Suggest[S ~string](word string, known []S) string {
	word = strings.ToLower(Clip(word, 80))
	names := make([]string, len(known))
	best, bestDistance := "", max(2, len(word)/3)+1
	for i, k := range known {
		names[i] = string(k)
		distance := levenshtein.ComputeDistance(word, names[i])
		if len(word) >= 4 && (strings.Contains(names[i], word) || len(k) >= 4 && strings.Contains(word, names[i])) {
			distance = min(distance, 2) // "merkle_root" for "root"
		}
		if distance < bestDistance {
			best, bestDistance = names[i], distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "the choices are " + strings.Join(names, ", ")
}
