package stamp

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/url"

	"github.com/digitorus/timestamp"
	"github.com/nbd-wtf/go-nostr"
)

// Request asks the authority at url for a token over the event, and checks that
// the answer is to this very request. Its errors never repeat the URL, which may
// hold a password.
//
// Two kinds of error have a method, to be found with [errors.As]:
//
//	RetryAfter() time.Duration // the wait that came with HTTP 429 or 503, unbounded
//	Token() []byte             // a token that was granted, and failed the checks
func Request(ctx context.Context, client *http.Client, authority string, ev *nostr.Event) (Token, Statement, error) {
	nonce := new(big.Int).SetBytes([]byte(rand.Text()[:16]))
	message, err := Message(ev)
	if err != nil {
		return nil, Statement{}, err
	}
	query, err := timestamp.CreateRequest(bytes.NewReader(message), &timestamp.RequestOptions{Certificates: true, Nonce: nonce})
	if err != nil {
		return nil, Statement{}, err
	}
	token, err := exchange(ctx, client, authority, query)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, Statement{}, err
	}
	s, err := token.Read(ev)
	if err == nil && (s.nonce == nil || s.nonce.Cmp(nonce) != 0) {
		err = errors.New("the token does not repeat the request's nonce")
	}
	if err != nil {
		return nil, Statement{}, &badTokenError{token: token, cause: err}
	}
	return token, s, nil
}

func exchange(ctx context.Context, client *http.Client, authority string, query []byte) (Token, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, authority, bytes.NewReader(query))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/timestamp-query")
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, httpError(resp)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxResponseBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxResponseBytes {
		return nil, fmt.Errorf("the answer is longer than the limit of %d bytes", maxResponseBytes)
	}
	return grantedToken(body)
}
