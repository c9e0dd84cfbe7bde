package cmd_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	fileName    = regexp.MustCompile(`^(?:#|//) ([\w-]+\.\w+)\n`)
)

// guide PAGE [PLACEHOLDER=VALUE...] follows a page of docs/ as a reader would, in the
// folder "reader". For a page of the reference, that is a copy of docs/example. A page of
// docs/guides must need no such files.
//
// A block that starts with a file's name in a comment is saved under that name. In a
// console block, each "$ " line is run, and the lines after it must appear in its
// output, where "…" stands for any text. A command may end in one of these comments:
//
//	# exits N                 it must exit with N, and not with 0
//	# leave it running        it runs in the background, once it has shown those lines
//	# repeat if …             it is run until it succeeds
func guide(ts *testscript.TestScript, _ bool, args []string) {
	docs := ts.Getenv("DOCS")
	page, err := os.ReadFile(filepath.Join(docs, args[0]))
	ts.Check(errors.Join(err, os.MkdirAll(ts.MkAbs("reader"), 0o700)))
	if filepath.Dir(args[0]) == "." {
		ts.Check(os.CopyFS(ts.MkAbs("reader"), os.DirFS(filepath.Join(docs, "example"))))
	}
	text := string(page)
	for _, arg := range args[1:] {
		placeholder, value, _ := strings.Cut(arg, "=")
		text = strings.ReplaceAll(text, placeholder, value)
	}
	ran := 0
	for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
		language, content := block[1], block[2]
		if name := fileName.FindStringSubmatch(content); name != nil {
			ts.Check(os.WriteFile(ts.MkAbs("reader/"+name[1]), []byte(content), 0o600))
		}
		if language != "console" {
			continue
		}
		for _, exchange := range strings.Split("\n"+strings.ReplaceAll(content, "\\\n", ""), "\n$ ")[1:] {
			follow(ts, exchange)
			ran++
		}
	}
	if ran == 0 {
		ts.Fatalf("%s has no command", args[0])
	}
}

// readersShell keeps the variables that one command sets for the next.
const readersShell = `cd reader; touch ../variables; . ../variables; set -a; trap 'export -p >../variables' EXIT; exec >../output 2>&1; `

func follow(ts *testscript.TestScript, exchange string) {
	command, shown, _ := strings.Cut(strings.TrimSpace(exchange), "\n")
	ts.Logf("$ %s", command)
	if strings.HasSuffix(command, "# leave it running") {
		name := fmt.Sprint("terminal", len(worldOf(ts).programs))
		start(ts, false, []string{name, "bash", "-c", "cd reader; . ../variables; exec " + command})
		for line := range strings.Lines(shown) {
			await(ts, false, []string{name + ".log", linePattern(line)})
		}
		return
	}

	run := func() error { return ts.Exec("bash", "-o", "pipefail", "-c", readersShell+command) }
	err := run()
	if strings.Contains(command, "# repeat if") {
		for deadline := time.Now().Add(patience); err != nil && time.Now().Before(deadline); err = run() {
			time.Sleep(200 * time.Millisecond)
		}
	}
	output := ts.ReadFile("output")
	ts.Logf("%s", output)
	_, code, _ := strings.Cut(command, "# exits ")
	expectCode(ts, cmp.Or(code, "0"), err)
	for line := range strings.Lines(shown) {
		if !regexp.MustCompile(linePattern(line)).MatchString(output) {
			ts.Fatalf("the output lacks %q", line)
		}
	}
}

func linePattern(shown string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(shown)), "…", ".*")
}
