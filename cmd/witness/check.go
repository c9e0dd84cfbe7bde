package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/page"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func checkCommand() *cobra.Command {
	var flags queryFlags
	var output outputFlags
	var from string
	cmd := &cobra.Command{
		Use:   "check TARGET --relay URL --signer KEY",
		Short: "Ask relays about an anchor, and report each finding",
		Long: `Ask relays about an anchor, and report each finding.

TARGET is a root (hex or base64), an anchor id, an event id (hex, note, nevent,
or a link with one, which is not fetched), or a file that holds an event, a
record or a bundle ("-" for standard input). --scope or
--series can stand in its place, or hold it to that name. Of one line of successors,
the last is checked. If several other claims fit, or no signer is named, the
candidates are listed and the exit code is 3.

--file and --dir hold a file or a folder to the anchor, and need no TARGET. With the
folder's list as --manifest, a failure names the files that differ. The log of a
log/lines-v1 anchor may be any size.

Relays cannot be searched for the members of a batch. With the operator's claims
lists as --claims, members are found and judged as other anchors are.`,
		Example: `  witness check 7c4817ca… --relay wss://a.example --relay wss://b.example --signer npub1…
  witness check --scope run/17 --policy policy.toml --manifest run.json --receipts receipts/
  witness check --scope run/17 --policy policy.toml --claims claims.jsonl
  witness check --dir release/ --manifest release.sums --policy policy.toml
  witness check --series audit-log --policy policy.toml --require signer,consistency
  witness check --series audit-log --policy policy.toml --manifest audit.log
  witness check bundle.json --scope run/17 --offline --policy policy.toml --html report.html
  witness list --policy policy.toml | witness check --from - --policy policy.toml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if from != "" {
				if len(args) > 0 {
					return errors.New("--from takes the place of a target")
				}
				return checkMany(cmd, &flags, from)
			}
			defer output.warnOfOldPage()
			q, err := flags.query(cmd, args)
			if err != nil {
				return err
			}
			report, err := witness.Check(cmd.Context(), q)
			if err != nil {
				return err
			}
			flags.applyRequire(report, q)
			if err := output.show(report, q); err != nil {
				return err
			}
			return verdict(report, q)
		},
	}
	flags.register(cmd, false)
	output.register(cmd)
	cmd.Flags().StringVar(&from, "from", "", "check each target in `FILE`, and print JSON Lines")
	for _, single := range []string{"scope", "series", "html", "use-hints"} {
		cmd.MarkFlagsMutuallyExclusive("from", single)
	}
	return cmd
}

// outputFlags say how a report is shown.
type outputFlags struct {
	json bool
	html string
	// hasNewPage is set once there is a report for html.
	hasNewPage bool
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
	data, err := page.Report(r, q)
	if err != nil {
		return cli.Failed(err)
	}
	o.hasNewPage = true
	// A report can be made again, so it may replace another, but nothing else.
	if o.html != "-" && isReplaceable(o.html) {
		return os.WriteFile(o.html, data, 0o666)
	}
	return cli.Save(o.html, data)
}

// warnOfOldPage keeps an earlier report from passing for that of a run which made none.
func (o *outputFlags) warnOfOldPage() {
	if o.hasNewPage || o.html == "-" {
		return
	}
	if info, err := os.Stat(o.html); err == nil && info.Size() > 0 && isReplaceable(o.html) {
		cli.Stderr.Line("No report was made, so %s is still that of an earlier run.", o.html)
	}
}

func isReplaceable(name string) bool {
	replaceable, err := cli.Read(name, page.IsEmptyOrReport)
	return replaceable && err == nil
}

// verdict explains an exit code other than 0.
func verdict(r *witness.Report, q witness.Query) error {
	failed, open := view.WithStatus(witness.Fail, r.Findings, witness.Questions()), view.Unsettled(r)
	switch outcome := r.Meets(); {
	case outcome == witness.Pass:
		return nil
	case outcome == witness.Fail:
		return cli.Failed(fmt.Errorf("failed: %s", view.Names(failed)))
	case len(q.Signers) == 0 && q.Policy == nil:
		return cli.Unsettled(errors.New("not settled: name the key that you trust with --signer"))
	case len(r.Candidates) > 0:
		return cli.Unsettled(fmt.Errorf("not settled: %d claims fit; check one by its anchor id%s", len(r.Candidates), narrowing(r.Candidates)))
	case q.Offline && slices.Contains(open, witness.Witnessed):
		return cli.Unsettled(fmt.Errorf("not settled: %s; no relay was asked, so say what you need without them, as with --require signature,signer,root", view.Names(open)))
	default:
		return cli.Unsettled(fmt.Errorf("not settled: %s", cmp.Or(view.Names(open), "no event was found")))
	}
}

// narrowing suggests --source only where that can help.
func narrowing(candidates []witness.Candidate) string {
	sources := map[anchor.Source]bool{}
	for _, c := range candidates {
		if c.Claim != nil {
			sources[c.Claim.Source] = true
		}
	}
	if len(sources) < 2 {
		return ", which also shows whether they are rivals"
	}
	return ", or narrow them with --source"
}
