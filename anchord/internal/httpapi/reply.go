package httpapi

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/anchord/internal/api"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// These failures have no like among the calls over NATS.
const (
	codeUnauthorized record.Code = "unauthorized"
	codeRateLimited  record.Code = "rate_limited"
	codeNoRoute      record.Code = "no_route"
	codeWrongMethod  record.Code = "wrong_method"
)

var ownStatuses = map[record.Code]int{
	codeUnauthorized:    http.StatusUnauthorized,
	codeRateLimited:     http.StatusTooManyRequests,
	codeNoRoute:         http.StatusNotFound,
	codeWrongMethod:     http.StatusMethodNotAllowed,
	record.CodeTooLarge: http.StatusRequestEntityTooLarge,
}

// A reply is a status with a body of JSON.
type reply struct {
	status int
	body   []byte
	// retrySeconds, unless it is zero, is when to send the request again.
	retrySeconds int
}

func failure(err error) reply {
	problem, ok := errors.AsType[*record.Error](err)
	if !ok {
		problem = record.Errorf(record.CodeUnavailable, "%v", err)
	}
	r := reply{status: cmp.Or(ownStatuses[problem.Code], api.StatusOf(problem.Code))}
	r.body, _ = json.Marshal(wire.Failure{Error: problem}) // Errorf makes the text valid
	if r.status == http.StatusServiceUnavailable {
		return r.retryAfter(time.Second)
	}
	return r
}

func (r reply) retryAfter(wait time.Duration) reply {
	r.retrySeconds = int(math.Ceil(wait.Seconds()))
	return r
}

// write ends the body with a newline, so that replies can be gathered as lines.
func (r reply) write(w http.ResponseWriter) {
	// The server's own deadline would count the wait for the answer too.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Content-Length", strconv.Itoa(len(r.body)+1))
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	if r.retrySeconds > 0 {
		h.Set("Retry-After", strconv.Itoa(r.retrySeconds))
	}
	w.WriteHeader(r.status)
	// An error means that the client has gone, and it can ask again.
	_, _ = w.Write(r.body)
	_, _ = w.Write([]byte("\n"))
}
