package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const (
	defaultConfig = "anchord.toml"
	configUsage   = "configuration `FILE` (default $ANCHORD_CONFIG, or ./anchord.toml if there is one)"
)

// findConfig returns the file to read, or "" if there is none.
func findConfig(flag string) string {
	if _, err := os.Lstat(defaultConfig); err == nil {
		return cmp.Or(flag, os.Getenv("ANCHORD_CONFIG"), defaultConfig)
	}
	return cmp.Or(flag, os.Getenv("ANCHORD_CONFIG"))
}

func logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

// daemonOptions are for the commands that read the key as the daemon does.
func daemonOptions(config string, level slog.Level) anchord.Options {
	return anchord.Options{ConfigFile: findConfig(config), Getenv: os.Getenv, Logger: logger(level), AskPassphrase: cli.AskPassphrase}
}

// clientFlags belong to every command that talks to the daemon.
type clientFlags struct {
	config, nats string
	tenant       string
	json         bool
}

func (f *clientFlags) register(cmd *cobra.Command) {
	f.registerForOperator(cmd)
	f.registerTenant(cmd)
}

// registerForOperator is for a command that no tenant can run.
func (f *clientFlags) registerForOperator(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.config, "config", "", configUsage)
	cmd.Flags().StringVar(&f.nats, "nats", "", "`URL` of the daemon's NATS server (default from the configuration, or nats://127.0.0.1:4222)")
	cmd.Flags().BoolVar(&f.json, "json", false, "print each record as one line of JSON")
}

// with runs use with a client of the daemon.
func (f clientFlags) with(use func(*client.Client) error) error {
	if err := anchor.Source(f.tenant).Validate(); f.tenant != "" && err != nil {
		return err
	}
	opts := anchord.Options{ConfigFile: findConfig(f.config), Getenv: os.Getenv, Logger: logger(slog.LevelWarn), Source: anchor.Source(f.tenant)}
	if f.nats != "" {
		// A file that merely lies here must not send its credentials elsewhere.
		opts.ConfigFile, opts.NATSURL = f.config, f.nats
	}
	c, nc, err := anchord.Dial(opts)
	switch {
	case errors.Is(err, anchord.ErrConfig):
		return err
	case errors.Is(err, nats.ErrNoServers):
		return cli.Unsettled(fmt.Errorf("%w; is `anchord run` running?", err))
	case err != nil:
		return cli.Unsettled(err)
	}
	defer nc.Close()
	err = use(c)
	if cause := f.likelyCause(err); cause != "" {
		return fmt.Errorf("%w; %s", err, cause)
	}
	return err
}

// callError gives a failed call its exit code.
func callError(err error) error {
	refusal, refused := errors.AsType[*record.Error](err)
	switch {
	case errors.Is(err, nats.ErrMaxPayload), refused && refusal.Code == record.CodeInvalidRequest:
		return err
	case errors.Is(err, client.ErrNotFound):
		return cli.Failed(fmt.Errorf("%w; anchord status finds an anchor's id by its root", err))
	case !refused, slices.Contains([]record.Code{record.CodeUnavailable, record.CodeReplyTooLarge, record.CodeNotFresh}, refusal.Code):
		return cli.Unsettled(err)
	}
	return cli.Failed(fmt.Errorf("%s: %w", refusal.Code, err))
}

// print writes a record: as stored with --json, or else in the given form.
func (f clientFlags) print(r client.Record, form func(record.Record)) {
	if f.json {
		cli.Stdout.Line("%s", r.Line())
	} else {
		form(r.Record)
	}
}

// printInFull writes records with a blank line between them.
func (f clientFlags) printInFull(records []client.Record) {
	for i, r := range records {
		if i > 0 && !f.json {
			cli.Stdout.Line("")
		}
		f.print(r, view.Record)
	}
}
