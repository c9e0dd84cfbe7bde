// Command witness tells an auditor what Nostr relays can and cannot support
// about an anchored root. It contacts only the servers that it is given, and
// links neither NATS nor a relay server. docs/witness.md is its manual.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
)

func main() {
	root := &cobra.Command{
		Use:   "witness",
		Short: "Check what relays attest to about an anchored Merkle root",
		Long: `Check what relays attest to about an anchored Merkle root.

Exit codes: 0 no finding failed and each required one passed; 1 something
failed; 2 bad usage or unreadable input; 3 not settled.`,
		Example: "  witness check ROOT --relay wss://relay.example --signer npub1… --manifest workflow.json",
	}
	root.AddCommand(
		checkCommand(), auditCommand(), listCommand(), exportCommand(), acceptCommand(), decisionCommand(), watchCommand(), keyCommand(),
		rootCommand(), passportCommand(), proveCommand(), vectorsCommand(), trailCommand(), otsCommand(),
	)
	os.Exit(cli.Main(root))
}
