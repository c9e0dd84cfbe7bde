// Package inputs reads roots out of messages that were not written for anchord.
package inputs

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Mapping says how a producer's message becomes a request.
type Mapping struct {
	Source   anchor.Source
	Passport anchor.Passport
	// Size and Scope may be empty, for none.
	Root, Size, Scope jsontext.Pointer
}

// Item returns the request that a message stands for. Its bytes are the
// producer's own, so that a record cites what really arrived.
func (m Mapping) Item(message []byte) request.Item {
	item := m.read(message)
	if item.Fault != nil {
		item.ID = record.RejectionID(string(m.Source), message)
	} else {
		item.Canonical, _ = item.Request.Claim(m.Source).Canonical() // the claim is valid
		item.ID = anchor.ID(digest.Sum(item.Canonical))
	}
	return item
}

func (m Mapping) read(message []byte) request.Item {
	item := request.Item{Bytes: message}
	if len(message) > request.MaxBytes {
		item.Fault = record.Errorf(record.CodeTooLarge, "the message is %d bytes long; the limit is %d", len(message), request.MaxBytes)
		return item
	}
	var document jsontext.Value
	data, err := text.Decode(message)
	if err == nil {
		err = json.Unmarshal(data, &document)
	}
	if err != nil {
		item.Fault = record.Errorf(record.CodeInvalidJSON, "the message is not JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
	} else if item.Request, err = m.request(document); err != nil {
		item.Fault = record.Errorf(record.CodeInvalidRequest, "%v", err)
	}
	return item
}

func (m Mapping) request(document jsontext.Value) (request.Request, error) {
	r := request.Request{Passport: m.Passport}
	for _, member := range []struct {
		name string
		at   jsontext.Pointer
		set  func(string) error
	}{
		{"root", m.Root, func(s string) (err error) { r.Root, err = parseRoot(s); return err }},
		{"size", m.Size, func(s string) (err error) { r.Passport.LeafCount, err = parseSize(s); return err }},
		{"scope", m.Scope, func(s string) error { r.Scope = s; return nil }},
	} {
		if member.at == "" {
			continue
		}
		value, err := textAt(document, member.at)
		if err == nil {
			err = member.set(value)
		}
		if err != nil {
			return r, fmt.Errorf("%s at %s: %w", member.name, member.at, err)
		}
	}
	return r, r.Claim(m.Source).Validate()
}

// textAt returns a string's text, or a number as it is written.
func textAt(value jsontext.Value, at jsontext.Pointer) (s string, err error) {
	for token := range at.Tokens() {
		if value = child(value, token); value == nil || value.Kind() == 'n' {
			return "", fmt.Errorf("the message has no %s there", text.Quote(token))
		}
	}
	if value.Kind() == '0' {
		return string(value), nil
	} else if json.Unmarshal(value, &s) != nil {
		return "", errors.New("must be text or a number")
	}
	return s, nil
}

func child(parent jsontext.Value, token string) jsontext.Value {
	var members map[string]jsontext.Value
	if json.Unmarshal(parent, &members) == nil {
		return members[token]
	}
	var elements []jsontext.Value
	if i, err := strconv.ParseUint(token, 10, 31); err == nil && json.Unmarshal(parent, &elements) == nil && int(i) < len(elements) {
		return elements[i]
	}
	return nil
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

// parseRoot need not guess: 32 bytes are 64 hex digits, and 43 of base64.
func parseRoot(s string) (digest.Digest, error) {
	b, err := base64.RawStdEncoding.Strict().DecodeString(toStandardBase64.Replace(strings.TrimSuffix(strings.TrimSpace(s), "=")))
	if err == nil && len(b) == len(digest.Digest{}) {
		s = hex.EncodeToString(b)
	}
	root, err := digest.Parse(s)
	if err != nil {
		return root, fmt.Errorf("%s is not 32 bytes as hex or base64", text.Quote(s))
	}
	return root, nil
}

// parseSize reads text too, since Protocol Buffers' JSON quotes large integers.
func parseSize(s string) (uint64, error) {
	n, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimSpace(s), ".0"), 10, 53)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%s is not a whole number from 1 to 2^53-1", text.Quote(s))
	}
	return n, nil
}
