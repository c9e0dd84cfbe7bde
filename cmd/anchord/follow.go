package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

type followFlags struct {
	clientFlags
	durable, source string
	script, once    string
	states          []string
	count, handlers uint
	firstComplete   bool
	createOnly      bool
}

func followCommand() *cobra.Command {
	var flags followFlags
	cmd := &cobra.Command{
		Use:   "follow",
		Short: "Print each record as it is stored, or act once for each scope",
		Long: `Print each record as it is stored, until interrupted. An anchor has many records
while it is complete; --first-complete keeps to the one that completed it.

With --durable, the server keeps your place under that name: a new name starts
at the journal's beginning, and each later run resumes where the last stopped.
A record counts as handled once it is printed, so a program at the other end of a
pipe loses what it had not acted on when it stops.

With --exec, sh runs the command once for each record, which it gets as one line
of JSON on standard input. Your place moves only if it exits with 0. Otherwise
follow exits with 1, and that record is the first of the next run.

With --once scope as well, follow is a service that acts once for each scope. It
redeems a token, runs the command with the anchor's first complete record, and
marks the execution done. The command gets its idempotency key in
$ANCHOR_EXECUTION_ID. After a crash it is run again with the same key, and
$ANCHOR_RESUMED is then 1 and not 0. It exits with 0 once it has acted, or with 77
to skip the scope for good. After 75 it is run again in a minute, and after any
other code within a minute. Other scopes go on meanwhile, and several runs of
follow with one durable name share the work.`,
		Example: `  anchord follow --first-complete --json
  anchord follow --durable mailer --first-complete --exec ./send-mail
  anchord follow --durable payouts --source billing --once scope --exec ./pay`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			forScope, err := onceFlag(flags.once)
			switch {
			case err != nil:
				return err
			case flags.createOnly && flags.durable == "":
				return errors.New("--create-only needs --durable")
			case flags.createOnly && flags.script != "":
				return errors.New("--create-only handles no record, so leave out --exec")
			case cmd.Flags().Changed("exec") && strings.TrimSpace(flags.script) == "":
				return errors.New("--exec needs a command")
			case forScope:
				return flags.serve(cli.UntilSignal(cmd.Context()))
			case cmd.Flags().Changed("handlers"):
				return errors.New("--handlers needs --once scope; without it, records are handled in order")
			}
			return flags.follow(cli.UntilSignal(cmd.Context()))
		},
	}
	flags.register(cmd)
	f := cmd.Flags()
	f.StringVar(&flags.durable, "durable", "", "keep your place under `NAME`")
	f.StringVar(&flags.source, "source", "", "keep to the source `NAME`")
	f.Var((*cli.List)(&flags.states), "state", "keep to these `STATES`: pending, partial, complete, failed, cancelling, cancelled, retired, rejected")
	f.BoolVar(&flags.firstComplete, "first-complete", false, "keep to the one record in which each anchor first became complete")
	f.StringVar(&flags.script, "exec", "", "run `COMMAND` for each record, in place of printing it")
	f.StringVar(&flags.once, "once", "", "with `scope`, run the command once for each scope, under a redeemed token")
	f.UintVar(&flags.handlers, "handlers", 1, "with --once, run up to `N` commands at a time")
	f.UintVar(&flags.count, "count", 0, "stop after `N` records, or with --once, after N executions")
	f.BoolVar(&flags.createOnly, "create-only", false, "make the durable name for a subscriber that may not, and print nothing")
	return cmd
}

// ready returns what is called once the durable name exists and no record can be missed.
func (f followFlags) ready(enough func()) func() {
	if f.createOnly {
		return enough
	}
	return func() { cli.Stderr.Line("Following.") }
}

func (f followFlags) follow(ctx context.Context) (err error) {
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	opts := client.FollowOptions{Durable: f.durable, Source: anchor.Source(f.source), Ready: f.ready(enough)}
	if opts.States, err = cli.OneOf("state", f.states, record.States()); err != nil {
		return err
	}
	if f.firstComplete && len(opts.States) > 0 && !slices.Contains(opts.States, record.Complete) {
		return errors.New("no record is first complete and in one of those states; leave out --state")
	}
	if err := opts.Validate(); err != nil {
		return err
	}
	return f.with(func(c *client.Client) error {
		var handled uint
		return cli.Failed(c.Follow(ctx, opts, func(r client.Record) error {
			if f.firstComplete && !r.FirstComplete {
				return nil
			}
			err := f.handle(ctx, r)
			handled++
			if handled == f.count {
				enough()
			}
			return err
		}))
	})
}

func (f followFlags) handle(ctx context.Context, r client.Record) error {
	if f.script == "" {
		f.print(r, view.RecordLine)
		return cli.Stdout.Err() // a record that was not printed must come again
	}
	if err := runScript(ctx, f.script, r); err != nil {
		return fmt.Errorf("--exec failed on revision %d of %s: %w; a durable name stays before that record", r.Revision, r.AnchorID, err)
	}
	return nil
}

// runScript lets the command finish after a stop, so that its record is not handled twice.
func runScript(ctx context.Context, script string, r client.Record, env ...string) error {
	input, err := unnamedFile(string(r.Line()) + "\n")
	if err != nil {
		return fmt.Errorf("store the command's input: %w", err)
	}
	defer func() { _ = input.Close() }()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "sh", "-c", script)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin = input
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// unnamedFile holds a command's whole input before the command starts. A pipe is filled
// only afterwards, so a kill in between would leave the command to act on no record.
func unnamedFile(content string) (*os.File, error) {
	f, err := os.CreateTemp("", "anchord-record-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(f.Name()); err == nil {
		_, err = f.WriteAt([]byte(content), 0) // this leaves the offset at the start
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
