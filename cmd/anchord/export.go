package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func exportCommand() *cobra.Command {
	var flags clientFlags
	var policy, claims bool
	var source string
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the journal as JSON Lines",
		Long: `Write every record stored so far to standard output, one to a line, byte for
byte and in the journal's order. "witness trail" audits the result, and it is
the back-up that "anchord restore" takes. Only exit code 0 means that it is whole.

With --source, write a bundle for each anchor of that source, one to a line and
newest first, which "witness check --from" takes. Nothing of another source is in
them, and a tenant's account may ask for them. The daemon must be running.

With --claims, write each batch's claims list, which "witness" takes as --claims.
The lists show every source's scopes. If one is neither stored nor can be rebuilt
from its members' records, its batch is named, and the exit code is 3.

With --policy, write a first draft of an auditor's policy. It has the configured
relays and key, and each earlier key that signed an event in the journal, with
its period. The daemon need not be running: a stopped one's embedded journal is
read from a copy in $TMPDIR. If the journal cannot be read, the exit code is
still 0, and the draft and standard error say that older keys may be missing.`,
		Example: "  anchord export > journal.jsonl\n  anchord export --source billing > bundles.jsonl\n  anchord export --claims > claims.jsonl\n  anchord export --policy > policy.toml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if source := cmp.Or(source, flags.tenant); source != "" {
				flags.confineTo(source)
				return flags.with(func(c *client.Client) error { return exportSource(cmd.Context(), c, anchor.Source(source)) })
			}
			if policy {
				return exportPolicy(flags)
			}
			if claims {
				return flags.with(func(c *client.Client) error { return exportClaims(cmd.Context(), c) })
			}
			return flags.with(func(c *client.Client) error { return exportJournal(cmd.Context(), c) })
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&policy, "policy", false, "write a policy for auditors, in place of the journal")
	cmd.Flags().BoolVar(&claims, "claims", false, "write the batches' claims lists for auditors, in place of the journal")
	cmd.Flags().StringVar(&source, "source", "", "write the bundles of the source `NAME`, in place of the journal")
	cmd.MarkFlagsMutuallyExclusive("policy", "claims", "source")
	cmd.MarkFlagsMutuallyExclusive("policy", "claims", "tenant")
	return cmd
}

func exportPolicy(flags clientFlags) error {
	opts := daemonOptions(flags.config, slog.LevelWarn)
	opts.NATSURL = flags.nats
	// A file that merely lies here gives the key and the relays, but must not
	// send its credentials elsewhere.
	opts.IgnoreFileCredentials = flags.nats != "" && flags.config == ""
	draft, err := anchord.AuditPolicy(opts)
	if err != nil {
		return err
	}
	return cli.Save("", draft)
}

func exportJournal(ctx context.Context, c *client.Client) error {
	// Not through cli.Stdout, whose escaping could change the bytes that are cited.
	out := bufio.NewWriter(os.Stdout)
	foreign, err := c.Export(ctx, func(r client.Record) error {
		_, err := fmt.Fprintf(out, "%s\n", r.Line())
		return err
	})
	if foreign > 0 {
		cli.Stderr.Line("Messages left out as not being records: %d. Check who may write the journal.", foreign)
	}
	if err = cmp.Or(err, out.Flush()); err != nil {
		return cli.Failed(fmt.Errorf("the export is not whole: %w", err))
	}
	return nil
}

func exportClaims(ctx context.Context, c *client.Client) error {
	out := bufio.NewWriter(os.Stdout)
	missing, err := c.ExportClaims(ctx, out)
	if err = cmp.Or(err, out.Flush()); err != nil {
		return cli.Failed(fmt.Errorf("the export is not whole: %w", err))
	}
	for _, batch := range missing {
		cli.Stderr.Line("No list for batch %s: it is not stored, and some of its members have no record that cites it.", batch)
	}
	if len(missing) > 0 {
		return cli.Unsettled(fmt.Errorf("batches without a list: %d; the others were written", len(missing)))
	}
	return nil
}
