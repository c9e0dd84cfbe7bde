package stamp

import (
	"encoding/asn1"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

const (
	maxResponseBytes = 2 * MaxBytes
	// maxQuoteBytes bounds how much of an authority's text an error repeats.
	maxQuoteBytes = 200
)

// A badTokenError holds a token that was granted and failed our checks. The
// fault may be ours, and no token can be had later for the same time.
type badTokenError struct {
	token Token
	cause error
}

func (e *badTokenError) Error() string { return e.cause.Error() }
func (e *badTokenError) Unwrap() error { return e.cause }
func (e *badTokenError) Token() []byte { return e.token }

// A retryAfterError is an HTTP refusal that says how long to wait.
type retryAfterError struct {
	wait  time.Duration
	cause error
}

func (e *retryAfterError) Error() string {
	return fmt.Sprintf("%v; it asks for a wait of %s", e.cause, e.wait.Round(time.Second))
}
func (e *retryAfterError) Unwrap() error             { return e.cause }
func (e *retryAfterError) RetryAfter() time.Duration { return e.wait }

// httpError describes an answer whose HTTP status is not 200.
func httpError(resp *http.Response) error {
	err := fmt.Errorf("HTTP status %d", resp.StatusCode)
	// The status is the news, so a body that breaks off is quoted as far as it came.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxQuoteBytes+1))
	words := strings.Join(strings.Fields(string(body)), " ")
	if words != "" && !repeatsURL(words, resp.Request) {
		err = fmt.Errorf("%w: %s", err, quote(words))
	}
	if resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode != http.StatusServiceUnavailable {
		return err
	}
	wait, ok := retryAfter(resp.Header)
	if !ok {
		return err
	}
	return &retryAfterError{wait: wait, cause: err}
}

// repeatsURL reports whether an error page echoes a part of the URL that may be
// a secret. Short parts, such as the path "/tsa", are taken to be none.
func repeatsURL(page string, req *http.Request) bool {
	const shortestSecret = 6
	password, _ := req.URL.User.Password()
	parts := strings.FieldsFunc(req.URL.RequestURI(), func(r rune) bool { return strings.ContainsRune("/?&=", r) })
	for _, part := range append(parts, password) {
		// Only its start is sought, since the page may have been cut within it.
		if len(part) >= shortestSecret && strings.Contains(page, part[:shortestSecret]) {
			return true
		}
	}
	return false
}

// retryAfter reads the Retry-After header: a number of seconds, or a date.
func retryAfter(header http.Header) (time.Duration, bool) {
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseUint(value, 10, 64)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		const longest = uint64(math.MaxInt64 / time.Second)
		return time.Duration(min(seconds, longest)) * time.Second, true
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	// The date is on the authority's clock, which may differ from ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(until.Sub(now), 0), true
}

type timeStampResp struct {
	Status statusInfo
	Token  asn1.RawValue `asn1:"optional"`
}

// statusInfo is the PKIStatusInfo of RFC 3161, section 2.4.2.
type statusInfo struct {
	Status   int
	Text     []string       `asn1:"optional,utf8"`
	FailInfo asn1.BitString `asn1:"optional"`
}

const (
	granted         = 0
	grantedWithMods = 1
)

var statusNames = map[int]string{2: "rejection", 3: "waiting", 4: "revocationWarning", 5: "revocationNotification"}

// failInfoNames are by the number of the bit.
var failInfoNames = []string{
	0: "badAlg", 2: "badRequest", 5: "badDataFormat", 14: "timeNotAvailable",
	15: "unacceptedPolicy", 16: "unacceptedExtension", 17: "addInfoNotAvailable", 25: "systemFailure",
}

// grantedToken returns the token in a TimeStampResp, or why there is none.
func grantedToken(body []byte) (Token, error) {
	response, err := unmarshalBER[timeStampResp](body)
	if err != nil {
		return nil, errors.New("the answer is not an RFC 3161 response")
	}
	if response.Status.Status != granted && response.Status.Status != grantedWithMods {
		return nil, response.Status.refusal()
	}
	if len(response.Token.FullBytes) == 0 {
		return nil, errors.New("the authority granted the request and sent no token")
	}
	return response.Token.FullBytes, nil
}

func (s statusInfo) refusal() error {
	status, known := statusNames[s.Status]
	if !known {
		status = fmt.Sprintf("status %d", s.Status)
	}
	reasons := []string{status}
	for bit, name := range failInfoNames {
		if name != "" && s.FailInfo.At(bit) == 1 {
			reasons = append(reasons, name)
		}
	}
	message := fmt.Sprintf("the authority refused (%s)", strings.Join(reasons, ", "))
	if len(s.Text) > 0 {
		message += ": " + quote(strings.Join(s.Text, "; "))
	}
	return errors.New(message)
}

func quote(words string) string { return strconv.Quote(text.Clip(words, maxQuoteBytes)) }
