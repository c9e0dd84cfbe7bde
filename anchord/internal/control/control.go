// Package control carries out what operators and services ask of an anchor that
// exists: retry, cancel, retire, use and done. Package lifecycle decides; this one
// reads relays and writes the journal. A refusal is a *record.Error.
package control

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/singleflight"

	"github.com/nostranchor/nostr-anchor/anchord/internal/delivery"
	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/anchord/internal/members"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Control acts on anchors. Its methods may be called concurrently, take an
// anchor's record as last seen, and return its latest.
type Control struct {
	Journal  *journal.Journal
	Index    *index.Index
	Delivery *delivery.Delivery
	Members  *members.Keeper
	Terms    func() lifecycle.Terms
	Log      *slog.Logger

	finishing singleflight.Group
}

// Retire ends an anchor in favour of its complete successor.
func (c *Control) Retire(ctx context.Context, e journal.Entry, call record.Evidence) (journal.Entry, error) {
	return c.Journal.Update(ctx, e, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		line, err := c.successors(ctx, prev.Record)
		if err != nil {
			return nil, err
		}
		return lifecycle.Retire(prev.Record, line, call, now)
	})
}

// successors follows the line past those that are retired in their turn. It has
// no cycle, since each id is a hash over its predecessor's.
func (c *Control) successors(ctx context.Context, r record.Record) (line []record.Stored, err error) {
	for r.Successor != nil && (line == nil || r.State == record.Retired) {
		e, err := c.Journal.Latest(ctx, journal.Key{Source: r.Source, ID: *r.Successor})
		if errors.Is(err, journal.ErrNotFound) {
			return nil, record.Errorf(record.CodeWrongState, "its successor %s is not stored yet, and must be complete", r.Successor)
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		line, r = append(line, e.Stored), e.Record
	}
	return line, nil
}

const maxText = 512

// checkText holds what a caller wants in a record to one short line.
func checkText(member, s string) error {
	if len(s) > maxText || strings.ContainsFunc(s, unicode.IsControl) {
		return record.Errorf(record.CodeInvalidRequest, "%s: must be at most %d bytes, with no control characters", member, maxText)
	}
	return nil
}
