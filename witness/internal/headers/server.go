package headers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// maxAnswerBytes is far more than a header needs.
const maxAnswerBytes = 4096

// A server is a node or an Esplora API. A user and password in its URL are sent by
// Basic authentication.
type server struct {
	url    *url.URL
	client *http.Client
}

func newServer(named policy.HeaderSource, timeout time.Duration) server {
	address, _ := url.Parse(named.Secret()) // the policy has read it
	return server{url: address, client: &http.Client{
		Timeout: timeout,
		// A redirect would lead to a server that the auditor has not named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (s server) headerByRPC(ctx context.Context, height uint32) (evidence.Header, error) {
	hash, err := s.call(ctx, "getblockhash", height)
	if err != nil {
		return evidence.Header{}, err
	}
	return headerWithHash(hash, func(hash string) (string, error) { return s.call(ctx, "getblockheader", hash, false) })
}

func (s server) headerByEsplora(ctx context.Context, height uint32) (evidence.Header, error) {
	hash, err := s.get(ctx, "block-height", strconv.FormatUint(uint64(height), 10))
	if err != nil {
		return evidence.Header{}, err
	}
	return headerWithHash(hash, func(hash string) (string, error) { return s.get(ctx, "block", hash, "header") })
}

// headerWithHash asks for the header of a block, and holds it to the block's hash.
func headerWithHash(stated string, ask func(hash string) (string, error)) (evidence.Header, error) {
	hash, err := digest.Parse(stated)
	if err != nil {
		return evidence.Header{}, errors.New("its answer is not a block's hash; check the URL")
	}
	answer, err := ask(hash.String())
	if err != nil {
		return evidence.Header{}, err
	}
	header, err := parseHeader(answer)
	if err != nil || header.Hash() != hash.String() {
		return evidence.Header{}, fmt.Errorf("%w: it does not have its block's hash", errDamaged)
	}
	return header, nil
}

// The codes with which Bitcoin Core and btcd answer for a height past their last.
const (
	coreOutOfRange = -8
	btcdOutOfRange = -1
)

// call makes a JSON-RPC call whose result is a string.
func (s server) call(ctx context.Context, method string, params ...any) (string, error) {
	request, err := json.Marshal(map[string]any{"jsonrpc": "1.0", "id": 1, "method": method, "params": params})
	if err != nil {
		return "", err
	}
	status, body, err := s.send(ctx, http.MethodPost, s.url, request)
	if err != nil {
		return "", err
	}
	var reply struct {
		Result string `json:"result"`
		Error  struct {
			Code int `json:"code"`
		} `json:"error"`
	}
	// Nodes differ in the status that they give an error, so the body comes first.
	err = json.Unmarshal(body, &reply)
	switch code := reply.Error.Code; {
	case code == coreOutOfRange, code == btcdOutOfRange:
		return "", errNoBlock
	case code != 0:
		return "", fmt.Errorf("it answered %s with error %d", method, code)
	case status != http.StatusOK:
		return "", statusError(status)
	case err != nil:
		return "", errors.New("its answer is not JSON-RPC; check the URL")
	}
	return reply.Result, nil
}

func (s server) get(ctx context.Context, path ...string) (string, error) {
	status, body, err := s.send(ctx, http.MethodGet, s.url.JoinPath(path...), nil)
	switch {
	case err != nil:
		return "", err
	case status == http.StatusNotFound:
		return "", fmt.Errorf("%w, or the URL is not that of its API", errNoBlock)
	case status != http.StatusOK:
		return "", statusError(status)
	}
	return strings.TrimSpace(string(body)), nil
}

func statusError(status int) error {
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		return fmt.Errorf("it refused the request with HTTP status %d; check the user and password", status)
	}
	return fmt.Errorf("it answered with HTTP status %d", status)
}

func (s server) send(ctx context.Context, method string, address *url.URL, body []byte) (status int, answer []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, errors.New("its URL is not valid")
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := s.client.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return 0, nil, withURL.Err // the URL may hold a secret
	} else if err != nil {
		return 0, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	return resp.StatusCode, answer, err
}
