// Package inputs reads roots out of messages that were not written for anchord.
package inputs

import (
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
	RootEncoding      RootEncoding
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
		set  func(jsontext.Value) error
	}{
		{"root", m.Root, func(v jsontext.Value) (err error) { r.Root, err = m.RootEncoding.read(v); return err }},
		{"size", m.Size, func(v jsontext.Value) error { return setSize(&r, v) }},
		{"scope", m.Scope, func(v jsontext.Value) (err error) { r.Scope, err = textOf(v); return err }},
	} {
		if member.at == "" {
			continue
		}
		value, err := valueAt(document, member.at)
		if err == nil {
			err = member.set(value)
		}
		if err != nil {
			return r, fmt.Errorf("%s at %s: %w", member.name, member.at, err)
		}
	}
	return r, r.Claim(m.Source).Validate()
}

func valueAt(value jsontext.Value, at jsontext.Pointer) (jsontext.Value, error) {
	for token := range at.Tokens() {
		if value = child(value, token); value == nil || value.Kind() == 'n' {
			return nil, fmt.Errorf("the message has no %s there", text.Quote(token))
		}
	}
	return value, nil
}

// textOf returns a string's text, or a number as it is written.
func textOf(value jsontext.Value) (s string, err error) {
	switch value.Kind() {
	case '0':
		return string(value), nil
	case '{':
		return "", errors.New("must be text or a number, not an object")
	case '[':
		return "", errors.New("must be text or a number, not an array")
	}
	if json.Unmarshal(value, &s) != nil {
		return "", fmt.Errorf("must be text or a number, not %s", value)
	}
	return s, nil
}

func child(parent jsontext.Value, token string) jsontext.Value {
	parent = unwrap(parent)
	var members map[string]jsontext.Value
	if json.Unmarshal(parent, &members) == nil {
		if token == "data" && members[token] == nil { // a CloudEvent has one or the other
			return members["data_base64"]
		}
		return members[token]
	}
	var elements []jsontext.Value
	if i, err := strconv.ParseUint(token, 10, 31); err == nil && json.Unmarshal(parent, &elements) == nil && int(i) < len(elements) {
		return elements[i]
	}
	return nil
}

// unwrap returns the JSON that an envelope carries in a string, as text or in base64.
// Any other value is returned as it is.
func unwrap(value jsontext.Value) jsontext.Value {
	if value.Kind() != '"' {
		return value
	}
	var decoded []byte
	if json.Unmarshal(value, &decoded) == nil {
		return decoded
	}
	unquoted, _ := jsontext.AppendUnquote(nil, value) // it is a valid string
	return unquoted
}

// setSize reads text too, since Protocol Buffers' JSON quotes large integers.
func setSize(r *request.Request, value jsontext.Value) error {
	written, err := textOf(value)
	if err != nil {
		return err
	}
	n, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimSpace(written), ".0"), 10, 53)
	switch {
	case err != nil:
		return fmt.Errorf("%s is not a whole number from 0 to 2^53-1", text.Quote(written))
	case n == 0 && !r.IsOfEmptyList():
		return fmt.Errorf("%s is not the size of this root, which is not that of an empty list", text.Quote(written))
	}
	r.Passport.LeafCount = n
	return nil
}
