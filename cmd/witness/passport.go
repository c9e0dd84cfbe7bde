package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

type passportFlags struct {
	known     cli.PassportFlags
	format    cli.ManifestFlags
	root, out string
	timeout   time.Duration
	json      bool
}

func passportCommand() *cobra.Command {
	var flags passportFlags
	cmd := &cobra.Command{
		Use:   "passport FILE --root ROOT",
		Short: "Find the rules under which some steps give a root",
		Long: `Find how a producer builds its tree, from the steps in FILE and the root that the
producer computed for them. FILE may be "-". The passport is printed as --passport
and a request take it. The exit code is 1 if none is found.

A rule that you give as a flag is taken as it is, and the others are searched for.
Where several passports give this root, the likeliest is printed, and a note says
which rules are open and what sample would settle them.

A passport that is found is a suggestion for the producer. It is not evidence:
witness check uses only the passport that was signed.`,
		Example: `  witness passport steps.json --root ROOT --out passport.json
  witness passport leaves.txt --root ROOT --hash keccak256 --leaf-prefix 6c656166`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd.Context(), args[0]) },
	}
	flags.known.RegisterRules(cmd)
	flags.format.Register(cmd)
	f := cmd.Flags()
	f.StringVar(&flags.root, "root", "", "the `ROOT` that the producer computed for these steps")
	f.StringVarP(&flags.out, "out", "o", "", "new `FILE` for the passport (default standard output)")
	f.DurationVar(&flags.timeout, "timeout", time.Minute, "give up after this `DURATION`")
	f.BoolVar(&flags.json, "json", false, "print the passport and the notes as one JSON object")
	cmd.MarkFlagsOneRequired("root")
	cmd.MarkFlagsMutuallyExclusive("json", "out")
	return cmd
}

func (f *passportFlags) run(ctx context.Context, name string) error {
	root, err := digest.ParseWhole(f.root)
	if err != nil {
		return fmt.Errorf("--root: %w", err)
	}
	if f.timeout <= 0 {
		return errors.New("--timeout must be more than zero")
	}
	if f.out != "-" {
		if err := cli.Vacant(f.out); err != nil {
			return err
		}
	}
	result, err := f.search(ctx, name, root)
	if err != nil {
		return err
	}
	failure := whyNotFound(result, root)
	if f.json {
		return cmp.Or(cli.JSON(result), failure)
	}
	if failure != nil {
		view.FailedSearch(result)
		return failure
	}
	if err := cli.SaveJSON(f.out, result.Passport); err != nil {
		return err
	}
	view.FoundPassport(result)
	return nil
}

func (f *passportFlags) search(ctx context.Context, name string, root digest.Digest) (result manifest.SearchResult, err error) {
	known, err := f.known.Known()
	if err != nil {
		return result, err
	}
	file, err := cli.Read(name, f.format.Hold)
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(cli.UntilSignal(ctx), f.timeout)
	defer cancel()
	bar := cli.NewProgress(0)
	defer bar.Clear()
	result, err = file.FindPassport(ctx, root, manifest.SearchOptions{Known: known, Progress: bar.Share})
	if err != nil {
		return result, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}

func whyNotFound(result manifest.SearchResult, root digest.Digest) error {
	switch {
	case result.Passport != nil:
		return nil
	case result.IfReversed != nil:
		slices.Reverse(root[:])
		return cli.Failed(fmt.Errorf("the root's bytes are reversed, which no passport can state for these leaves; anchor %s in its place, and give that as --root", root))
	case len(result.Left) > 0:
		return cli.Failed(errors.New("the search was stopped before it found a passport; give fewer steps with their root, the rules that you know, or a longer --timeout"))
	default:
		return cli.Failed(errors.New("no passport that was tried gives this root; the steps may differ, their values may need --leaf-types, " +
			"or the tree has a rule that is not searched for; if each leaf is a whole record, give the exact text that was hashed, one to a line"))
	}
}
