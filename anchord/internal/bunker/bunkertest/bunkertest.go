// Package bunkertest runs go-nostr's remote signer on loopback, for tests.
package bunkertest

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip44"
	"github.com/nbd-wtf/go-nostr/nip46"

	"github.com/nostranchor/nostr-anchor/relay"
)

// Secret is that of every Signer's URI. Parts of it need percent-encoding.
const Secret = "open+sesame/42"

// A Signer admits the first client key that brings [Secret], and no other. It fails the
// test if it signs a kind of event that the client did not ask it to permit.
type Signer struct {
	Key *relay.Key

	t      testing.TB
	relays []string
	script atomic.Pointer[Script]
	leave  func()

	mu       sync.Mutex
	signer   nip46.StaticKeySigner
	admitted string
	requests map[string]int
	// asked has the permissions that clients asked for as they connected.
	asked []string
}

// A Script answers a request in the signer's place.
type Script func(Exchange)

// An Exchange is a request, and what go-nostr's signer would reply.
type Exchange struct {
	Request nip46.Request
	Honest  nip46.Response
	// Client is the sender's key.
	Client string
	// SendContent sends an event with this content to the client.
	SendContent func(content string)
	encrypt     func(string) string
}

// Send sends a reply under the request's id.
func (e Exchange) Send(r nip46.Response) {
	r.ID = e.Request.ID
	e.SendContent(e.encrypt(r.String()))
}

// Start returns a signer that listens on the relays until the test ends.
func Start(t testing.TB, key *relay.Key, relays ...string) *Signer {
	t.Helper()
	s := &Signer{Key: key, t: t, relays: relays, signer: nip46.NewStaticKeySigner(key.SecretHex()), requests: map[string]int{}}
	s.signer.AuthorizeRequest = func(_ bool, from, secret string) bool {
		if s.admitted == "" && secret == Secret {
			s.admitted = from
			return true
		}
		return from == s.admitted && secret == "" // a secret that has been used is refused
	}
	s.Return()
	t.Cleanup(s.Leave)
	return s
}

// URI returns the signer's bunker:// URI.
func (s *Signer) URI() string {
	return "bunker://" + s.Key.Public().String() + "?" + url.Values{"relay": s.relays, "secret": {Secret}}.Encode()
}

// File returns a private file that holds the URI.
func (s *Signer) File() string {
	name := filepath.Join(s.t.TempDir(), "bunker")
	if err := os.WriteFile(name, []byte(s.URI()+"\n"), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return name
}

// SetScript replaces the way in which requests are answered. Nil is the honest way.
func (s *Signer) SetScript(script Script) { s.script.Store(&script) }

// Forget makes the signer lose its client, and take the secret once more.
func (s *Signer) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admitted = ""
}

// Requests counts those of one method that it has heard.
func (s *Signer) Requests(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[method]
}

// Leave drops the signer's connections.
func (s *Signer) Leave() { s.leave() }

// Return makes a signer that has left listen again.
func (s *Signer) Return() {
	ctx, cancel := context.WithCancel(context.Background())
	var subscribed, listening sync.WaitGroup
	filter := nostr.Filter{Kinds: []int{nostr.KindNostrConnect}, Tags: nostr.TagMap{"p": {s.Key.Public().String()}}}
	for _, address := range s.relays {
		client := relay.NewClient(must(relay.ParseURL(address)), relay.Options{})
		subscribed.Add(1)
		opened := sync.OnceFunc(subscribed.Done)
		listening.Go(func() {
			defer client.Close()
			_ = client.Retry(ctx, time.Second, func() bool {
				_ = client.Follow(ctx, filter, new(relay.Verifier), opened, func(seen relay.Sighting) { s.answer(ctx, client, seen.Event) })
				return false
			})
		})
	}
	subscribed.Wait()
	s.leave = func() {
		cancel()
		listening.Wait()
	}
}

func (s *Signer) answer(ctx context.Context, client *relay.Client, ev *nostr.Event) {
	s.mu.Lock()
	request, response, reply, err := s.signer.HandleRequest(ctx, ev)
	session, _ := s.signer.GetSession(ev.PubKey)
	s.requests[request.Method]++
	s.checkPermission(request, response)
	s.mu.Unlock()
	if err != nil {
		s.t.Errorf("go-nostr's signer could not handle a request: %v", err)
		return
	}
	script := s.script.Load()
	if script == nil || *script == nil {
		client.Publish(ctx, &reply)
		return
	}
	(*script)(Exchange{
		Request: request,
		Honest:  response,
		Client:  ev.PubKey,
		encrypt: func(plain string) string { return must(nip44.Encrypt(plain, session.ConversationKey)) },
		SendContent: func(content string) {
			scripted := reply
			scripted.Content = content
			must(0, s.Key.Sign(&scripted))
			client.Publish(ctx, &scripted)
		},
	})
}

// checkPermission needs s.mu.
func (s *Signer) checkPermission(request nip46.Request, response nip46.Response) {
	switch {
	case request.Method == "connect" && len(request.Params) > 2: //nolint:usestdlibvars // a method of NIP-46, and not of HTTP
		s.asked = append(s.asked, strings.Split(request.Params[2], ",")...)
	case request.Method == "sign_event" && response.Error == "":
		kind := must(relay.DecodeEvent([]byte(response.Result))).Kind
		if !slices.Contains(s.asked, fmt.Sprint("sign_event:", kind)) {
			s.t.Errorf("the client did not ask the signer to permit kind %d", kind)
		}
	}
}

// OnSign returns a script that is honest about all but sign_event.
func OnSign(script Script) Script {
	return func(e Exchange) {
		if e.Request.Method == "sign_event" {
			script(e)
		} else {
			e.Send(e.Honest)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
