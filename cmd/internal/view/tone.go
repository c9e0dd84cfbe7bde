package view

import "github.com/nostranchor/nostr-anchor/cmd/internal/cli"

// Tone returns the colour of a state or a status.
func Tone[S ~string](word S) cli.Tone {
	switch word {
	case "pass", "complete", "connected", "serving":
		return cli.Good
	case "warn", "unknown", "pending", "partial", "cancelling", "wait", "throttling":
		return cli.Doubtful
	case "fail", "failed", "rejected", "down", "unavailable", "act", "refusing", "silent", "not serving":
		return cli.Bad
	}
	return cli.Plain
}
