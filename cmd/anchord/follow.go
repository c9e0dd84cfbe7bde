package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func followCommand() *cobra.Command {
	var (
		flags           clientFlags
		durable, source string
		script          string
		states          []string
		count           uint
		createOnly      bool
	)
	cmd := &cobra.Command{
		Use:   "follow",
		Short: "Print each record as it is stored",
		Long: `Print each record as it is stored, until interrupted.

With --durable, the server keeps your place under that name: a new name starts
at the journal's beginning, and each later run resumes where the last stopped.
A record counts as handled once it is printed, so a program at the other end of a
pipe loses what it had not acted on when it stops.

With --exec, sh runs the command once for each record, which it gets as one line
of JSON on standard input. Your place moves only if it exits with 0. Otherwise
follow exits with 1, and that record is the first of the next run.`,
		Example: `  anchord follow --state complete --json
  anchord follow --durable billing --state complete --exec ./send-invoice`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			opts := client.FollowOptions{Durable: durable, Source: anchor.Source(source), Ready: func() { cli.Stderr.Line("Following.") }}
			if opts.States, err = cli.OneOf("state", states, record.States()); err != nil {
				return err
			}
			if err := opts.Validate(); err != nil {
				return err
			}
			ctx, enough := context.WithCancel(cli.UntilSignal(cmd.Context()))
			defer enough()
			switch {
			case createOnly && durable == "":
				return errors.New("--create-only needs --durable")
			case createOnly && script != "":
				return errors.New("--create-only handles no record, so leave out --exec")
			case cmd.Flags().Changed("exec") && strings.TrimSpace(script) == "":
				return errors.New("--exec needs a command")
			case createOnly:
				opts.Ready = enough
			}
			handle := func(r client.Record) error {
				if script != "" {
					return runScript(ctx, script, r)
				}
				flags.print(r, view.RecordLine)
				return cli.Stdout.Err() // a record that was not printed must come again
			}
			return flags.with(func(c *client.Client) error {
				var handled uint
				return cli.Failed(c.Follow(ctx, opts, func(r client.Record) error {
					err := handle(r)
					handled++
					if handled == count {
						enough()
					}
					return err
				}))
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&durable, "durable", "", "keep your place under `NAME`")
	cmd.Flags().StringVar(&source, "source", "", "keep to the source `NAME`")
	cmd.Flags().Var((*cli.List)(&states), "state", "keep to these `STATES`: pending, partial, complete, failed, cancelling, cancelled, retired, rejected")
	cmd.Flags().StringVar(&script, "exec", "", "run `COMMAND` for each record, in place of printing it")
	cmd.Flags().UintVar(&count, "count", 0, "stop after `N` records")
	cmd.Flags().BoolVar(&createOnly, "create-only", false, "make the durable name for a subscriber that may not, and print nothing")
	return cmd
}

// runScript lets the command finish after a stop, so that its record is not handled twice.
func runScript(ctx context.Context, script string, r client.Record) error {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "sh", "-c", script)
	cmd.Stdin = strings.NewReader(string(r.Line()) + "\n")
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("--exec failed on revision %d of %s: %w; a durable name stays before that record", r.Revision, r.AnchorID, err)
	}
	return nil
}
