package cmd_test

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

var fencedBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// guide PAGE [PLACEHOLDER=VALUE...] follows a page of docs/ as a reader would,
// in a copy of docs/example. A toml or js block is saved under the name in its
// first line. In a console block, each "$ " line is run, and the lines after it must
// appear in its output, where "…" stands for any text. It must exit with 0
// unless it ends in "# exits N".
func guide(ts *testscript.TestScript, _ bool, args []string) {
	page, err := os.ReadFile(filepath.Join("..", "docs", args[0]))
	ts.Check(errors.Join(err, os.CopyFS(ts.MkAbs("reader"), os.DirFS("../docs/example"))))
	text := string(page)
	for _, arg := range args[1:] {
		placeholder, value, _ := strings.Cut(arg, "=")
		text = strings.ReplaceAll(text, placeholder, value)
	}
	ran := 0
	for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
		switch block[1] {
		case "toml", "js":
			name, _, _ := strings.Cut(strings.TrimLeft(block[2], "#/ "), "\n")
			ts.Check(os.WriteFile(ts.MkAbs("reader/"+name), []byte(block[2]), 0o600))
		case "console":
			for _, exchange := range strings.Split("\n"+strings.ReplaceAll(block[2], "\\\n", ""), "\n$ ")[1:] {
				follow(ts, exchange)
				ran++
			}
		}
	}
	if ran == 0 {
		ts.Fatalf("%s has no command", args[0])
	}
}

func follow(ts *testscript.TestScript, exchange string) {
	command, shown, _ := strings.Cut(strings.TrimSpace(exchange), "\n")
	_, code, _ := strings.Cut(command, "# exits ")
	ts.Logf("$ %s", command)
	err := ts.Exec("bash", "-o", "pipefail", "-c", "cd reader; exec >../output 2>&1; "+command)
	output := ts.ReadFile("output")
	ts.Logf("%s", output)
	expectCode(ts, cmp.Or(code, "0"), err)
	for line := range strings.Lines(shown) {
		if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*")).MatchString(output) {
			ts.Fatalf("the output lacks %q", line)
		}
	}
}
