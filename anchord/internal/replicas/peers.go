package replicas

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
)

// Each daemon announces its settings at its start, after a reload, and at each
// interval. Every other answers with its own. One that has crashed is forgotten
// after a silence.
const (
	interval = 15 * time.Second
	silence  = 3*interval + 5*time.Second
)

// Peers keeps track of the other daemons.
type Peers struct {
	nc     *nats.Conn
	prefix names.Prefix
	id     string
	name   string
	ours   func() Settings
	log    *slog.Logger
	inbox  string
	// running is set once this daemon has passed the checks of its start.
	running  atomic.Bool
	conflict chan error

	mu    sync.Mutex
	heard map[string]*peer
	// denied is set once the server has refused an announcement.
	denied bool
}

type peer struct {
	Replica
	at     time.Time
	logged []Difference
}

// New takes this daemon's name, and what returns its present settings.
func New(nc *nats.Conn, prefix names.Prefix, name string, ours func() Settings, log *slog.Logger) *Peers {
	return &Peers{nc: nc, prefix: prefix, id: rand.Text(), name: name, ours: ours, log: log, inbox: nc.NewInbox(), conflict: make(chan error, 1), heard: map[string]*peer{}}
}

// Listen answers other daemons for as long as the connection lasts.
func (p *Peers) Listen() error {
	for _, subject := range []string{p.prefix.Replicas(), p.inbox} {
		if _, err := p.nc.Subscribe(subject, p.receive); err != nil {
			return fmt.Errorf("compare settings with other daemons: %w", err)
		}
	}
	return nil
}

// Run announces this daemon's settings until ctx ends. It fails on hearing of a running
// daemon that batches in another way, as it may after one of them was cut off.
func (p *Peers) Run(ctx context.Context) error {
	reconnected := p.nc.StatusChanged(nats.CONNECTED)
	defer p.nc.RemoveStatusListener(reconnected)
	p.running.Store(true)
	for {
		p.Announce()
		p.noteDenial(ctx)
		select {
		case <-time.After(interval):
		case <-reconnected:
		case err := <-p.conflict:
			p.announce(true)
			return err
		case <-ctx.Done():
			p.announce(true)
			return nil
		}
	}
}

// Announce is for when this daemon's settings have changed.
func (p *Peers) Announce() {
	p.announce(false)
	p.review()
}

func (p *Peers) announce(leaving bool) {
	p.mu.Lock()
	denied := p.denied
	p.mu.Unlock()
	if !denied && p.nc.IsConnected() {
		_ = p.nc.PublishRequest(p.prefix.Replicas(), p.inbox, p.describe(leaving)) // the next one makes up for it
	}
}

func (p *Peers) describe(leaving bool) []byte {
	self := Replica{ID: p.id, Name: p.name, Settings: p.ours(), Running: p.running.Load(), Leaving: leaving}
	data, _ := json.Marshal(self, jsontext.AllowInvalidUTF8(true)) // it holds only text
	return data
}

// noteDenial ends the announcements if the server refuses them, or each would put
// an error in its log and in ours. This daemon still hears and answers the others.
func (p *Peers) noteDenial(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = p.nc.FlushWithContext(ctx) // a refusal comes ahead of the answer to this
	err := p.nc.LastError()
	if !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), p.prefix.Replicas()) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.denied {
		p.denied = true
		p.log.Warn("settings may not be compared with other daemons; let this NATS user publish to the subject, and restart", "subject", p.prefix.Replicas())
	}
}

func (p *Peers) receive(msg *nats.Msg) {
	other, ok := decode(msg.Data)
	if ok && other.ID == p.id {
		return
	}
	if ok {
		p.note(other)
		p.noteConflict(other)
		p.review()
	}
	// NATS does not check reply subjects, so a sender could have us write the journal.
	reserved := strings.HasPrefix(msg.Reply, p.prefix.Under("")) || strings.HasPrefix(msg.Reply, "$")
	if msg.Reply != "" && !reserved && !other.Leaving {
		_ = msg.Respond(p.describe(false)) // the sender asks again
	}
}

func (p *Peers) noteConflict(other Replica) {
	if err := p.ours().conflictWith(other); err != nil && other.Running && !other.Leaving {
		select {
		case p.conflict <- err:
		default:
		}
	}
}

func (p *Peers) note(other Replica) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.heard[other.ID]
	switch {
	case known != nil && known.Leaving: // an answer can arrive after the last announcement
	case known != nil:
		known.Replica = other
		known.at = time.Now()
	case len(p.heard) < maxReplicas:
		p.heard[other.ID] = &peer{Replica: other, at: time.Now()}
	}
}

// review forgets the silent, and logs what has changed.
func (p *Peers) review() {
	p.mu.Lock()
	defer p.mu.Unlock()
	ours := p.ours()
	for id, other := range p.heard {
		if time.Since(other.at) > silence {
			delete(p.heard, id)
			continue
		}
		if other.Leaving {
			continue
		}
		differences := ours.Compare(other.Replica)
		for _, d := range differences {
			if !slices.Contains(other.logged, d) {
				p.log.Warn("another daemon on this journal has a different setting; give all of them the same",
					"replica", d.Replica, "setting", d.Setting, "theirs", d.Theirs, "ours", d.Ours)
			}
		}
		if len(differences) == 0 && len(other.logged) > 0 {
			p.log.Info("another daemon's settings now agree with ours", "replica", other.Name)
		}
		other.logged = differences
	}
}

// Differing counts, for each of our settings, the running daemons that differ in it.
func (p *Peers) Differing() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	ours := p.ours()
	counts := map[string]int{}
	for name := range ours {
		counts[name] = 0
	}
	for _, other := range p.heard {
		if other.Leaving || time.Since(other.at) > silence {
			continue
		}
		for _, d := range ours.Compare(other.Replica) {
			counts[d.Setting]++
		}
	}
	return counts
}
