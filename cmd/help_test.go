package cmd_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	commandList = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
	commandName = regexp.MustCompile(`(?m)^  (\S+)`)
)

func TestEveryCommandHasAnExample(t *testing.T) {
	bin, seen := build(t), 0
	for queue := [][]string{{"anchord"}, {"witness"}}; len(queue) > 0; queue, seen = queue[1:], seen+1 {
		path := queue[0]
		help, err := exec.CommandContext(t.Context(), filepath.Join(bin, path[0]), append(slices.Clip(path[1:]), "--help")...).Output()
		if _, examples, _ := strings.Cut(string(help), "\nExamples:\n"); err != nil || !strings.Contains(examples, strings.Join(path, " ")) {
			t.Errorf("%s --help has no example of it (%v)", path, err)
		}
		for _, name := range commandName.FindAllSubmatch(commandList.Find(help), -1) {
			queue = append(queue, append(slices.Clip(path), string(name[1])))
		}
	}
	if seen < 30 {
		t.Errorf("only %d commands were found", seen)
	}
}
