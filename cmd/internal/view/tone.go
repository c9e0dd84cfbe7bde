package view

import "github.com/nostranchor/nostr-anchor/cmd/internal/cli"

// Tone returns the colour of a state or a status.
func Tone[S ~string](word S) cli.Tone {
	switch word {
	case "pass", "complete", "connected":
		return cli.Good
	case "warn", "unknown", "pending", "partial", "cancelling":
		return cli.Doubtful
	case "fail", "failed", "rejected", "down", "unavailable":
		return cli.Bad
	}
	return cli.Plain
}
