package api

import (
	"context"
	"errors"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// Submit is the call that takes requests. Unlike the others, it has no subject without a source.
const Submit names.Call = "submit"

var errCallerGone = unavailable("the caller has gone")

// A directCall answers a request that did not come over NATS. ctx is the caller's.
type directCall func(ctx context.Context, req request) ([]byte, error)

// Call answers one call of a source that came by another way than NATS. It waits in
// the same queue, under the same limits. The API must have been started. An error is
// always a *record.Error.
func (a *API) Call(ctx context.Context, call names.Call, source anchor.Source, body []byte) ([]byte, error) {
	answer := a.direct[call]
	if answer == nil || source == "" {
		return nil, a.problem(errors.New("a source cannot make this call"))
	}
	if a.running.Err() != nil {
		return nil, errStopping
	}
	reply, err := answer(ctx, request{source: source, body: body})
	if err != nil {
		return nil, a.problem(err)
	}
	return reply, nil
}

func (a *API) directCall(work context.Context, q queue, e endpoint) directCall {
	return func(caller context.Context, req request) (body []byte, err error) {
		answer := func(ctx context.Context) ([]byte, error) {
			// A token must not be spent for a caller that gave up while it waited for its turn.
			if caller.Err() != nil {
				return nil, errCallerGone
			}
			return e.answer(ctx, req)
		}
		replied := make(chan struct{})
		q.add(work, a.subjectOf(e, req.source), req, answer, func(reply []byte, failure error) {
			body, err = reply, failure
			close(replied)
		})
		<-replied
		return body, err
	}
}

// subjectOf returns the subject on which a source would make the call over NATS. A
// queue keeps its accounts by subject, so both ways in draw on one share.
func (a *API) subjectOf(e endpoint, source anchor.Source) string {
	if call := names.Call(e.name); call != Submit {
		return a.Prefix.SourceCall(string(source), call)
	}
	return a.Prefix.Submit(string(source))
}
