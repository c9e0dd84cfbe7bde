// Package httpapi serves a source's calls over HTTP, as docs/http.md and
// docs/openapi.yaml specify. It turns each request into the body of a call, and
// leaves every decision about anchors to package api.
package httpapi

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/anchord/internal/api"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A route is one method on one path.
type route struct {
	method, path string
	// parameters are those that its query may have.
	parameters []string
	answer     func(context.Context, *api.API, call) (reply, error)
}

// A call is what was read from a client's request.
type call struct {
	client *client
	// id is the anchor's, as the path spells it.
	id    string
	query map[string]string
	body  []byte
}

// Routes lists each route as its method and path, with the parameters of its query.
func Routes() map[string][]string {
	list := map[string][]string{}
	for _, r := range routes {
		list[r.method+" "+r.path] = r.parameters
	}
	return list
}

type clientKey struct{}

// Handler answers the clients' requests. Before it looks at anything else in a
// request, it requires a client's token.
func Handler(calls *api.API, clients *Clients, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, r := range routes {
		mux.Handle(r.method+" "+r.path, r.handler(calls))
		methods[r.path] = append(methods[r.path], r.method)
	}
	for path, allowed := range methods {
		mux.Handle(path, wrongMethod(strings.Join(allowed, ", ")))
	}
	mux.HandleFunc("/", noRoute)

	strangers := &rate.Sometimes{Interval: time.Minute}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := clients.find(r.Header.Get("Authorization"))
		if c == nil {
			strangers.Do(func() {
				log.Warn("an HTTP request had no client's token; more of these are not logged for a minute", "from", r.RemoteAddr)
			})
			refuseStranger(w)
			return
		}
		leave, wait, err := c.admit(time.Now())
		if err != nil {
			failure(err).retryAfter(wait).write(w)
			return
		}
		defer leave()
		mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), clientKey{}, c)))
	})
}

func (rt route) handler(calls *api.API) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c, err := rt.read(w, r)
		var answer reply
		if err == nil {
			answer, err = rt.answer(r.Context(), calls, c)
		}
		if err != nil {
			answer = failure(err)
		}
		answer.write(w)
	}
}

func (rt route) read(w http.ResponseWriter, r *http.Request) (c call, err error) {
	c.client = r.Context().Value(clientKey{}).(*client)
	c.id = r.PathValue("id")
	if c.query, err = parseQuery(r.URL.RawQuery, rt.parameters); err != nil {
		return c, err
	}
	c.body, err = readBody(w, r)
	return c, err
}

var errTooLarge = record.Errorf(record.CodeTooLarge, "the body is larger than 1 MiB; send fewer requests at once, or leave out the manifest")

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > request.MaxBytes {
		return nil, errTooLarge
	}
	// Compressed bytes would be recorded for good as a rejection.
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return nil, record.Errorf(record.CodeInvalidRequest, "the body has the Content-Encoding %s; send plain JSON", text.Quote(encoding))
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, request.MaxBytes))
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return nil, errTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, record.Errorf(record.CodeInvalidRequest, "the body did not arrive within %s", readTimeout)
	case err != nil:
		return nil, record.Errorf(record.CodeInvalidRequest, "the body could not be read: %v", err)
	}
	return body, nil
}

// refuseStranger gives one reply whatever was asked, and whatever is wrong with the token.
func refuseStranger(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	w.Header().Set("Connection", "close")
	failure(record.Errorf(codeUnauthorized, "send a valid token in the header Authorization, after the word Bearer")).write(w)
}

func wrongMethod(allowed string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Allow", allowed)
		failure(record.Errorf(codeWrongMethod, "this route takes %s, and not %s", allowed, text.Quote(r.Method))).write(w)
	}
}

func noRoute(w http.ResponseWriter, r *http.Request) {
	var known []string
	for _, rt := range routes {
		known = append(known, rt.method+" "+rt.path)
	}
	failure(record.Errorf(codeNoRoute, "%s is no route; the routes are %s", text.Quote(r.URL.Path), strings.Join(known, ", "))).write(w)
}
