package bunker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"golang.org/x/time/rate"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A transport carries requests to the signer through all its relays at once, and
// matches the replies to them.
type transport struct {
	uri          URI
	conversation *conversation
	links        []*link
	log          *slog.Logger
	// waiting has a chan reply for the id of each request that is under way.
	waiting  sync.Map
	warnings rate.Sometimes
}

func newTransport(uri URI, client *relay.Key, log *slog.Logger) (*transport, error) {
	c, err := newConversation(client, uri.Peer)
	if err != nil {
		return nil, err
	}
	t := &transport{uri: uri, conversation: c, log: log, warnings: rate.Sometimes{Interval: time.Minute}}
	for _, url := range uri.Relays {
		// A relay that demands authentication gets the client key: the signer cannot
		// sign the way to itself.
		options := relay.Options{Key: client, Logger: log.With("for", "signer")}
		t.links = append(t.links, &link{url: url, client: relay.NewClient(url, options), tried: make(chan struct{})})
	}
	return t, nil
}

// run listens for replies until ctx ends, and then drops the connections.
func (t *transport) run(ctx context.Context) {
	var listening sync.WaitGroup
	for _, l := range t.links {
		listening.Go(func() {
			defer l.client.Close()
			l.listen(ctx, t.conversation.replies(), t.hear)
		})
	}
	listening.Wait()
}

// awaitLink returns once the first subscription is open, or the first has failed at every
// relay, or ctx has ended.
func (t *transport) awaitLink(ctx context.Context) {
	ctx, found := context.WithCancel(ctx)
	defer found()
	var trying sync.WaitGroup
	for _, l := range t.links {
		trying.Go(func() {
			if l.awaitListening(ctx) == nil {
				found()
			}
		})
	}
	trying.Wait()
}

// hear drops a reply that is late, repeated, or for another holder of the client key.
func (t *transport) hear(ev *nostr.Event) {
	r, err := t.conversation.decode(ev)
	if err != nil {
		t.warnings.Do(func() { t.log.Warn("a reply of the remote signer was ignored", "err", err) })
		return
	}
	if replies, ok := t.waiting.Load(r.ID); ok {
		select {
		case replies.(chan reply) <- r:
		default:
		}
	}
}

// A call is one request, and how to wait for its reply.
type call struct {
	method  string
	params  []string
	timeout time.Duration
	// onApproval is called once, if the signer wants a person to approve the request.
	// The call then waits for up to approvalTimeout.
	onApproval func(link string)
}

// approvalTimeout ends the wait, since a signer that restarts forgets what it had asked.
const approvalTimeout = 2 * time.Minute

// A refusalError is the signer's own refusal of a request.
type refusalError struct{ method, words string }

func (e refusalError) Error() string {
	return fmt.Sprintf("it refused %s: %s", e.method, text.Quote(e.words))
}

// An undeliveredError says why no relay passed a request on.
type undeliveredError []string

func (e undeliveredError) Error() string { return strings.Join(e, "; ") }

// A silenceError says that no reply came.
type silenceError struct {
	method  string
	timeout time.Duration
}

func (e silenceError) Error() string {
	return fmt.Sprintf("it did not answer %s within %s", e.method, e.timeout)
}

func isUndelivered(err error) bool {
	_, ok := errors.AsType[undeliveredError](err)
	return ok
}

// isUnanswered reports whether a request failed with no word from the signer.
func isUnanswered(err error) bool {
	_, silent := errors.AsType[silenceError](err)
	return silent || isUndelivered(err)
}

var errNotApproved = errors.New("nobody approved the request in time")

// do returns the result of the first reply that is final.
func (t *transport) do(ctx context.Context, c call) (result string, err error) {
	id := rand.Text()
	ev, err := t.conversation.encode(request{ID: id, Method: c.method, Params: c.params})
	if err != nil {
		return "", err
	}
	// Each relay may bring a link and a final reply, for each copy of the request.
	replies := make(chan reply, 2*len(t.links)*len(t.links))
	t.waiting.Store(id, replies)
	defer t.waiting.Delete(id)

	sending, stopSending := context.WithTimeout(ctx, c.timeout)
	defer stopSending()
	sent := make(chan error, 1)
	go func() { sent <- t.send(sending, ev) }()

	var silence <-chan struct{} // set once the relays have had their say
	for {
		select {
		case r := <-replies:
			if link, ok := r.approvalLink(); ok {
				c.onApproval(text.Clip(t.uri.redact(link), maxLink))
				return t.awaitApproval(ctx, c.method, replies)
			}
			return t.resultOf(c.method, r)
		case err := <-sent:
			if err != nil {
				return "", err
			}
			silence = sending.Done()
		case <-silence:
			return "", silenceError{c.method, c.timeout}
		}
	}
}

const maxLink = 2000

func (t *transport) awaitApproval(ctx context.Context, method string, replies <-chan reply) (result string, err error) {
	ctx, cancel := context.WithTimeout(ctx, approvalTimeout)
	defer cancel()
	for {
		select {
		case r := <-replies:
			if _, repeated := r.approvalLink(); !repeated {
				return t.resultOf(method, r)
			}
		case <-ctx.Done():
			return "", errNotApproved
		}
	}
}

func (t *transport) resultOf(method string, r reply) (string, error) {
	if r.Error != "" {
		return "", refusalError{method, t.uri.redact(r.Error)}
	}
	return r.Result, nil
}

// send fails only if every relay does.
func (t *transport) send(ctx context.Context, ev *nostr.Event) error {
	errs := make([]error, len(t.links))
	var sending sync.WaitGroup
	for i, l := range t.links {
		sending.Go(func() { errs[i] = l.send(ctx, ev) })
	}
	sending.Wait()

	var reasons undeliveredError
	for _, err := range errs {
		if err == nil {
			return nil
		}
		reasons = append(reasons, err.Error())
	}
	return reasons
}
