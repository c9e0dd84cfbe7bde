package attest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay/keyfile"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// unreadTokens keeps the tokens that an authority granted and that we cannot read.
// The fault may be ours, and no other token can be had for the same time. A later
// release that can read one uses it.
type unreadTokens struct {
	dir string

	mu sync.Mutex
	// anchors are those that have such a token, as far as this run has seen.
	anchors map[anchor.ID]bool
	// askAgain is when the authority may next be asked about one of them. Other
	// anchors do not wait for that.
	askAgain time.Time
}

func (u *unreadTokens) file(id anchor.ID) string { return filepath.Join(u.dir, id.String()+".der") }

// keep stores an anchor's first unread token, which is the one that shows the most.
func (u *unreadTokens) keep(id anchor.ID, token []byte) error {
	u.mu.Lock()
	u.anchors[id] = true
	u.askAgain = time.Now().Add(longestWait)
	u.mu.Unlock()

	if err := os.MkdirAll(u.dir, 0o700); err != nil {
		return err
	}
	if err := keyfile.Create(u.file(id), token); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// mustWait reports whether it is too soon to ask about the anchor again.
func (u *unreadTokens) mustWait(id anchor.ID) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.anchors[id] && time.Now().Before(u.askAgain)
}

// readable returns the token that was kept for the event, if it can be read now.
func (u *unreadTokens) readable(ev *nostr.Event) (stamp.Token, stamp.Statement, bool) {
	data, err := os.ReadFile(u.file(anchor.IDOf(ev)))
	if err != nil {
		return nil, stamp.Statement{}, false
	}
	statement, err := stamp.Token(data).Read(ev)
	return data, statement, err == nil
}

// forget is told of an anchor that has its token now. The file stays, as evidence.
func (u *unreadTokens) forget(id anchor.ID) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.anchors, id)
}
