package relay

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"
)

// This file has the one case of NIP-77 that we need. We say that we have nothing,
// and the relay lists its ids:
//
//	61 | 00 00 | 02 00
//	version, a range up to infinity, and an empty list of ids
//
// go-nostr's reconciler allocates for whatever count a relay claims, so a bad
// relay could take all our memory through it.
const (
	negentropyVersion = 0x61

	modeSkip        = 0
	modeFingerprint = 1
	modeIDList      = 2

	// maxListed bounds the ids that one listing may bring.
	maxListed = 1 << 20
	// maxListRounds is enough for that many from a relay with frames of 128 KiB.
	maxListRounds = 512
)

var errBadList = errors.New("the relay's list of ids is malformed or too long")

// A bound is the end of a range of events, which sort by time and then by id.
type bound struct {
	infinite bool
	time     uint64
	idPrefix []byte
}

// listIDs returns the ids of the events that fit the filter, once each. It is
// only the relay's word.
func (c *Client) listIDs(ctx context.Context, filter nostr.Filter) ([]string, error) {
	ids := map[string]bool{}
	var from bound
	for range maxListRounds {
		reply, err := c.askForIDs(ctx, filter, from)
		if err != nil {
			return nil, err
		}
		known := len(ids)
		from, err = readIDList(reply, ids)
		switch {
		case err != nil, len(ids) > maxListed, len(ids) == known && !from.infinite:
			return nil, errBadList
		case from.infinite:
			return slices.Collect(maps.Keys(ids)), nil
		}
	}
	return nil, errBadList
}

// askForIDs makes one round. Each opens anew, so that it can be tried again on
// another connection.
func (c *Client) askForIDs(ctx context.Context, filter nostr.Filter, from bound) ([]byte, error) {
	message := []byte{negentropyVersion}
	if from.time > 0 || len(from.idPrefix) > 0 {
		message = appendVarint(message, from.time+1)
		message = appendVarint(message, uint64(len(from.idPrefix)))
		message = append(message, from.idPrefix...)
		message = append(message, modeSkip)
	}
	message = append(message, 0, 0, modeIDList, 0)

	var reply jsontext.Value
	err := c.retryRead(ctx, func(ctx context.Context, s *session) error {
		sub := &subscription{filter: filter, negentropy: hex.EncodeToString(message), events: make(chan jsontext.Value, 1), eventsLeft: 1}
		return s.collect(ctx, sub, func(data jsontext.Value) { reply = data })
	})
	if err != nil {
		return nil, err
	}
	var text string
	if err := json.Unmarshal(reply, &text); err != nil {
		return nil, errBadList
	}
	return hex.DecodeString(text)
}

// readIDList adds a reply's ids to the set, and returns how far they reach. A
// relay whose frame is full ends it with a fingerprint of the rest.
func readIDList(reply []byte, ids map[string]bool) (reached bound, err error) {
	r := bytes.NewReader(reply)
	if version, _ := r.ReadByte(); version != negentropyVersion {
		return reached, errBadList
	}
	for r.Len() > 0 && !reached.infinite {
		end, err := readBound(r, reached.time)
		if err != nil {
			return reached, err
		}
		mode, err := readVarint(r)
		switch {
		case err != nil:
		case mode == modeFingerprint:
			return reached, nil
		case mode == modeIDList:
			err = readIDs(r, ids)
		case mode != modeSkip:
			err = errBadList
		}
		if err != nil {
			return reached, err
		}
		reached = end
	}
	return reached, nil
}

func readIDs(r *bytes.Reader, ids map[string]bool) error {
	count, err := readVarint(r)
	if err != nil {
		return err
	}
	var id [32]byte
	for range count {
		if _, err := io.ReadFull(r, id[:]); err != nil {
			return err
		}
		ids[hex.EncodeToString(id[:])] = true
	}
	return nil
}

// readBound reads a bound whose time is counted from that of the one before.
func readBound(r *bytes.Reader, previous uint64) (bound, error) {
	offset, err := readVarint(r)
	if err != nil {
		return bound{}, err
	}
	length, err := readVarint(r)
	if err != nil || length > 32 {
		return bound{}, errBadList
	}
	b := bound{infinite: offset == 0, time: previous + offset - 1, idPrefix: make([]byte, length)}
	_, err = io.ReadFull(r, b.idPrefix)
	return b, err
}

// readVarint reads base 128 with the high digit first, unlike encoding/binary.
func readVarint(r *bytes.Reader) (n uint64, err error) {
	for range 9 {
		digit, err := r.ReadByte()
		if err != nil {
			return 0, err
		}
		n = n<<7 | uint64(digit&0x7f)
		if digit < 0x80 {
			return n, nil
		}
	}
	return 0, errBadList
}

func appendVarint(message []byte, n uint64) []byte {
	digits := []byte{byte(n & 0x7f)}
	for n >>= 7; n > 0; n >>= 7 {
		digits = append(digits, byte(n&0x7f)|0x80)
	}
	slices.Reverse(digits)
	return append(message, digits...)
}
