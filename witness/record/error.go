package record

import (
	"fmt"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// An Error says what is wrong, in a record or in a reply from the daemon.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// AnchorID and Done come with CodeAlreadyRedeemed. They say on which anchor the
	// execution was redeemed, and whether it has been marked done since.
	AnchorID *anchor.ID `json:"anchor_id,omitzero"`
	Done     *bool      `json:"done,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error whose message is short and safe to print.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: text.Escape(text.Clip(fmt.Sprintf(format, args...), 1024))}
}

// A Code is the part of an [Error] that programs may rely on. Later versions
// may add codes.
type Code string

// Why a request was rejected.
const (
	CodeInvalidJSON      Code = "invalid_json"
	CodeInvalidRequest   Code = "invalid_request"
	CodeInvalidSource    Code = "invalid_source"
	CodeManifestMismatch Code = "manifest_mismatch"
	CodeTooLarge         Code = "too_large"

	CodeUnknownPredecessor Code = "unknown_predecessor"
	CodeForeignPredecessor Code = "foreign_predecessor"
	CodeAlreadySuperseded  Code = "already_superseded"
)

// Why an anchor cannot become complete.
const (
	CodeQuorumUnreachable Code = "quorum_unreachable"
	CodeAllRefused        Code = "all_refused"
	CodeDisplaced         Code = "displaced"
)

// Why a call to the daemon has no record to give.
const (
	CodeNotFound      Code = "not_found"
	CodeUnavailable   Code = "unavailable"
	CodeReplyTooLarge Code = "reply_too_large"
	CodeWrongState    Code = "wrong_state"
)

// Why a use token was not issued or not redeemed.
const (
	CodeNotFresh        Code = "not_fresh"
	CodeUnknownToken    Code = "unknown_token"
	CodeWrongExecution  Code = "wrong_execution"
	CodeTokenExpired    Code = "token_expired"
	CodeTokenStale      Code = "token_stale"
	CodeAlreadyRedeemed Code = "already_redeemed"

	// These three are only for [OnceForScope].
	CodeSuperseded Code = "superseded"
	CodeRival      Code = "rival"
	CodeDuplicate  Code = "duplicate"
)

// CodeNotRedeemed is why an execution was not marked done.
const CodeNotRedeemed Code = "not_redeemed"
