package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/anchord/tail"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
	"github.com/nostranchor/nostr-anchor/witness/tiles"
)

type tailFlags struct {
	clientFlags
	options tail.Options
	source  string
	once    bool
}

func tailCommand() *cobra.Command {
	var flags tailFlags
	cmd := &cobra.Command{
		Use:   "tail FILE|URL",
		Short: "Anchor a log's heads as it grows",
		Long: `Anchor the heads of a growing log, each with a proof that it extends the last.

A FILE is anchored under log/lines-v1, and only its new lines are read. When it
is rotated, the old file is finished, and the new one goes on in the series
NAME/2, then NAME/3. A URL is a C2SP tiled log, whose origin is the series.

A head waits in the state file while the daemon is away. The exit code is 1 if
the log was rewritten, its signature does not hold, or a head is rejected. With
--once, it is 3 if a head is not with the daemon yet.`,
		Example: `  anchord tail /var/log/app/audit.log --series audit
  anchord tail audit.log --series audit --once --state audit.state
  anchord tail https://log.example/a --log-key log.example/a+69a30ecc+Aeq/ek2j…`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.source = flags.producer(cmd, flags.source)
			return flags.run(cli.UntilSignal(cmd.Context()), args[0])
		},
	}
	flags.register(cmd)
	f := cmd.Flags()
	f.StringVar(&flags.source, "source", "cli", "public `NAME` of the producer; part of the claim")
	f.StringVar(&flags.options.Series, "series", "", "public `NAME` of the log; for a tiled log, the origin that it must have")
	f.StringVar(&flags.options.LogKey, "log-key", "", "the tiled log's verifier key, `VKEY`")
	f.StringVar(&flags.options.StateFile, "state", "", "`FILE` that keeps the place in the log (default one in ~/.local/state/anchord)")
	f.DurationVar(&flags.options.Every, "every", time.Minute, "time between looks at the log")
	f.BoolVar(&flags.once, "once", false, "look once, and exit")
	f.BoolVar(&flags.options.CopyTruncate, "copytruncate", false, "this log is rotated by cutting it, so a cut is no rewrite")
	f.StringVar(&flags.options.RotatedTo, "rotated-to", "", "`DIR` that rotated files go to, if not the log's own")
	return cmd
}

func (f *tailFlags) run(ctx context.Context, log string) error {
	source, err := anchor.ParseSource(f.source)
	if err != nil {
		return err
	}
	opts := f.options
	if opts.Every <= 0 {
		return errors.New("--every must be more than zero")
	}
	if f.once {
		opts.Every = 0
	}
	// A daemon that is away is waited for, but a bad configuration will not cure itself.
	err = f.with(func(*client.Client) error { return nil })
	if errors.Is(err, anchord.ErrConfig) {
		return err
	}
	opts.Log = log
	opts.Source = source
	opts.Logger = logger(slog.LevelInfo)
	opts.Anchored = func(r client.Record) { f.print(r, printHead) }
	opts.Submit = func(ctx context.Context, head request.Request) (r client.Record, err error) {
		err = f.with(func(c *client.Client) error {
			r, err = c.Submit(ctx, source, head)
			return err
		})
		return r, err
	}

	err = tail.Run(ctx, opts)
	switch {
	case errors.Is(err, tail.ErrUnsettled):
		return cli.Unsettled(err)
	case errors.Is(err, tail.ErrRewritten), errors.Is(err, tail.ErrRejected), errors.Is(err, tiles.ErrSignature):
		return cli.Failed(err)
	}
	return err
}

func printHead(r record.Record) {
	cli.Stdout.Line("%-9s %s  %s at %d, root %s", r.State, r.AnchorID, r.Claim.Series, r.Claim.Passport.LeafCount, r.Claim.Root)
}
