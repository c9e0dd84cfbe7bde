package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness"
)

func exportCommand() *cobra.Command {
	var flags queryFlags
	var output outputFlags
	var out string
	var withManifest bool
	cmd := &cobra.Command{
		Use:   "export TARGET --out FILE",
		Short: "Check an anchor, and keep the evidence in a bundle",
		Long: `Check an anchor as witness check does, and write a bundle: every event that a
finding rested on, what each relay was asked and answered, the digests of your
evidence, and the findings.

The bundle is written whatever the findings are, and the exit code is the check's.`,
		Example: `  witness export 7c4817ca… --policy policy.toml --manifest run.json --with-manifest --out bundle.json
  witness check bundle.json --offline --policy policy.toml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			defer output.warnOfOldPage()
			q, err := flags.query(cmd, args)
			if err = cmp.Or(err, cli.Vacant(out)); err != nil {
				return err
			}
			if q.ManifestFile != nil {
				q.ManifestFile.KeepLines = withManifest
			}
			report, err := witness.Check(cmd.Context(), q)
			if err != nil {
				return err
			}
			flags.applyRequire(report, q)
			outcome := verdict(report, q)
			if report.Event == nil {
				return cmp.Or(output.writePage(report, q), fmt.Errorf("no bundle was written: %w", outcome))
			}
			bundle, err := report.Bundle(withManifest)
			if err != nil {
				return err
			}
			if err := cmp.Or(cli.SaveJSON(out, bundle), output.writePage(report, q)); err != nil {
				return err
			}
			return outcome
		},
	}
	flags.register(cmd, false)
	output.registerHTML(cmd)
	cmd.Flags().StringVarP(&out, "out", "o", "", "new `FILE` for the bundle (default standard output)")
	cmd.Flags().BoolVar(&withManifest, "with-manifest", false, "include the steps, with any payloads and principals that they hold")
	return cmd
}
