package journal

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Codes of the server's that nats.go does not name.
const (
	codeAccountFull      jetstream.ErrorCode = 10002
	codeNoPeers          jetstream.ErrorCode = 10005
	codeNoLeader         jetstream.ErrorCode = 10008
	codeServerFull       jetstream.ErrorCode = 10023
	codeTooManyConsumers jetstream.ErrorCode = 10026
	codeTooManyStreams   jetstream.ErrorCode = 10027
	codeCannotReserve    jetstream.ErrorCode = 10047
	codeSubjectsOverlap  jetstream.ErrorCode = 10065
	codeNotClustered     jetstream.ErrorCode = 10074
	codeStoreFailed      jetstream.ErrorCode = 10077
	codeMaxBytesRequired jetstream.ErrorCode = 10113
	codeNoTier           jetstream.ErrorCode = 10120
	codeMaxBytesTooLarge jetstream.ErrorCode = 10122
)

func codeOf(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}

// advise adds what to do about a server that will not make a stream or a consumer.
func advise(err error) error {
	code := codeOf(err)
	if errors.Is(err, nats.ErrNoResponders) {
		code = jetstream.JSErrCodeJetStreamNotEnabled
	}
	switch code {
	case jetstream.JSErrCodeJetStreamNotEnabled, jetstream.JSErrCodeJetStreamNotEnabledForAccount:
		return errors.New("the NATS server has no JetStream here; start it with -js, enable JetStream for this account, or check nats.domain")
	case codeSubjectsOverlap:
		return errors.New("another stream already takes its subjects; narrow that one, or choose another nats.prefix")
	case codeMaxBytesRequired:
		return errors.New(`the NATS account requires a size limit on each stream; set nats.max_bytes, such as "10GiB"`)
	case codeMaxBytesTooLarge:
		return errors.New("the NATS account allows no stream of that size; lower nats.max_bytes, or raise the account's limit")
	case codeCannotReserve:
		return errors.New("NATS has too little storage left, since each stream reserves its whole limit; lower nats.max_bytes, or raise the account's or the server's storage limit")
	case codeTooManyStreams:
		return errors.New("the NATS account may have no more streams; raise its max_streams, of which the daemon needs three, and one for each input that names none")
	case codeTooManyConsumers:
		return errors.New("the stream may have no more consumers; remove one that is not in use, or raise max_consumers")
	case codeNoTier:
		return errors.New("the NATS account has no storage for that many replicas; set nats.replicas to a number that it has")
	case codeNotClustered, codeNoPeers:
		return fmt.Errorf("%w; nats.replicas needs a cluster with that many JetStream servers running", err)
	}
	return err
}

// Unsettled reports whether an error may only mean that a cluster is electing a
// leader.
func Unsettled(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || codeOf(err) == codeNoLeader
}

// Full reports whether a write was refused for a limit of the stream, the account
// or the server. The same write succeeds once there is room.
func Full(err error) bool {
	switch codeOf(err) {
	case codeAccountFull, codeServerFull:
		return true
	case codeStoreFailed: // only its text tells a limit from a broken disk
		return strings.Contains(err.Error(), "maximum bytes exceeded") || strings.Contains(err.Error(), "maximum messages exceeded")
	}
	return false
}
