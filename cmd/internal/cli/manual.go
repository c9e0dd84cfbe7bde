//go:build manual

package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// The build tag keeps a Markdown renderer out of the programs that are shipped.
func init() {
	packaging = append(packaging, &cobra.Command{
		Use: "manual DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			keepLiteral(root)
			return doc.GenManTree(root, &doc.GenManHeader{Source: "nostr-anchor", Manual: "nostr-anchor"}, args[0])
		},
	})
}

var markdown = strings.NewReplacer("_", `\_`, "*", `\*`, "<", `\<`, "[", `\[`)

// keepLiteral stops help texts from being read as Markdown.
func keepLiteral(cmd *cobra.Command) {
	cmd.Long, cmd.DisableAutoGenTag = markdown.Replace(cmd.Long), true
	for _, sub := range cmd.Commands() {
		keepLiteral(sub)
	}
}
