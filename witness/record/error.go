package record

// An Error says what is wrong, in a record or in a reply from the daemon.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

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
)

// Why an anchor cannot become complete.
const (
	CodeQuorumUnreachable Code = "quorum_unreachable"
	CodeAllRefused        Code = "all_refused"
)

// Why a call to the daemon has no record to give.
const (
	CodeNotFound      Code = "not_found"
	CodeUnavailable   Code = "unavailable"
	CodeReplyTooLarge Code = "reply_too_large"
)
