package request

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// The limits of one message.
const (
	MaxBytes = 1 << 20
	MaxItems = 1000
)

// An Item is one request of a message, good or bad.
type Item struct {
	// Bytes are the message, or for an array, the element.
	Bytes []byte
	// Index is the element's place in an array, from zero. It is nil for an
	// item that stands for the whole message.
	Index *int
	// ID is the one under which it is recorded, unless its predecessor refuses it.
	ID anchor.ID
	// Request and Canonical, the canonical form of its claim, are set unless Fault is.
	Request   Request
	Canonical []byte
	Fault     *record.Error
}

// Parse reads a message that source sent: one request, or an array of them.
// It returns at least one item. A bad element does not harm its neighbours.
func Parse(source string, message []byte) []Item {
	items := split(source, message)
	for i, item := range items {
		if item.Fault != nil {
			items[i].ID = record.RejectionID(source, item.Bytes)
		} else {
			items[i].Canonical, _ = item.Request.Claim(anchor.Source(source)).Canonical() // the claim is valid
			items[i].ID = anchor.ID(digest.Sum(items[i].Canonical))
		}
	}
	return items
}

func split(source string, message []byte) []Item {
	whole := func(problem *record.Error) []Item { return []Item{{Bytes: message, Fault: problem}} }
	if len(message) > MaxBytes {
		return whole(fault(record.CodeTooLarge, fmt.Errorf("the message is %d bytes long; the limit is %d", len(message), MaxBytes)))
	}
	data, err := text.Decode(message)
	if err != nil {
		return whole(jsonFault(err))
	}
	if jsontext.Value(data).Kind() != '[' {
		item := parseItem(source, data)
		item.Bytes = message
		return []Item{item}
	}

	elements, err := strictjson.Split(data)
	switch {
	case err != nil:
		return whole(jsonFault(err))
	case len(elements) == 0:
		return whole(fault(record.CodeInvalidRequest, errors.New("the array holds no request")))
	case len(elements) > MaxItems:
		return whole(fault(record.CodeTooLarge, fmt.Errorf("the array holds %d requests; the limit is %d", len(elements), MaxItems)))
	}
	items := make([]Item, len(elements))
	for i, element := range elements {
		items[i] = parseItem(source, element)
		items[i].Index = &i
	}
	return items
}

func parseItem(name string, data []byte) Item {
	item := Item{Bytes: data}
	if source, err := anchor.ParseSource(name); err != nil {
		item.Fault = fault(record.CodeInvalidSource, err)
	} else {
		item.Request, item.Fault = parse(source, data)
	}
	return item
}

// Echo returns what can be read of a bad request, to help its producer tell
// which one it was.
func (it Item) Echo() record.Echo {
	echo := record.Echo{Index: it.Index}
	var o strictjson.Object
	if data, err := text.Decode(it.Bytes); err == nil && len(data) <= MaxBytes {
		// The members ahead of a syntax error are still of use.
		_ = json.Unmarshal(data, &o, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	root, _ := o.Text("root")
	scope, _ := o.Text("scope")
	echo.Root, echo.Scope = text.Clip(root, 128), text.Clip(scope, 512)
	return echo
}

func fault(code record.Code, err error) *record.Error {
	return &record.Error{Code: code, Message: text.Clip(err.Error(), 1024)}
}

func jsonFault(err error) *record.Error {
	if errors.Is(err, strictjson.ErrTooDeep) {
		return fault(record.CodeTooLarge, err)
	}
	return fault(record.CodeInvalidJSON, err)
}
