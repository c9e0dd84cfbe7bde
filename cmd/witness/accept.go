package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

func acceptCommand() *cobra.Command {
	var flags queryFlags
	var output outputFlags
	var secret secretKey
	var principal, out string
	cmd := &cobra.Command{
		Use:   "accept TARGET --policy FILE --key FILE --out FILE",
		Short: "Check an anchor afresh, and sign a decision if your policy holds",
		Long: `Check an anchor afresh, and only if the policy holds, write a decision signed with
your key. It binds the principal, the policy's digest, the event and the digests
of your evidence. No flag can loosen the policy.`,
		Example: "  witness accept 7c4817ca… --policy policy.toml --manifest run.json --key auditor.key --principal 'Internal audit' --out decision.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			q, err := flags.query(cmd, args)
			if err = cmp.Or(err, cli.Vacant(out)); err != nil {
				return err
			}
			key, err := secret.open()
			if err != nil {
				return fmt.Errorf("--key: %w", err)
			}
			report, decision, err := witness.Accept(cmd.Context(), q, key, principal)
			if err != nil {
				return err
			}
			if out != "" && out != "-" {
				err = output.show(report, q)
			} else {
				err = output.writePage(report, q)
			}
			switch {
			case err != nil:
				return err
			case decision == nil:
				return fmt.Errorf("no decision was written: %w", verdict(report, q))
			}
			if err := cli.SaveJSON(out, decision); err != nil {
				return err
			}
			cli.Stderr.Line("accepted: decision %s, signed by %s", decision.ID, key)
			return nil
		},
	}
	flags.register(cmd, true)
	output.register(cmd)
	f := cmd.Flags()
	secret.addPassphraseFlag(cmd)
	f.StringVar(&secret.file, "key", "", "`FILE` that holds your secret key; witness key makes one")
	f.StringVar(&principal, "principal", "", "`TEXT` that says on whose authority you accept (default your public key)")
	f.StringVarP(&out, "out", "o", "", "new `FILE` for the decision (default standard output, in place of the report)")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("policy"), cmd.MarkFlagRequired("key")))
	return cmd
}

func decisionCommand() *cobra.Command {
	var evidence evidenceFlags
	var auditors []string
	var policyFile string
	var asJSON, reveal bool
	cmd := &cobra.Command{
		Use:   "decision DECISION TARGET --auditor KEY --policy FILE",
		Short: "Verify a decision against an anchor, a policy and evidence",
		Long: `Verify a decision from witness accept. TARGET is an anchor id, an event id, or a
file as witness check takes it. Give the same policy and evidence as then.

No relay is asked, and the answer does not change with time. The exit code is 1
if the decision is void for anything given, and 3 if something is not given.`,
		Example: "  witness decision decision.json bundle.json --auditor npub1… --policy policy.toml",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var q witness.Query
			signed, err := cli.Read(args[0], witness.ReadDecision)
			keys, keysErr := parseEach("auditor", auditors, relay.ParsePublicKey)
			if err = cmp.Or(err, keysErr, evidence.apply(cmd.Context(), &q)); err == nil {
				q.Policy, err = readOptional(policyFile, policy.Read)
			}
			if err == nil && len(args) == 2 {
				q.Target, err = readTarget(args[1])
			}
			if err != nil {
				return err
			}
			report, err := witness.CheckDecision(cmd.Context(), signed, keys, q)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			if report.Decision != nil && !reveal {
				report.Decision.Principal = ""
			}
			if !asJSON {
				view.Decision(report)
			} else if err := cli.JSON(report); err != nil {
				return err
			}
			return decisionVerdict(report)
		},
	}
	evidence.register(cmd)
	f := cmd.Flags()
	f.Var((*cli.List)(&auditors), "auditor", "public `KEY` of an auditor whose decisions you trust")
	f.StringVar(&policyFile, "policy", "", "the policy `FILE` under which it was made")
	f.BoolVar(&reveal, "reveal", false, "show the principal")
	f.BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}

func decisionVerdict(r *witness.DecisionReport) error {
	var void, open []string
	for _, term := range witness.Terms() {
		if status := r.Findings[term].Status; status == witness.Fail {
			void = append(void, string(term))
		} else if status != witness.Pass {
			open = append(open, string(term))
		}
	}
	switch {
	case len(void) > 0:
		return cli.Failed(fmt.Errorf("the decision is void: %s", strings.Join(void, ", ")))
	case len(open) > 0:
		return cli.Unsettled(fmt.Errorf("not settled: %s", strings.Join(open, ", ")))
	default:
		return nil
	}
}
