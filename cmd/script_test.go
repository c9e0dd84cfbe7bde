// Package cmd_test runs the built programs through the scripts in testdata.
package cmd_test

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) { runScripts(t, "testdata", func(*testscript.Env) error { return nil }) }

// TestInterop needs other people's programs, which .ci/interop supplies.
func TestInterop(t *testing.T) {
	modules := os.Getenv("NOSTR_ANCHOR_NODE_MODULES")
	if modules == "" {
		t.Skip("run .ci/interop")
	}
	runScripts(t, "testdata/interop", func(env *testscript.Env) error {
		env.Setenv("SCREENSHOTS", cmp.Or(os.Getenv("NOSTR_ANCHOR_SCREENSHOTS"), env.WorkDir))
		env.Setenv("CHECKER", os.Getenv("NOSTR_ANCHOR_CHECKER"))
		return os.Symlink(modules, filepath.Join(env.WorkDir, "node_modules"))
	})
}

func runScripts(t *testing.T, dir string, prepare func(*testscript.Env) error) {
	log.SetOutput(io.Discard) // the relays' store chatters there
	bin := build(t)
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Condition:           hasProgram,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			for _, server := range []string{"NATS", "HTTP", "LOCAL_RELAY"} {
				env.Setenv("ANCHORD_"+server+"_LISTEN", "127.0.0.1:0")
			}
			env.Setenv("ID_ROOT", "7c4817ca249edfeae259b98abf63ed38a31d9dbeebf5ee23139410a7a7f63b37")
			env.Setenv("HASH_ROOT", "a4b2fcb4684cec481e4ece889ed15c7d9e47e58d9ba4fb02ea354c0cb2ca44c4")
			env.Values[worldKey{}] = newWorld(t)
			docs, docsErr := filepath.Abs(cmp.Or(os.Getenv("NOSTR_ANCHOR_INSTALLED_DOCS"), "../docs"))
			env.Setenv("DOCS", docs)
			example, err := os.ReadFile("anchord/example-workflow.json")
			return errors.Join(err, docsErr, prepare(env), os.WriteFile(filepath.Join(env.WorkDir, "workflow.json"), example, 0o600))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "start": start, "await": await, "signal": signal, "relay": relayCommand, "nats-server": natsServer,
			"guide": guide, "authority": authority, "released": released, "begins": begins, "zip": zipFolder,
			"calendar": calendarCommand, "btcd": btcdCommand, "unzip": unzipCommand,
		},
	})
}

// build returns a folder with anchord and witness in it.
func build(t *testing.T) (dir string) {
	t.Helper()
	if installed := os.Getenv("NOSTR_ANCHOR_INSTALLED_BIN"); installed != "" {
		return installed
	}
	// go test keeps a result until a file that the test itself touched changes.
	err := filepath.WalkDir("..", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == ".git" {
			return fs.SkipDir
		}
		if err == nil && (strings.HasSuffix(path, ".go") || d.Name() == "go.mod") {
			_, err = os.Stat(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	dir = t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", dir, "./anchord", "./witness").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return dir
}

// exits CODE PROGRAM [ARG...] runs a program and requires that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	expectCode(ts, args[0], ts.Exec(args[1], args[2:]...))
}

func expectCode(ts *testscript.TestScript, want string, err error) {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != want {
		ts.Fatalf("exit code %d, want %s", code, want)
	}
}

func TestWitnessLinksNoServer(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "./witness").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"nats-io", "khatru", "nostr-anchor/anchord"} {
		if strings.Contains(string(out), heavy) {
			t.Errorf("witness links %s", heavy)
		}
	}
}
