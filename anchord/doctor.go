package anchord

import (
	"context"
	"log/slog"

	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/doctor"
	"github.com/nostranchor/nostr-anchor/relay"
)

// A Finding is one check of [Doctor]. Its Status is "pass", "warn", "fail" or
// "unknown".
type Finding = doctor.Finding

// Doctor examines the configuration, the key, NATS, the journal, the clock, each
// relay and the time-stamp authority. It sends relays a test event only if publish is
// set. It changes nothing, except that it makes a remote signer's client key if the
// daemon has not yet done so.
func Doctor(ctx context.Context, opts Options, publish bool) ([]Finding, error) {
	cfg, log, err := opts.load()
	if err != nil {
		return nil, err
	}
	exam := doctor.Exam{Config: cfg, Publish: publish, AskAuthority: opts.AskAuthority}
	if !cfg.Signer.IsRemote() {
		exam.Key, exam.KeyErr = opts.localKeyToExamine(cfg)
	} else if exam.Remote, exam.KeyErr = remoteSignerToExamine(cfg, log); exam.KeyErr == nil {
		defer exam.Remote.Close()
		exam.Key = exam.Remote
	}
	return exam.Run(ctx), nil
}

// localKeyToExamine returns a nil interface with an error, and not one that holds a nil key.
func (o Options) localKeyToExamine(cfg *config.Config) (relay.Signer, error) {
	key, err := o.openKey(cfg)
	if err != nil {
		return nil, err
	}
	return key, nil
}

func remoteSignerToExamine(cfg *config.Config, log *slog.Logger) (*bunker.Signer, error) {
	if err := doctor.MayOpenClientKey(cfg); err != nil {
		return nil, err
	}
	return startRemoteSigner(cfg, log)
}
