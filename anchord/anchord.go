// Package anchord is the daemon's entry point. The daemon takes roots from
// NATS, publishes each as a signed Nostr event, and records what every relay
// answered. Services talk to it through [client].
//
// The order that survives a crash is: validate, sign, store the event as
// pending, acknowledge the request, and send. Relays only ever get stored bytes.
package anchord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/anchord/internal/broker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/health"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// Options say where the configuration is. The zero value runs with none.
type Options struct {
	// ConfigFile is described in docs/configuration.md.
	ConfigFile string
	// Getenv supplies the ANCHORD_* variables, which override the file, and
	// systemd's. If it is nil, there are none.
	Getenv func(string) string
	// NATSURL, if set, overrides both.
	NATSURL string
	// IgnoreFileCredentials keeps the NATS credentials in ConfigFile from being
	// used, for when NATSURL may name a server that they were not meant for.
	IgnoreFileCredentials bool
	// Source confines the client from [Dial] to one source. See [client.Options].
	Source anchor.Source

	Logger *slog.Logger
	// Ready is called by [Run] once the daemon takes requests.
	Ready func(Info)
	// Reload makes [Run] read the relays, the quorum, and the HTTP API's clients and
	// certificate again.
	Reload <-chan os.Signal
	// AskPassphrase, if set, is the last resort for an encrypted key.
	AskPassphrase func() (string, error)
	// AskAuthority lets [Doctor] ask the time-stamp authority for a token.
	AskAuthority bool

	// These are for tests.
	now          func() time.Time
	patience     time.Duration
	checkedBytes int64
}

// Info describes a running daemon.
type Info struct {
	// NATSURL holds no credentials.
	NATSURL, HTTPURL string
	Signer           relay.PublicKey
	Relays           []relay.URL
	// APIURL is that of the HTTP API, or empty if it is off. HTTPURL is the status page's.
	APIURL string
}

// ErrConfig is wrapped by errors in the configuration or the key file.
var ErrConfig = errors.New("bad configuration")

func (o Options) getenv(name string) string {
	switch {
	case name == "ANCHORD_NATS_URL" && o.NATSURL != "":
		return o.NATSURL
	case o.Getenv == nil:
		return ""
	}
	return o.Getenv(name)
}

func (o Options) load() (*config.Config, *slog.Logger, error) {
	cfg, err := config.Load(o.ConfigFile, o.getenv)
	if err == nil && o.IgnoreFileCredentials {
		err = o.takeCredentialsFromEnvironment(&cfg.NATS)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	return cfg, cmp.Or(o.Logger, slog.New(slog.DiscardHandler)), nil
}

func (o Options) takeCredentialsFromEnvironment(n *config.NATS) error {
	env, err := config.Load("", func(name string) string {
		if strings.HasPrefix(name, "ANCHORD_NATS_") {
			return o.getenv(name)
		}
		return "" // the other variables may be valid only together with the file
	})
	if err != nil {
		return err
	}
	n.Token = env.NATS.Token
	n.User, n.Password = env.NATS.User, env.NATS.Password
	n.CredentialsFile = env.NATS.CredentialsFile
	n.TLSCert, n.TLSKey = env.NATS.TLSCert, env.NATS.TLSKey
	return nil
}

// Run runs the daemon until ctx ends, lets the work in hand finish for up to
// three seconds, and returns nil.
func Run(ctx context.Context, opts Options) error {
	cfg, log, err := opts.load()
	if err != nil {
		return err
	}
	for _, warning := range cfg.Warnings() {
		log.Warn(warning)
	}
	d := &daemon{cfg: cfg, log: log, opts: opts}
	if opts.getenv("NOTIFY_SOCKET") != "" {
		d.systemd = &health.Systemd{Log: log}
	}
	if err = d.open(ctx); err == nil {
		err = d.serve(ctx)
	} else if ctx.Err() != nil {
		err = nil // told to stop while starting
	}
	return errors.Join(err, d.close())
}

// Dial returns a client of the daemon that has this configuration, and the
// connection, which the caller closes.
func Dial(opts Options) (*client.Client, *nats.Conn, error) {
	cfg, log, err := opts.load()
	if err != nil {
		return nil, nil, err
	}
	nc, err := broker.Connect(cfg.NATS, log, nats.Name("anchord client"))
	if err != nil {
		return nil, nil, err
	}
	c, err := client.New(nc, client.Options{
		Prefix: string(cfg.NATS.Prefix), Domain: string(cfg.NATS.Domain), JournalStream: string(cfg.NATS.JournalStream),
		Source: opts.Source,
	})
	if err != nil {
		nc.Close()
		return nil, nil, err
	}
	return c, nc, nil
}
