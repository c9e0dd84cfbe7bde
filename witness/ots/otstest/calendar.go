package otstest

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// A Calendar takes digests, and puts them in its chain's blocks when they are asked
// about after [Calendar.Confirm].
type Calendar struct {
	URL string

	chain *Chain

	mu        sync.Mutex
	name      string
	confirmed bool
	digests   int
	// answers has each commitment that it has promised, and nil until that is mined.
	answers map[string][]byte
}

// NewCalendar starts one for the length of a test.
func NewCalendar(t testing.TB, chain *Chain) *Calendar {
	c := &Calendar{chain: chain, answers: map[string][]byte{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /digest", c.takeDigest)
	routes.HandleFunc("GET /timestamp/{commitment}", c.answer)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

// SetName makes its promises name another URL than its own, as those of a pool do.
func (c *Calendar) SetName(url string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.name = url
}

// Confirm ends the wait for a block, also for the digests that come later.
func (c *Calendar) Confirm() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.confirmed = true
}

// Digests returns how many it has taken.
func (c *Calendar) Digests() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.digests
}

// Promise returns what it answers to a digest.
func (c *Calendar) Promise(digest []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	nonce := []byte(rand.Text())
	commitment := sha256.Sum256(slices.Concat(digest, nonce))
	c.answers[string(commitment[:])] = nil
	c.digests++
	return slices.Concat(
		[]byte{0xf0}, withLength(nonce), // append
		[]byte{0x08}, // SHA-256
		[]byte("\x00\x83\xdf\xe3\x0d\x2e\xf9\x0c\x8e"), withLength(withLength([]byte(cmp.Or(c.name, c.URL)))),
	)
}

func (c *Calendar) takeDigest(w http.ResponseWriter, r *http.Request) {
	digest, err := io.ReadAll(r.Body)
	if err != nil || r.ContentLength < 1 || r.ContentLength > 64 {
		http.Error(w, "invalid Content-Length", http.StatusBadRequest)
		return
	}
	_, _ = w.Write(c.Promise(digest)) // the client may be gone
}

func (c *Calendar) answer(w http.ResponseWriter, r *http.Request) {
	commitment, _ := hex.DecodeString(r.PathValue("commitment")) // bad hex is not found
	c.mu.Lock()
	defer c.mu.Unlock()
	answer, promised := c.answers[string(commitment)]
	if !promised || !c.confirmed {
		http.Error(w, "Pending confirmation in Bitcoin blockchain", http.StatusNotFound)
		return
	}
	if answer == nil {
		_, answer = c.chain.Mine(commitment, time.Now())
		c.answers[string(commitment)] = answer
	}
	_, _ = w.Write(answer) // the client may be gone
}
