// Command anchord takes Merkle roots from NATS, publishes each as a signed
// Nostr event with its construction passport, and records what every relay
// answered. Its other commands talk to that daemon. docs/operating.md is its
// manual.
package main

import (
	"io"
	"log"
	"os"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
)

func main() {
	log.SetOutput(io.Discard) // the local relay's store chatters there; we use slog
	root := &cobra.Command{
		Use:   "anchord",
		Short: "Anchor Merkle roots on Nostr relays",
		Long: `Anchor Merkle roots on Nostr relays.

Exit codes: 0 done; 1 something failed; 2 bad usage or unreadable input;
3 not settled.`,
		Example: "  anchord demo",
	}
	root.AddCommand(demoCommand(), initCommand(), keyCommand(), tokenCommand(), doctorCommand(), runCommand(), submitCommand(), tailCommand(), statusCommand(), listCommand(),
		followCommand(), retryCommand(), cancelCommand(), retireCommand(), useCommand(), doneCommand(), exportCommand(), restoreCommand(), recoverCommand())
	os.Exit(cli.Main(root))
}
