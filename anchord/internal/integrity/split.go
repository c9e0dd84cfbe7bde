package integrity

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
)

// A server's checksum leaves out the length of a message's headers. If that is damaged, the
// server splits the headers from the data at the wrong place, and reports nothing. The
// record must then count as lost, and not pass for a stranger's message.

// maybeSplitWrongly tells which of a consumer's messages need a closer look.
func maybeSplitWrongly(msg jetstream.Msg, headersOnly bool) bool {
	if headersOnly {
		// The server adds this at what it takes for the end of the headers.
		return msg.Headers().Get(nats.MsgSize) == "" || !isConditional(msg.Headers())
	}
	return !isObject(msg.Data())
}

// isSplitWrongly is for a message whose headers could be decoded.
func isSplitWrongly(msg *jetstream.RawStreamMsg) bool {
	if isConditional(msg.Header) && msg.Header.Get(names.StateHeader) != "" {
		return !isObject(msg.Data)
	}
	// With a length of zero, all of the headers are in the data.
	return bytes.HasPrefix(msg.Data, []byte("NATS/1.0\r\n"+names.StateHeader))
}

// isConditional holds for all that a daemon or a restore writes.
func isConditional(h nats.Header) bool {
	return h.Get(jetstream.ExpectedLastSubjSeqHeader) != "" || h.Get(jetstream.ExpectedLastSeqHeader) != ""
}

func isObject(data []byte) bool {
	return bytes.HasPrefix(data, []byte("{")) && jsontext.Value(data).IsValid()
}
