package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// ManifestFlags say how a file's bytes become steps.
type ManifestFlags struct{ manifest.Options }

// Register adds the flags to a command.
func (f *ManifestFlags) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(f.option((*string)(&f.Format), strings.ToLower), "manifest-format",
		"the manifest's `FORMAT`, where nothing else tells: json, jsonl, lines, log, csv, sums, getblock or openzeppelin")
	flags.Var(f.option((*string)(&f.Steps), asPointer), "steps", "JSON `POINTER` to the list of steps within the manifest, such as /entries")
	flags.Var(f.option(&f.LeafTypes, strings.TrimSpace), "leaf-types", "ABI `TYPES` of each step's values, such as address,uint256, for OpenZeppelin's trees")
}

// asPointer lets a plain name stand for that member.
func asPointer(value string) string {
	if value == "" || strings.ContainsAny(value, "/.$[#") {
		return value
	}
	return string(jsontext.Pointer("").AppendToken(value))
}

// An option is a flag whose value is checked together with those before it.
type option struct {
	all       *manifest.Options
	value     *string
	normalise func(string) string
}

func (f *ManifestFlags) option(value *string, normalise func(string) string) option {
	return option{&f.Options, value, normalise}
}

func (o option) Set(value string) error {
	*o.value = o.normalise(value)
	return o.all.Validate()
}

func (o option) String() string { return *o.value }

func (option) Type() string { return "string" }

// ReadFor reads the named manifest as the passport, which may be zero, is to see it.
func (f ManifestFlags) ReadFor(name string, p anchor.Passport) (*manifest.Manifest, error) {
	return Read(name, func(r io.Reader) (*manifest.Manifest, error) { return f.Read(r, p) })
}

// ReadReviewed is [ManifestFlags.ReadFor] and then [Heed].
func (f ManifestFlags) ReadReviewed(name string, p anchor.Passport, stopAt manifest.Severity) (*manifest.Manifest, error) {
	m, err := f.ReadFor(name, p)
	if err != nil {
		return nil, err
	}
	return m, Heed(name, m.Review(p), stopAt)
}

// StreamsLog reports whether, under the passport, the file is a log whose lines
// need not be kept.
func (f ManifestFlags) StreamsLog(p anchor.Passport) bool {
	isWholeFile := f.Steps == "" && f.LeafTypes == ""
	return p.Name() == anchor.LogLines && p.ManifestDigest == nil && f.Format.For(p) == manifest.Log && isWholeFile
}

// Heed returns the gravest objection to a file if it is at least as severe as stopAt.
// Otherwise it prints each as a warning.
func Heed(name string, objections []manifest.Objection, stopAt manifest.Severity) error {
	if name == "-" {
		name = "standard input"
	}
	for _, objection := range objections {
		err := fmt.Errorf("%s: %s", name, objection.Reason)
		switch {
		case objection.Severity < stopAt:
			Stderr.Line("warning: %v", err)
		case objection.Severity == manifest.NotLeaves:
			return err
		default:
			return Failed(err)
		}
	}
	return nil
}
