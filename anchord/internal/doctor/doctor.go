// Package doctor examines a daemon's surroundings, and says what to do about
// each problem. It changes nothing, and publishes only when told to.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/relay"
)

// A Finding is the result of one check.
type Finding struct {
	Subject string `json:"subject"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
	// Fix says what to do, unless the check passed.
	Fix string `json:"fix,omitzero"`
}

// A Status is how a check came out.
type Status string

// The statuses.
const (
	Pass    Status = "pass"
	Warn    Status = "warn"    // the daemon will run, but may not do what is wanted
	Fail    Status = "fail"    // something will not work
	Unknown Status = "unknown" // it could not be checked
)

// A chart collects the findings about one subject.
type chart struct {
	subject  string
	findings []Finding
}

func (c *chart) pass(format string, args ...any) { c.note(Pass, fmt.Sprintf(format, args...), "") }

func (c *chart) note(status Status, detail, fix string) {
	c.findings = append(c.findings, Finding{c.subject, status, detail, fix})
}

// An Exam is what there is to examine.
type Exam struct {
	Config *config.Config
	// Key is nil if KeyErr says why it could not be read.
	Key    relay.Signer
	KeyErr error
	// Remote is the same as Key if that is held by a remote signer.
	Remote *bunker.Signer
	// Publish lets it send each relay one test event.
	Publish bool
	// AskAuthority lets it ask for one time-stamp token.
	AskAuthority bool
}

// Run makes every check. Relays are asked at once, so that dead ones cost one
// timeout between them.
func (e Exam) Run(ctx context.Context) []Finding {
	var wg sync.WaitGroup
	visits := make([]visit, len(e.Config.Relays))
	for i, r := range e.Config.Relays {
		wg.Go(func() { visits[i] = e.visit(ctx, r) })
	}
	var key []Finding
	wg.Go(func() { key = e.key(ctx) })
	var authority, calendars []Finding
	wg.Go(func() { authority = e.authority(ctx) })
	wg.Go(func() { calendars = e.calendars(ctx) })
	server, running := e.nats(ctx)
	journal := e.journal(ctx, running)
	wg.Wait()

	findings := slices.Concat(e.configuration(), key, e.signerInUse(running), e.httpAPI(), server, journal)
	for _, v := range visits {
		findings = append(findings, v.findings...)
	}
	return slices.Concat(findings, clock(visits), authority, calendars, attesters(running), e.rates(running))
}

func (e Exam) configuration() []Finding {
	c := chart{subject: "configuration"}
	if p := e.Config.Policy(e.Config.Relays); len(p.Relays) == 0 {
		c.note(Warn, "no relay is listed, so the daemon runs its own, which is no outside witness", "add a [[relays]] table for each of a few relays that others run")
	} else {
		c.pass("the quorum is %d, of %d independent relays", p.Quorum, p.Independent())
	}
	for _, warning := range e.Config.Warnings() {
		detail, fix, _ := strings.Cut(warning, "; ")
		c.note(Warn, detail, fix)
	}
	if info, err := os.Stat(e.Config.DataDir); err == nil && !info.IsDir() {
		c.note(Fail, "data_dir is a file: "+e.Config.DataDir, "name a folder, or one that can be made")
	}
	if n := e.Config.NATS; n.Embedded() && n.Sync.Interval > 0 {
		c.note(Warn, "a power cut can lose records, since nats.sync is an interval", `set nats.sync to "always"`)
	}
	return c.findings
}

func (e Exam) key(ctx context.Context) []Finding {
	if e.Config.Signer.IsRemote() {
		return e.remoteSigner(ctx)
	}
	c := chart{subject: "key"}
	switch missing := errors.Is(e.KeyErr, fs.ErrNotExist); {
	case e.Key != nil:
		c.pass("it signs as %s", e.Key.Public())
	case missing && e.Config.KeyFile == "":
		c.note(Warn, "there is none yet; a first run makes one, unless the journal already has records", "afterwards, keep a copy of "+filepath.Join(e.Config.DataDir, "key"))
	case missing:
		c.note(Fail, e.KeyErr.Error(), "put the key back, or make one: anchord key generate "+e.Config.KeyFile)
	case errors.Is(e.KeyErr, fs.ErrPermission):
		c.note(Fail, e.KeyErr.Error(), "run this as the key's owner; for the packaged service, that is root")
	default:
		c.note(Fail, e.KeyErr.Error(), "key_file must be a private file that holds hex, an nsec, or an ncryptsec that passphrase_file opens")
	}
	return c.findings
}
