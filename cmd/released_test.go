package cmd_test

import (
	"archive/zip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// released NAME copies the samples of a release to the script's folder, and
// unpacks its data directory there as data.
func released(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS(filepath.Join("testdata", "released", args[0]))))
	archive, err := zip.OpenReader(ts.MkAbs("data.zip"))
	ts.Check(err)
	ts.Check(errors.Join(os.CopyFS(ts.MkAbs("data"), archive), archive.Close()))
	ts.Check(os.Chmod(ts.MkAbs("data/key"), 0o600)) // CopyFS does not keep modes
}

// begins FILE PREFIX_FILE requires that one file begins with all of another.
func begins(ts *testscript.TestScript, _ bool, args []string) {
	prefix := ts.ReadFile(args[1])
	if prefix == "" || !strings.HasPrefix(ts.ReadFile(args[0]), prefix) {
		ts.Fatalf("%s does not begin with %s", args[0], args[1])
	}
}

// TestFreeze is the part of .ci/freeze that needs the scripts' servers. It lists
// the commands of a release's programs, and has them write samples.
func TestFreeze(t *testing.T) {
	bin, out := os.Getenv("NOSTR_ANCHOR_FREEZE_BIN"), os.Getenv("NOSTR_ANCHOR_FREEZE_OUT")
	if bin == "" || out == "" {
		t.Skip("only .ci/freeze runs this")
	}
	release := newPrograms(t, bin)
	lines := slices.Concat(release.list("anchord"), release.list("witness"))
	for _, hidden := range hiddenFlags {
		if !release.keep(hidden) {
			t.Fatalf("the release lacks %q", hidden)
		}
		lines = append(lines, hidden)
	}
	if err := os.WriteFile(filepath.Join(out, "commands.txt"), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	runScripts(t, "testdata/freeze", func(env *testscript.Env) error {
		env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
		env.Setenv("OUT", out)
		return nil
	})
}

// hiddenFlags are those that no help shows, as lines of commands.txt.
var hiddenFlags = []string{"witness trail --source VALUE"}

// zip FOLDER FILE archives a folder. The archive names no owner.
func zipFolder(ts *testscript.TestScript, _ bool, args []string) {
	file, err := os.Create(ts.MkAbs(args[1]))
	ts.Check(err)
	archive := zip.NewWriter(file)
	ts.Check(errors.Join(archive.AddFS(os.DirFS(ts.MkAbs(args[0]))), archive.Close(), file.Close()))
}
