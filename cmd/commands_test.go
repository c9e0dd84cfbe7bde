package cmd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A release's commands.txt has a line for each command and each flag:
//
//	witness export
//	witness export --offline
//	witness export --out -o VALUE
func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	lists, err := filepath.Glob("testdata/released/*/commands.txt")
	if err != nil || len(lists) == 0 {
		t.Fatalf("no release has a list of commands (%v)", err)
	}
	today := newPrograms(t, build(t))
	for _, list := range lists {
		text, err := os.ReadFile(list)
		if err != nil || len(text) == 0 {
			t.Fatalf("%s is empty or unreadable (%v)", list, err)
		}
		for line := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n") {
			if !today.keep(line) {
				t.Errorf("%s: %q is gone or changed", list, line)
			}
		}
	}
}

// programs answers questions about the anchord and witness in one folder. Every
// call has --help, so no command does its work.
type programs struct {
	t     *testing.T
	bin   string
	helps map[string]string // by command
}

func newPrograms(t *testing.T, bin string) *programs {
	t.Helper()
	return &programs{t: t, bin: bin, helps: map[string]string{}}
}

func (p *programs) ask(command string, flags ...string) (output string, ok bool) {
	words := slices.Concat(strings.Fields(command), []string{"--help"}, flags)
	cmd := exec.CommandContext(p.t.Context(), filepath.Join(p.bin, words[0]), words[1:]...)
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func (p *programs) help(command string) string {
	if p.helps[command] == "" {
		p.helps[command], _ = p.ask(command)
	}
	return p.helps[command]
}

// keep reports whether a line of commands.txt still holds.
func (p *programs) keep(line string) bool {
	command, flag, isFlag := strings.Cut(line, " --")
	if !isFlag {
		// For a command that it lacks, cobra may print the help of the one above.
		return regexp.MustCompile(`Usage:\n  ` + command + `\s`).MatchString(p.help(command))
	}
	words := strings.Fields(flag)
	name := words[0]
	hadShorthand := len(words) > 1 && strings.HasPrefix(words[1], "-")
	if hadShorthand && words[1] != p.shorthand(command, name) {
		return false
	}
	exists, takesValue := p.tryFlag(command, name)
	return exists && takesValue == slices.Contains(words, "VALUE")
}

// tryFlag asks the parser and not the help, which leaves out hidden flags.
func (p *programs) tryFlag(command, name string) (exists, takesValue bool) {
	output, ok := p.ask(command, "--"+name)
	takesValue = strings.Contains(output, "flag needs an argument")
	return ok || takesValue, takesValue
}

// flagInHelp matches a flag's shorthand, if it has one, and its name.
var flagInHelp = regexp.MustCompile(`(?m)^  (?:(-\w), |    )--([\w-]+)`)

func (p *programs) shorthand(command, name string) string {
	for _, flag := range flagInHelp.FindAllStringSubmatch(p.help(command), -1) {
		if flag[2] == name {
			return flag[1]
		}
	}
	return ""
}

// list returns the lines of commands.txt for a command and those below it, as
// far as the help shows them.
func (p *programs) list(command string) []string {
	lines := []string{command}
	_, flags, _ := strings.Cut(p.help(command), "\nFlags:\n")
	for _, flag := range flagInHelp.FindAllStringSubmatch(flags, -1) {
		shorthand, name := flag[1], flag[2]
		line := strings.TrimSpace(command + " --" + name + " " + shorthand)
		if _, takesValue := p.tryFlag(command, name); takesValue {
			line += " VALUE"
		}
		lines = append(lines, line)
	}
	for _, name := range commandName.FindAllStringSubmatch(commandList.FindString(p.help(command)), -1) {
		lines = append(lines, p.list(command+" "+name[1])...)
	}
	return lines
}
