// Package tail anchors the heads of a growing log, each with a proof that it
// extends the last. The log is a file of lines, or a tiled transparency log.
// docs/files.md is its manual.
package tail

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// The errors that [Run] wraps. Any other means bad options or a bad state file.
var (
	// ErrRewritten means that the log no longer starts with what was anchored.
	ErrRewritten = errors.New("the log was rewritten")
	// ErrRejected means that the daemon refused a head.
	ErrRejected = errors.New("the daemon rejected a head")
	// ErrUnsettled means that a later run may get further.
	ErrUnsettled = errors.New("not anchored yet")
)

// Options say what to follow, and where its heads go.
type Options struct {
	// Log is a file's name, or with LogKey, a tiled log's URL or folder.
	Log    string
	LogKey string
	Source anchor.Source
	// Series names a file's heads. For a tiled log it is optional, and is the
	// origin that its checkpoints must have.
	Series string
	// StateFile keeps the place between runs. The default is in the user's state folder.
	StateFile string
	// Every is the time between looks at the log. With zero, there is one look.
	Every time.Duration
	// CopyTruncate says that the file is rotated by cutting it.
	CopyTruncate bool
	// RotatedTo is the folder that rotated files go to, if it is not the file's own.
	RotatedTo string

	// Submit hands a head to the daemon. Unless the record is a rejection, a head
	// that meets an error is sent again later.
	Submit func(context.Context, request.Request) (record.Stored, error)
	// Anchored is told of each head that the daemon has stored.
	Anchored func(record.Stored)
	Logger   *slog.Logger
}

// A follower looks at one kind of log.
type follower interface {
	// advance moves the state on to the log's present head, and queues that. While
	// earlier heads wait, it queues only what could not be read later.
	advance(context.Context, *state) error
}

// retryEvery is how soon a head that waits is sent again.
const retryEvery = 10 * time.Second

type tailer struct {
	Options
	follower follower
	store    *store
	// lastWarning keeps an outage from being logged at every look.
	lastWarning string
}

// Run follows the log until ctx ends, or with no interval, for one look.
func Run(ctx context.Context, opts Options) error {
	if opts.Submit == nil || opts.Anchored == nil || opts.Logger == nil {
		return errors.New("the options need Submit, Anchored and Logger")
	}
	follower, err := newFollower(opts)
	if err != nil {
		return err
	}
	store, err := openStore(opts)
	if err != nil {
		return err
	}
	defer store.close()
	t := &tailer{Options: opts, follower: follower, store: store}
	if opts.Every == 0 {
		return t.look(ctx)
	}
	opts.Logger.Info("following", "state", store.name, "leaf_count", store.state.LeafCount)
	return t.follow(ctx)
}

func newFollower(opts Options) (follower, error) {
	switch {
	case opts.LogKey != "":
		return newTiledLog(opts)
	case strings.Contains(opts.Log, "://"):
		return nil, errors.New("a tiled log needs --log-key, so that only what it signed is anchored")
	default:
		return newLogFile(opts)
	}
}

func (t *tailer) follow(ctx context.Context) error {
	for {
		err := t.look(ctx)
		switch {
		case err == nil:
			t.lastWarning = ""
		case !errors.Is(err, ErrUnsettled):
			return err
		case ctx.Err() == nil && err.Error() != t.lastWarning:
			t.lastWarning = err.Error()
			t.Logger.Warn("will try again", "err", err)
		}
		wait := t.Every
		if len(t.store.state.Pending) > 0 {
			wait = min(wait, retryEvery)
		}
		if !pause.For(ctx, wait) {
			break
		}
	}
	return nil
}

// look stores each head before it sends it. After a crash the same head is sent
// again, so a series never has a head that its next proof does not start from.
func (t *tailer) look(ctx context.Context) error {
	away := t.send(ctx)
	if away != nil && !errors.Is(away, ErrUnsettled) {
		return away
	}
	next := t.store.state.clone()
	if err := t.follower.advance(ctx, &next); errors.Is(err, ErrRewritten) {
		// A later look must not miss it just because the file has grown since.
		stopped := t.store.state.clone()
		stopped.Rewritten = true
		return errors.Join(err, t.store.save(stopped))
	} else if err != nil {
		return err
	}
	if err := t.store.save(next); err != nil {
		return err
	}
	if away != nil {
		return away
	}
	return t.send(ctx)
}

// send submits the heads that wait, oldest first.
func (t *tailer) send(ctx context.Context) error {
	for len(t.store.state.Pending) > 0 {
		next := t.store.state.clone()
		h := next.Pending[0]
		stored, err := t.Submit(ctx, h.request(next.Construction))
		if stored.State == record.Rejected {
			return fmt.Errorf("%w, at %d leaves: %w", ErrRejected, h.LeafCount, stored.Error)
		}
		if err != nil {
			return unsettled(fmt.Errorf("the head at %d leaves is kept in %s until the daemon takes it: %w", h.LeafCount, t.store.name, err))
		}
		t.Anchored(stored)
		next.Pending = next.Pending[1:]
		if err := t.store.save(next); err != nil {
			return err
		}
	}
	return nil
}

func unsettled(err error) error { return fmt.Errorf("%w: %w", ErrUnsettled, err) }

// rewritten says what was found, and how an operator goes on.
func rewritten(s *state, found string) error {
	return fmt.Errorf("%w: %s; the series %q stays at %d leaves, and nothing more is anchored in it. "+
		"Keep the log as evidence, and go on with another --series and state file", ErrRewritten, found, s.series(), s.LeafCount)
}
