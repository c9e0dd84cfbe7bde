package headers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"strconv"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// maxListBytes has room for every header so far.
const maxListBytes = 256 << 20

const formsOfFile = "give lines of a height and a header in hex, or raw headers from block 0 on"

// openFile takes either form. Raw headers begin with block 0, which has no block before it.
func openFile(name string) (func(context.Context, uint32) (evidence.Header, error), error) {
	first, err := rawHeaderAt(name, 0)
	if err != nil && !errors.Is(err, errNoBlock) {
		return nil, err
	}
	if err == nil && first.Previous() == (digest.Digest{}) {
		return func(_ context.Context, height uint32) (evidence.Header, error) {
			return checkedRawHeaderAt(name, height)
		}, nil
	}
	listed, err := readList(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return func(_ context.Context, height uint32) (evidence.Header, error) {
		header, found := listed[height]
		if !found {
			return header, errNoBlock
		}
		return header, nil
	}, nil
}

func rawHeaderAt(name string, height uint32) (header evidence.Header, err error) {
	f, err := os.Open(name)
	if err != nil {
		return header, err
	}
	defer f.Close()
	_, err = f.ReadAt(header[:], int64(height)*int64(len(header)))
	// Electrum leaves zeros where it has no header.
	if errors.Is(err, io.EOF) || err == nil && height > 0 && header == (evidence.Header{}) {
		return header, errNoBlock
	}
	return header, err
}

func checkedRawHeaderAt(name string, height uint32) (evidence.Header, error) {
	header, err := rawHeaderAt(name, height)
	if err != nil {
		return header, err
	}
	return header, checkWork(header)
}

func readList(name string) (map[uint32]evidence.Header, error) {
	data, err := text.ReadFile(name, maxListBytes)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, formsOfFile)
	}
	listed := map[uint32]evidence.Header{}
	number := 0
	for line := range strings.Lines(string(data)) {
		number++
		content, _, _ := strings.Cut(line, "#")
		if err := addLine(listed, strings.Fields(content)); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if len(listed) == 0 {
		return nil, errors.New("it holds no header; " + formsOfFile)
	}
	return listed, nil
}

func addLine(listed map[uint32]evidence.Header, fields []string) error {
	if len(fields) == 0 {
		return nil
	}
	height, err := strconv.ParseUint(fields[0], 10, 32)
	if err != nil || len(fields) != 2 {
		return errors.New(formsOfFile)
	}
	header, err := parseHeader(fields[1])
	if err != nil {
		return err
	}
	if earlier, repeated := listed[uint32(height)]; repeated && earlier != header {
		return fmt.Errorf("an earlier line has another header for height %d", height)
	}
	listed[uint32(height)] = header
	return checkWork(header)
}

// checkWork holds a header to its own target. That finds damage, and no forgery, since a
// forger can state any target.
func checkWork(header evidence.Header) error {
	hash, _ := new(big.Int).SetString(header.Hash(), 16)
	target := big.NewInt(int64(header.Bits() & 0x7fffff))
	target.Lsh(target, 8*uint(header.Bits()>>24))
	target.Rsh(target, 24)
	if hash.Cmp(target) > 0 {
		return fmt.Errorf("%w: its hash does not meet its own target", errDamaged)
	}
	return nil
}
