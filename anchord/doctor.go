package anchord

import (
	"context"

	"github.com/nostranchor/nostr-anchor/anchord/internal/doctor"
)

// A Finding is one check of [Doctor]. Its Status is "pass", "warn", "fail" or
// "unknown".
type Finding = doctor.Finding

// Doctor examines the configuration, the key, NATS, the journal, the clock, each
// relay and the time-stamp authority. It changes nothing, and sends relays a test
// event only if publish is set.
func Doctor(ctx context.Context, opts Options, publish bool) ([]Finding, error) {
	cfg, _, err := opts.load()
	if err != nil {
		return nil, err
	}
	exam := doctor.Exam{Config: cfg, Publish: publish, AskAuthority: opts.AskAuthority}
	exam.Key, exam.KeyErr = opts.openKey(cfg)
	return exam.Run(ctx), nil
}
