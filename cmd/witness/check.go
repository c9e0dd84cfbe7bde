package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/page"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
)

func checkCommand() *cobra.Command {
	var flags queryFlags
	var output outputFlags
	var from string
	cmd := &cobra.Command{
		Use:   "check TARGET --relay URL --signer KEY",
		Short: "Ask relays about an anchor, and report each finding",
		Long: `Ask relays about an anchor, and report each finding.

TARGET is a root, an anchor id, an event id (hex, note or nevent), or a file
that holds an event, a record or a bundle ("-" for standard input). --scope or
--series can stand in its place. If several claims fit, or no signer is named,
the candidates are listed and the exit code is 3.`,
		Example: `  witness check 7c4817ca… --relay wss://a.example --relay wss://b.example --signer npub1…
  witness check --scope run/17 --policy policy.toml --manifest run.json --receipts receipts/
  witness check --series audit-log --policy policy.toml --manifest audit.log
  witness check bundle.json --offline --policy policy.toml --html report.html
  witness list --policy policy.toml | witness check --from - --policy policy.toml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if from != "" {
				if len(args) > 0 {
					return errors.New("--from takes the place of a target")
				}
				return checkMany(cmd, &flags, from)
			}
			q, err := flags.query(cmd, args)
			if err != nil {
				return err
			}
			report, err := witness.Check(cmd.Context(), q)
			if err != nil {
				return err
			}
			if err := output.show(report, q); err != nil {
				return err
			}
			return verdict(report, q, flags.required(q))
		},
	}
	flags.register(cmd, false)
	output.register(cmd)
	cmd.Flags().StringVar(&from, "from", "", "check each target in `FILE`, one to a line, and print JSON Lines")
	for _, single := range []string{"scope", "series", "html", "use-hints"} {
		cmd.MarkFlagsMutuallyExclusive("from", single)
	}
	return cmd
}

// outputFlags say how a report is shown.
type outputFlags struct {
	json bool
	html string
}

func (o *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print the report as JSON")
	o.registerHTML(cmd)
}

func (o *outputFlags) registerHTML(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.html, "html", "", "also write the report to `FILE` as one self-contained page")
}

func (o *outputFlags) show(r *witness.Report, q witness.Query) error {
	if !o.json {
		view.Report(r)
	} else if err := cli.JSON(r); err != nil {
		return err
	}
	return o.writePage(r, q)
}

func (o *outputFlags) writePage(r *witness.Report, q witness.Query) error {
	if o.html == "" {
		return nil
	}
	data, err := page.Report(r, q.Reveal)
	if err != nil {
		return cli.Failed(err)
	}
	// A report can be made again, so it may replace another, but nothing else.
	if old, err := os.ReadFile(o.html); err == nil && (len(old) == 0 || page.IsReport(old)) {
		return os.WriteFile(o.html, data, 0o666)
	}
	return cli.Save(o.html, data)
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
	case len(q.Signers) == 0 && q.Policy == nil:
		return cli.Unsettled(errors.New("not settled: name the key that you trust with --signer"))
	case len(r.Candidates) > 0:
		return cli.Unsettled(fmt.Errorf("not settled: %d claims fit; check one by its anchor id, or narrow them with --source", len(r.Candidates)))
	case q.Offline && slices.Contains(open, string(witness.Witnessed)):
		return cli.Unsettled(fmt.Errorf("not settled: %s; no relay was asked, so say what you need without them, as with --require signature,signer,root", strings.Join(open, ", ")))
	default:
		return cli.Unsettled(fmt.Errorf("not settled: %s", cmp.Or(strings.Join(open, ", "), "no event was found")))
	}
}
