package main

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

const notRequests = "for a manifest, say how its root is built with --construction; to anchor a file as it is, use --file"

// screen returns what may be sent of a message, which may be nothing, and an error
// if that is not all of it. The daemon would keep a bad request for days, data and all.
func screen(source anchor.Source, message []byte) (sendable []byte, withheld error) {
	items := request.Parse(string(source), message)
	if !slices.ContainsFunc(items, request.Item.MayDisclose) {
		return message, nil
	}
	if !slices.ContainsFunc(items, request.Item.ResemblesRequest) {
		return nil, fmt.Errorf("this holds no request (%w), and nothing was sent; %s", items[0].Fault, notRequests)
	}
	if len(items) == 1 {
		return nil, cli.Failed(fmt.Errorf("rejected: %w; nothing was sent", items[0].Fault))
	}
	var good [][]byte
	for i, item := range items {
		if item.Fault == nil {
			good = append(good, item.Bytes)
			continue
		}
		rejection := fmt.Errorf("request at index %d: rejected, and not sent: %w", i, item.Fault)
		if withheld == nil {
			withheld = cli.Failed(rejection)
		} else {
			cli.Stderr.Line("%v", rejection)
		}
	}
	if len(good) == 0 {
		return nil, withheld
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(good, []byte(","))), withheld
}
