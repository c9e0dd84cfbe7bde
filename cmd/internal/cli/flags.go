package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A List is a flag that may be repeated or hold commas. Unlike pflag's own, it
// keeps empty values, so that they can be refused.
type List []string

// Set implements [pflag.Value].
func (l *List) Set(value string) error {
	*l = append(*l, strings.Split(value, ",")...)
	return nil
}

func (l *List) String() string { return strings.Join(*l, ",") }

// Type implements [pflag.Value].
func (*List) Type() string { return "list" }

// OneOf returns the known words that a flag's values name.
func OneOf[S ~string](flag string, values []string, known []S) ([]S, error) {
	words := make([]S, len(values))
	for i, value := range values {
		if words[i] = S(strings.ToLower(strings.TrimSpace(value))); !slices.Contains(known, words[i]) {
			return nil, fmt.Errorf("--%s: unknown value %s; %s", flag, text.Quote(value), text.Suggest(value, known))
		}
	}
	return words, nil
}

// Time reads a flag's value. It returns the zero time for a flag that was not given.
func Time(name, value string, parse func(string) (time.Time, error)) (time.Time, error) {
	if value == "" {
		return time.Time{}, nil
	}
	t, err := parse(value)
	if err == nil && t.Unix() <= 0 {
		err = errors.New("must be after the start of 1970")
	}
	if err != nil {
		return t, fmt.Errorf("--%s: %w", name, err)
	}
	return t, nil
}

// noEmptyFlags refuses a flag whose value is empty. That is usually an unset
// shell variable, and to ignore it would quietly skip what was asked for.
func noEmptyFlags(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Value.String() == "" {
			err = fmt.Errorf("--%s is empty", f.Name)
		} else if list, ok := f.Value.(*List); ok && slices.Contains(*list, "") {
			err = fmt.Errorf("--%s number %d is empty", f.Name, slices.Index(*list, "")+1)
		}
	})
	return err
}
