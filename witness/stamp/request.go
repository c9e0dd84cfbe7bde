package stamp

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/asn1"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/url"
	"strings"

	"github.com/digitorus/timestamp"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Request asks the authority at url for a token over the event, and checks that
// the answer is to this very request. Its errors never repeat the URL, which may
// hold a password.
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
		return nil, Statement{}, err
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
		return nil, fmt.Errorf("HTTP status %d", resp.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, 2*MaxBytes))
	if err != nil {
		return nil, err
	}
	// The library's own reader takes "granted with modifications" for a refusal.
	var answer struct {
		Status struct {
			Code timestamp.Status
			Text []string `asn1:"optional,utf8"`
		}
		Token asn1.RawValue `asn1:"optional"`
	}
	if _, err := asn1.Unmarshal(body, &answer); err != nil {
		return nil, errors.New("the answer is not an RFC 3161 response")
	}
	if code := answer.Status.Code; code != timestamp.Granted && code != timestamp.GrantedWithMods {
		return nil, fmt.Errorf("%s: %s", code, text.Quote(strings.Join(answer.Status.Text, "; ")))
	}
	return answer.Token.FullBytes, nil
}
