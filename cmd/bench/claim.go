package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/nbd-wtf/go-nostr"
)

// The published formats are written out here, so the benchmark predicts each
// anchor id without any of the code that it measures.
const (
	source     = "bench"
	anchorKind = 4262

	requestFormat = `{"root":"%s","scope":"%s","passport":{"construction":"rfc6962"}}`
	contentFormat = `{"passport":{"byte_order":"natural","construction":"rfc6962","encoding":"utf-8",` +
		`"hash":"sha256","leaf_hash":"once","leaf_order":"given","leaf_prefix":"00","leaf_rule":"raw",` +
		`"node_prefix":"01","odd_node_rule":"promote","pair_order":"positional","root_format":"hex",` +
		`"schema_version":1},"root":%q,"scope":%q,"source":%q}`
)

// A claim is made from its number, so that both sides anchor the same ones.
type claim int

func (c claim) root() string    { return hexSHA256(strconv.Itoa(int(c))) }
func (c claim) scope() string   { return "run/" + strconv.Itoa(int(c)) }
func (c claim) content() string { return fmt.Sprintf(contentFormat, c.root(), c.scope(), source) }
func (c claim) id() string      { return hexSHA256(c.content()) }
func (c claim) idTag() string   { return "anchor:" + c.id() }

// event returns what the daemon would sign for c.
func (c claim) event() nostr.Event {
	return nostr.Event{Kind: anchorKind, CreatedAt: nostr.Now(), Content: c.content(), Tags: nostr.Tags{
		{"x", c.root()},
		{"i", c.idTag()},
		{"t", source},
		{"s", hexSHA256(c.scope())},
		{"alt", "Merkle root anchor with its construction passport"},
		{"b", "shard:" + c.id()[:2]},
	}}
}

// A message is one request, or an array of them, with the anchors that it makes.
type message struct {
	body []byte
	ids  []string
}

// messageFor asks for the n claims that begin at first.
func messageFor(first claim, n int) message {
	m := message{body: requestsFor(first, n)}
	for c := first; c < first+claim(n); c++ {
		m.ids = append(m.ids, c.id())
	}
	return m
}

func requestsFor(first claim, n int) []byte {
	var requests [][]byte
	for c := first; c < first+claim(n); c++ {
		requests = append(requests, fmt.Appendf(nil, requestFormat, c.root(), c.scope()))
	}
	if n == 1 {
		return requests[0]
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(requests, []byte(",")))
}

func hexSHA256(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
