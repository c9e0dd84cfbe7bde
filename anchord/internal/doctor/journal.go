package doctor

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/broker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

// journal says whether records are lost. Only a daemon knows how far the journal has
// reached, so without one the journal can be found damaged, but not whole.
func (e Exam) journal(ctx context.Context, running *overview.Figures) []Finding {
	c := chart{subject: "journal"}
	switch {
	case running == nil:
		e.journalAtRest(ctx, &c)
	case running.Journal.Loss != "":
		c.note(Fail, running.Journal.Loss, integrity.Advice)
	case running.Journal.Scanned:
		c.pass("no record was lost when the daemon last read them all back, at %s; it does that at each start and each day",
			running.Journal.ScannedAt.Format(time.RFC3339))
	default:
		c.note(Unknown, "the daemon has found no loss, but has not read every record back yet", "run this again in a few minutes")
	}
	return c.findings
}

func (e Exam) journalAtRest(ctx context.Context, c *chart) {
	exists, note, err := e.readNote(ctx)
	switch {
	case err != nil:
		c.note(Unknown, "it could not be examined: "+err.Error(), "start the daemon, which checks every record, and run this again")
	case note.Restoring:
		c.note(Fail, "a restore was cut short, so records are missing", "run the same `anchord restore` or `anchord recover` again, and let it finish")
	case note.Lost.Err() != nil:
		c.note(Fail, note.Lost.String(), integrity.Advice)
	case exists:
		c.note(Unknown, "no daemon is running, so it was not checked for lost records", "start the daemon, which checks every record, and run this again")
	}
}

// readNote leaves an embedded server's store unopened, since a server writes to it.
func (e Exam) readNote(ctx context.Context) (exists bool, note integrity.Note, err error) {
	cfg := e.Config.NATS
	var description string
	if cfg.Embedded() {
		description, err = broker.JournalDescription(cfg, e.Config.DataDir)
	} else {
		description, err = e.askDescription(ctx)
	}
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, jetstream.ErrStreamNotFound) {
		return false, note, nil
	} else if err != nil {
		return false, note, err
	}
	note, err = integrity.ReadNote(description)
	return true, note, err
}

func (e Exam) askDescription(ctx context.Context) (string, error) {
	cfg := e.Config.NATS
	nc, err := broker.Connect(cfg, slog.New(slog.DiscardHandler), nats.Name("anchord doctor"))
	if err != nil {
		return "", err
	}
	defer nc.Close()
	js, err := names.JetStream(nc, cfg.Domain, jetstream.WithDefaultTimeout(natsTimeout))
	if err != nil {
		return "", err
	}
	stream, err := js.Stream(ctx, string(cfg.JournalStream))
	if err != nil {
		return "", err
	}
	return stream.CachedInfo().Config.Description, nil
}
