package main

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
)

func doctorCommand() *cobra.Command {
	var (
		config                        string
		publish, askAuthority, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the configuration, key, NATS, journal, clock, relays and sources of time",
		Long: `Check the configuration, the key, NATS, the journal, the clock, each relay, the
time-stamp authority and each calendar, and say what to do about each problem. It
changes nothing, and publishes nothing without --publish. The daemon may be running
or not, but only a running one can show that the journal has every record.

A remote signer is asked to sign one test event. That needs the daemon's client
key, which is made in data_dir if it is not there yet.

The exit code is 1 if a check fails. A warning, or a check that could not be
made, leaves it 0.`,
		Example: "  anchord doctor --config /etc/anchord/anchord.toml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts := daemonOptions(config, slog.LevelError)
			opts.AskAuthority = askAuthority
			findings, err := anchord.Doctor(cmd.Context(), opts, publish)
			if err != nil {
				return err
			}
			failed := 0
			for i, f := range findings {
				if f.Status == "fail" {
					failed++
				}
				if !asJSON {
					printFinding(f, i == 0 || findings[i-1].Subject != f.Subject)
				} else if err := cli.JSONLine(f); err != nil {
					return err
				}
			}
			if failed > 0 {
				return cli.Failed(fmt.Errorf("%d of %d checks failed", failed, len(findings)))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&config, "config", "", configUsage)
	cmd.Flags().BoolVar(&publish, "publish", false, "send each relay one empty, public test event (kind 30078), and read it back")
	cmd.Flags().BoolVar(&askAuthority, "ask-authority", false, "ask the time-stamp authority for one token, which it may charge for")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each check as one line of JSON")
	return cmd
}

func printFinding(f anchord.Finding, withSubject bool) {
	if withSubject {
		cli.Stdout.Line("%s", f.Subject)
	}
	cli.Stdout.Toned(view.Tone(f.Status), string(f.Status), "  %-8s %s", f.Status, f.Detail)
	if f.Fix != "" {
		cli.Stdout.Line("  %-8s fix: %s", "", f.Fix)
	}
}
