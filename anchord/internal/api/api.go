// Package api answers the daemon's calls: over NATS, as a "micro" service, and through
// [API.Call] for those that come over HTTP.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/nostranchor/nostr-anchor/anchord/internal/board"
	"github.com/nostranchor/nostr-anchor/anchord/internal/control"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/intake"
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/wire"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// An API is the daemon's calls.
type API struct {
	Conn    *nats.Conn
	Prefix  names.Prefix
	Intake  *intake.Intake
	Control *control.Control
	Board   *board.Board
	Journal *journal.Journal
	Index   *index.Index
	Log     *slog.Logger

	// direct has the calls that a source may make, and running ends when a stop begins.
	direct  map[names.Call]directCall
	running context.Context
	waiters waiters
}

// An endpoint is one kind of call.
type endpoint struct {
	name, subject string
	// turns is how many calls are answered at once, and timeout bounds each.
	turns   int64
	timeout time.Duration
	answer  answerer
	// anchorTurns, unless it is zero, is how many of the turns one anchor's calls may have.
	anchorTurns int64
}

// flushTimeout keeps a server that is gone from holding up a stop.
const flushTimeout = 2 * time.Second

// Start begins answering. Calls may take until work ends. stop ends the service
// and replies to every call that has reached it; the connection's owner flushes.
func (a *API) Start(work context.Context) (stop func(), err error) {
	return a.start(work,
		// Requests wait together for one commit, or one window, so only room bounds them.
		endpoint{string(Submit), a.Prefix.Submit(">"), queueBytes, callTimeout + 2*a.Intake.Batch.Window.Duration, a.submit, 0},
		a.call(names.Status, a.status), a.call(names.Find, a.find), a.call(names.Overview, a.overview),
		a.call(names.List, a.list), a.call(names.Bundle, a.bundle),
		// A cancellation stops the sending at once, and then waits for relays. No other may wait behind that.
		endpoint{string(names.Cancel), a.Prefix.Call(names.Cancel), queueBytes, callTimeout, a.cancel, 0},
		a.call(names.Retry, a.retry), a.call(names.RetryAll, a.retryAll), a.call(names.Retire, a.retire),
		// Calls for tokens share their reads of the relays. The other two would only race each other.
		a.act(names.Use, a.use, concurrency), a.act(names.Redeem, a.redeem, 1), a.act(names.Done, a.done, 1),
	)
}

func (a *API) call(name names.Call, answer answerer) endpoint {
	return endpoint{string(name), a.Prefix.Call(name), concurrency, callTimeout, answer, 0}
}

// act is for a call that services make for every anchor.
func (a *API) act(name names.Call, answer answerer, anchorTurns int64) endpoint {
	return endpoint{string(name), a.Prefix.Call(name), actConcurrency, callTimeout, answer, anchorTurns}
}

func (a *API) start(work context.Context, endpoints ...endpoint) (stop func(), err error) {
	service, err := micro.AddService(a.Conn, micro.Config{Name: "anchord", Version: "1.0.0", Description: "Anchors Merkle roots on Nostr"})
	if err != nil {
		return nil, fmt.Errorf("start the API: %w", err)
	}
	queues := make([]queue, len(endpoints))
	a.direct = map[names.Call]directCall{}
	for i, e := range endpoints {
		queues[i] = newQueue(e)
		handler := a.handler(work, queues[i], e)
		err = errors.Join(err, service.AddEndpoint(e.name, handler, micro.WithEndpointSubject(e.subject)))
		if call := names.Call(e.name); call.HasSourceSubject() {
			subject := a.Prefix.SourceCall(names.Any, call)
			err = errors.Join(err, service.AddEndpoint("source-"+e.name, handler, micro.WithEndpointSubject(subject)))
		}
		if call := names.Call(e.name); call == Submit || call.HasSourceSubject() {
			a.direct[call] = a.directCall(work, queues[i], e)
		}
	}
	if err = errors.Join(err, a.Conn.Flush()); err != nil {
		return nil, errors.Join(fmt.Errorf("start the API: %w", err), service.Stop())
	}
	running, endRunning := context.WithCancel(work)
	a.running = running
	return func() {
		endRunning()
		_ = service.Stop() // fails only if the connection is gone
		a.awaitArrivals(work)
		for _, q := range queues {
			q.drain()
		}
	}, nil
}

// awaitArrivals returns once the handlers have seen each call that the server
// sent before it heard of the stop.
func (a *API) awaitArrivals(work context.Context) {
	ctx, arrived := context.WithTimeout(context.WithoutCancel(work), flushTimeout)
	defer arrived()
	if a.Conn.FlushWithContext(ctx) == nil && a.Conn.Barrier(arrived) == nil {
		<-ctx.Done()
	}
}

func (a *API) handler(work context.Context, q queue, e endpoint) micro.HandlerFunc {
	return func(req micro.Request) {
		// NATS does not check reply subjects, so a caller could have us write
		// the journal, or forge a confirmation, with our permissions.
		if strings.HasPrefix(req.Reply(), a.Prefix.Under("")) || strings.HasPrefix(req.Reply(), "$") {
			a.Log.Warn("call ignored: its reply subject is reserved", "reply", text.Clip(req.Reply(), 200))
			return
		}
		call := request{source: anchor.Source(a.Prefix.SourceOf(req.Subject())), body: req.Data()}
		q.add(work, req.Subject(), call,
			func(ctx context.Context) ([]byte, error) { return e.answer(ctx, call) },
			func(body []byte, err error) { a.reply(req.Reply(), body, err) })
	}
}

var statusCodes = map[record.Code]int{
	record.CodeInvalidRequest: 400, record.CodeNotFound: 404, record.CodeReplyTooLarge: 413, record.CodeUnavailable: 503,
}

// StatusOf returns the HTTP status of a failed call, which micro's clients expect too.
// A refusal gets 409.
func StatusOf(code record.Code) int { return cmp.Or(statusCodes[code], 409) }

// reply goes around micro, whose Respond may be called only inside the handler.
func (a *API) reply(subject string, body []byte, err error) {
	if subject == "" {
		return
	}
	if limit := a.Conn.MaxPayload(); int64(len(body)) > limit {
		err = record.Errorf(record.CodeReplyTooLarge,
			"the call succeeded, but its reply of %d bytes is past the NATS server's max_payload of %d; ask for fewer at once", len(body), limit)
	}
	msg := &nats.Msg{Subject: subject, Data: body}
	if err != nil {
		problem := a.problem(err)
		msg.Data, _ = json.Marshal(wire.Failure{Error: problem}) // Errorf makes the text valid
		msg.Header = nats.Header{micro.ErrorCodeHeader: {strconv.Itoa(StatusOf(problem.Code))}, micro.ErrorHeader: {string(problem.Code)}}
	}
	if err := a.Conn.PublishMsg(msg); err != nil {
		a.Log.Warn("reply not sent", "err", err)
	}
}

// problem returns what the caller is told of an error.
func (a *API) problem(err error) *record.Error {
	if loss, damaged := errors.AsType[integrity.LossError](err); damaged {
		return record.Errorf(record.CodeUnavailable, "%s", loss)
	}
	if problem, ok := errors.AsType[*record.Error](err); ok {
		return problem
	}
	a.Log.Warn("call failed", "err", err)
	return unavailable(err.Error())
}

func unavailable(reason string) *record.Error {
	return record.Errorf(record.CodeUnavailable, "%s; it is safe to try again", reason)
}
