package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

func rootCommand() *cobra.Command {
	var flags cli.PassportFlags
	cmd := &cobra.Command{
		Use:   "root FILE",
		Short: "Compute the root of a manifest",
		Long: `Compute the root of a manifest, and print it alone. FILE may be "-".

If the steps give a root but break the construction's other rules, or the
passport's count or digest, the root is still printed and the exit code is 1.`,
		Example: "  witness root workflow.json --construction aer1/receipt-id-v0",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			p, err := flags.Passport()
			if err != nil {
				return err
			}
			m, err := cli.Read(args[0], manifest.Read)
			if err != nil {
				return err
			}
			root, err := m.Root(p)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			cli.Stdout.Line("%s", root)
			if err := cmp.Or(m.CheckConstruction(p), m.CheckBinding(p)); err != nil {
				return cli.Failed(fmt.Errorf("%s: %w", args[0], err))
			}
			return nil
		},
	}
	flags.Register(cmd)
	return cmd
}
