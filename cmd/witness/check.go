package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

type checkFlags struct {
	relays, signers, require []string
	scope, source, manifest  string
	quorum                   int
	timeout                  time.Duration
	useHints, json           bool
}

func checkCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check TARGET --relay URL --signer KEY",
		Short: "Ask relays about an anchor, and report each finding",
		Long: `Ask relays about an anchor, and report each finding.

TARGET is a root, an anchor id, an event id (hex, note or nevent), or a file
that holds an event or a record ("-" for standard input). --scope can stand in
its place. If several claims fit, or no signer is named, the candidates are
listed and the exit code is 3.`,
		Example: `  witness check 7c4817ca… --relay wss://a.example --relay wss://b.example --signer npub1…
  witness check --scope run/17 --relay wss://a.example --signer npub1… --manifest run.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("quorum") && flags.quorum < 1 {
				return errors.New("--quorum must be at least 1")
			}
			return flags.run(cmd.Context(), args)
		},
	}
	f := cmd.Flags()
	f.Var((*cli.List)(&flags.relays), "relay", "`URL` of a relay to ask; repeat for more")
	f.Var((*cli.List)(&flags.signers), "signer", "public `KEY` that you trust, as hex or npub; repeat for more")
	f.IntVar(&flags.quorum, "quorum", 0, "`N` relays must serve the event (default a majority)")
	f.StringVar(&flags.manifest, "manifest", "", "`FILE` of steps from which to recompute the root")
	f.StringVar(&flags.scope, "scope", "", "check the anchor whose scope is `TEXT`")
	f.StringVar(&flags.source, "source", "", "keep to the claims of the source `NAME`")
	f.Var((*cli.List)(&flags.require), "require", "`FINDINGS` that must pass (default signature,signer,witnessed; and root with --manifest)")
	f.BoolVar(&flags.useHints, "use-hints", false, "also ask, and count, the relays that the target suggests")
	f.DurationVar(&flags.timeout, "timeout", witness.DefaultTimeout, "deadline for all the relays together")
	f.BoolVar(&flags.json, "json", false, "print the report as JSON")
	return cmd
}

func (f checkFlags) run(ctx context.Context, args []string) error {
	required, err := cli.OneOf("require", f.require, witness.Questions())
	if err != nil {
		return err
	}
	q, err := f.query(args)
	if err != nil {
		return err
	}
	if len(required) == 0 {
		required = q.Required()
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	report, err := witness.Check(ctx, q)
	if err != nil {
		return err
	}
	if !f.json {
		view.Report(report)
	} else if err := cli.JSON(report); err != nil {
		return err
	}
	return verdict(report, q, required)
}

func (f checkFlags) query(args []string) (q witness.Query, err error) {
	q.Quorum, q.Source = f.quorum, anchor.Source(f.source)
	if f.source != "" {
		if err := q.Source.Validate(); err != nil {
			return q, err
		}
	}
	if f.timeout <= 0 {
		return q, errors.New("--timeout must be more than zero")
	}
	if q.Target, err = f.target(args); err != nil {
		return q, err
	}
	if q.Relays, err = parseEach("relay", f.relays, relay.ParseURL); err != nil {
		return q, err
	}
	if f.useHints {
		q.Relays = append(q.Relays, q.Target.Hints()...)
	}
	if q.Signers, err = parseEach("signer", f.signers, relay.ParsePublicKey); err != nil {
		return q, err
	}
	if f.manifest != "" {
		q.Manifest, err = cli.Read(f.manifest, manifest.Read)
	}
	return q, err
}

// parseEach names a bad value by its place, since it may hold a secret.
func parseEach[T any](flag string, values []string, parse func(string) (T, error)) ([]T, error) {
	parsed := make([]T, len(values))
	for i, value := range values {
		var err error
		if parsed[i], err = parse(value); err != nil {
			return nil, fmt.Errorf("--%s number %d: %w", flag, i+1, err)
		}
	}
	return parsed, nil
}

func (f checkFlags) target(args []string) (witness.Target, error) {
	switch {
	case len(args) == 0 && f.scope != "":
		return witness.ScopeTarget(f.scope), nil
	case len(args) != 1 || f.scope != "":
		return witness.Target{}, errors.New("give one target, or --scope in its place; each relay needs its own --relay")
	}
	target, err := witness.ParseTarget(args[0])
	if err == nil {
		return target, nil
	}
	if _, statErr := os.Stat(args[0]); statErr == nil || args[0] == "-" || strings.ContainsAny(args[0], "./") {
		return cli.Read(args[0], witness.ReadTarget)
	}
	return target, fmt.Errorf("the target is neither a file nor an id: %w", err)
}

// verdict explains an exit code other than 0.
func verdict(r *witness.Report, q witness.Query, required []witness.Question) error {
	var failed, open []string
	for _, question := range witness.Questions() {
		if status := r.Findings[question].Status; status == witness.Fail {
			failed = append(failed, string(question))
		} else if status != witness.Pass && slices.Contains(required, question) {
			open = append(open, string(question))
		}
	}
	switch outcome := r.Meets(required...); {
	case outcome == witness.Pass:
		return nil
	case outcome == witness.Fail:
		return cli.Failed(fmt.Errorf("failed: %s", strings.Join(failed, ", ")))
	case len(q.Signers) == 0:
		return cli.Unsettled(errors.New("not settled: name the key that you trust with --signer"))
	case len(r.Candidates) > 0:
		return cli.Unsettled(fmt.Errorf("not settled: %d claims fit; check one by its anchor id, or narrow them with --source", len(r.Candidates)))
	default:
		return cli.Unsettled(fmt.Errorf("not settled: %s", strings.Join(open, ", ")))
	}
}
