package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/watch"
)

// auditFlags describe an audit.
type auditFlags struct {
	trust             trustFlags
	bitcoin           bitcoinFlags
	since, until      string
	expect, dateOrder string
	archive           string
	offline           bool
}

func auditCommand() *cobra.Command {
	var flags auditFlags
	var output auditOutput
	cmd := &cobra.Command{
		Use:   "audit --policy FILE [--expect LIST] [--since TIME] [--until TIME]",
		Short: "Say whether everything of a period was anchored, once and in time",
		Long: `Say whether everything of a period was anchored, once and in time.

It reads the signers' whole history from the policy's relays. Each anchor of the
period, and each item of your list, becomes a row with one outcome: rival, deleted,
missing, failed, late, unsettled, unexpected or met.

The list is CSV or JSON Lines with the column scope, and optionally source, root,
manifest or file, and due. A time without a zone is in UTC.

--out saves work papers. Anyone can repeat the audit from those with no network:
give the zip as the argument, with --offline and a policy.

Exit codes: 1 if a row is rival, deleted, missing, failed or late; 3 if a row is
unsettled or unexpected, anchors may have been missed, or there is no row; else 0.`,
		Example: `  witness audit --policy policy.toml --source billing --since 2026-01-01 --until 2026-03-31 \
    --expect runs.csv --out papers.zip --html report.html
  witness audit papers.zip --offline --policy my-policy.toml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			defer output.warnOfOldPage()
			if err := output.checkNames(); err != nil {
				return err
			}
			// Nearly all of the heap is the history, which stays. Go would let it double.
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(28)
			}
			progress := cli.NewStages()
			report, err := flags.audit(cmd, args, progress.Show)
			progress.Clear()
			if err != nil {
				return err
			}
			if err := output.write(report, cmd.Root()); err != nil {
				return err
			}
			return auditVerdict(report)
		},
	}
	flags.register(cmd)
	output.register(cmd)
	return cmd
}

func (a *auditFlags) register(cmd *cobra.Command) {
	a.trust.registerPolicy(cmd)
	a.trust.registerSearch(cmd)
	a.trust.registerClaims(cmd)
	a.bitcoin.registerSource(cmd)
	f := cmd.Flags()
	f.Lookup("timeout").Usage = "how long to wait for each answer of a relay"
	f.StringVar(&a.since, "since", "", "the period starts at `TIME`: a date in UTC, RFC 3339 or Unix seconds")
	f.StringVar(&a.until, "until", "", "the period ends at `TIME`; a date includes its whole day")
	f.StringVar(&a.expect, "expect", "", "`FILE` that lists what should have been anchored, as CSV or JSON Lines")
	f.StringVar(&a.dateOrder, "date-order", "", "the `ORDER` of day, month and year in the list, for dates such as 03/04/2026: dmy, mdy or ymd")
	f.StringVar(&a.archive, "archive", "", "also take signed events from a watcher's `DIR`, which keeps what relays deleted")
	f.BoolVar(&a.offline, "offline", false, "ask no relay")
}

func (a *auditFlags) audit(cmd *cobra.Command, args []string, progress witness.AuditProgress) (*witness.AuditReport, error) {
	if a.trust.policy == "" {
		return nil, errors.New("name the signers and relays that you trust with --policy; the operator can draft one with anchord export --policy")
	}
	if len(args) == 1 {
		return a.repeat(cmd, args[0], progress)
	}
	q, err := a.query()
	if err != nil {
		return nil, err
	}
	q.Progress = progress
	return witness.Audit(cmd.Context(), q)
}

func (a *auditFlags) query() (q witness.AuditQuery, err error) {
	since, sinceErr := cli.Time("since", a.since, policy.ParseTime)
	until, untilErr := cli.Time("until", a.until, policy.ParseEnd)
	if err := cmp.Or(sinceErr, untilErr); err != nil {
		return q, err
	}
	expected, err := readOptional(a.expect, func(r io.Reader) (*witness.ExpectedList, error) {
		return witness.ReadExpected(r, filepath.Dir(a.expect), a.dateOrder)
	})
	if err != nil {
		return q, err
	}
	var trusted witness.Query
	if err := a.trust.apply(&trusted); err != nil {
		return q, err
	}
	if err := a.bitcoin.replaceSource(trusted.Policy); err != nil {
		return q, err
	}
	q = witness.AuditQuery{
		Policy: trusted.Policy, Source: trusted.Source, Claims: trusted.Claims, Timeout: trusted.Timeout,
		Since: since, Until: until, Expected: expected, Offline: a.offline,
	}
	if a.archive != "" {
		q.Archive = watch.Events(a.archive)
	}
	return q, nil
}

func (a *auditFlags) repeat(cmd *cobra.Command, name string, progress witness.AuditProgress) (*witness.AuditReport, error) {
	if !a.offline {
		return nil, errors.New("to repeat an audit from its work papers, add --offline; to give a list, write --expect before it")
	}
	for _, flag := range []string{"source", "since", "until", "expect", "date-order", "claims", "archive", "out"} {
		if cmd.Flags().Changed(flag) {
			return nil, fmt.Errorf("--%s does not go with work papers, which hold the period, the list and the evidence of their audit", flag)
		}
	}
	p, err := cli.Read(a.trust.policy, policy.Read)
	if err != nil {
		return nil, err
	}
	if err := a.bitcoin.replaceSource(p); err != nil {
		return nil, err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, info.Size())); err != nil {
		return nil, err
	}
	cli.Stderr.Line("compare the SHA-256 of %s with the one that the first auditor noted: %x", name, hash.Sum(nil))
	report, err := witness.RepeatAudit(cmd.Context(), file, info.Size(), p, progress)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return report, nil
}

// auditVerdict explains an exit code other than 0.
func auditVerdict(r *witness.AuditReport) error {
	switch r.Opinion() {
	case witness.Fail:
		return cli.Failed(fmt.Errorf("failed: %s", view.Exceptions(r)))
	case witness.Pass:
		return nil
	default:
		return cli.Unsettled(fmt.Errorf("not settled: %s", view.Exceptions(r)))
	}
}
