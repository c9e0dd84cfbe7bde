// Package cli holds what the two programs share: exit codes, flags, and output
// that cannot drive a terminal.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit codes. An error that is given no other means bad usage or input.
const (
	codeFailed    = 1
	codeUsage     = 2
	codeUnsettled = 3
)

type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// Failed makes err end the program with 1: something failed. It keeps nil.
func Failed(err error) error { return withCode(err, codeFailed) }

// Unsettled makes err end the program with 3: it is not known either way. It
// keeps nil.
func Unsettled(err error) error { return withCode(err, codeUnsettled) }

func withCode(err error, code int) error {
	if err == nil {
		return nil
	}
	return exitError{err, code}
}

// Main runs the program and returns its exit code.
func Main(root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, version()
	root.PersistentPreRunE = noEmptyFlags
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Example: "  " + root.Name() + " version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { Stdout.Line("%s %s", root.Name(), root.Version) },
	})
	addBuiltIns(root)

	err := root.Execute()
	if err == nil {
		err = Failed(Stdout.Err())
	}
	if err == nil {
		return 0
	}
	Stderr.Line("%s: %s", root.Name(), oneLine.Replace(strings.TrimSpace(err.Error())))
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return codeUsage
}

// packaging holds the commands that only a package's build has.
var packaging []*cobra.Command

// addBuiltIns adds cobra's own commands, with the examples that they lack.
func addBuiltIns(root *cobra.Command) {
	root.AddCommand(packaging...)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  " + cmd.CommandPath() + " version"
		case "completion":
			cmd.Example = "  source <(" + cmd.CommandPath() + " bash)"
			for _, shell := range cmd.Commands() {
				shell.Example = fmt.Sprintf("  %s > %s.%s", shell.CommandPath(), root.Name(), shell.Name())
			}
		}
	}
}

// oneLine flattens joined errors and cobra's suggestions.
var oneLine = strings.NewReplacer("\n\t", " ", "\n\n", "; ", "\n", "; ")

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// UntilSignal returns a context that ends on SIGINT or SIGTERM. A second signal
// kills the program as usual.
func UntilSignal(ctx context.Context) context.Context {
	ctx, restore := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore)
	return ctx
}

// standardInput has a name in the working directory. A policy's relative paths
// start at its own name, and would otherwise start in /dev.
type standardInput struct{ *os.File }

func (standardInput) Name() string { return "-" }

// Read gives read the named file, or standard input for "-". Its errors say
// which it was.
func Read[T any](name string, read func(io.Reader) (T, error)) (v T, err error) {
	var r io.Reader = standardInput{os.Stdin}
	shown := "standard input"
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return v, err
		}
		defer func() { _ = f.Close() }()
		r = f
		shown = name
	}
	v, err = read(r)
	if err != nil {
		return v, fmt.Errorf("%s: %w", shown, err)
	}
	return v, nil
}
