package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

func useCommand() *cobra.Command {
	var (
		flags            clientFlags
		execution, token string
		once             string
		ttl              time.Duration
	)
	cmd := &cobra.Command{
		Use:   "use ID --execution ID [--redeem TOKEN]",
		Short: "Get or redeem a token for acting on an anchor",
		Long: `Read the relays afresh and, if the quorum serves the anchor, print a token for
one execution. Redeem it just before the irreversible act, and act only on exit
code 0: that comes at most once for an anchor and an execution id.

With --once scope, it comes on at most one anchor of the source and scope. Such a
token is refused for an anchor that is superseded, has a rival, or repeats an
earlier one. After the act, run "anchord done".

Redeeming exits 1 if the token has expired or is another execution's, or if the
anchor has been below its quorum since, or is retired.`,
		Example: `  token=$(anchord use 5a00bbd7… --execution payout/17)
  echo "$token" | anchord use 5a00bbd7… --execution payout/17 --redeem - && pay`,
		Args: oneAnchor,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			forScope, err := onceFlag(once)
			switch {
			case err != nil:
				return err
			case execution == "":
				return errors.New("name the one act that the token is for, with --execution")
			case ttl < time.Second || ttl > time.Hour:
				return errors.New("--ttl must be from 1s to 1h")
			case token == "":
				return flags.withAnchor(cmd.Context(), args[0], func(c *client.Client, id anchor.ID) error {
					if forScope {
						return flags.printToken(c.UseOnceForScope(cmd.Context(), id, execution, ttl))
					}
					return flags.printToken(c.Use(cmd.Context(), id, execution, ttl))
				})
			case forScope:
				return errors.New("--once is fixed when a token is issued, so give it then, and not with --redeem")
			case token == "-":
				data, err := text.Read(os.Stdin, 1024)
				if token = string(data); err != nil {
					return fmt.Errorf("standard input: %w", err)
				}
			}
			return flags.actOn(cmd.Context(), args[0], func(c *client.Client, id anchor.ID) (client.Record, error) {
				return c.Redeem(cmd.Context(), id, execution, token)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&execution, "execution", "", "`ID` of the one act that the token is for")
	cmd.Flags().StringVar(&token, "redeem", "", "spend `TOKEN`; \"-\" reads it from standard input")
	cmd.Flags().StringVar(&once, "once", "", "with `scope`, let the execution be redeemed on only one anchor of the scope")
	cmd.Flags().DurationVar(&ttl, "ttl", time.Minute, "how long a new token lasts, up to an hour")
	return cmd
}

// onceFlag reports whether --once was given its one value.
func onceFlag(value string) (forScope bool, err error) {
	if value == "" {
		return false, nil
	}
	_, err = cli.OneOf("once", []string{value}, []record.Once{record.OnceForScope})
	return err == nil, err
}

func (f clientFlags) printToken(token string, r client.Record, err error) error {
	switch {
	case err != nil:
	case f.json:
		cli.Stdout.Line(`{"token":%q,"record":%s}`, token, r.Bytes)
	default:
		cli.Stderr.Line("Served just now by %d, quorum %d. The token expires at %s.", len(r.Use.Sightings), r.Policy.Quorum, r.Use.ExpiresAt.Format(time.RFC3339))
		cli.Stdout.Line("%s", token)
	}
	return err
}
