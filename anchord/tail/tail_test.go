package tail_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/anchord/tail"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// A rig is a log, and a daemon that checks each head's proof from the last.
type rig struct {
	*testing.T
	dir          string
	copyTruncate bool
	away         bool
	heads        []string
	last         request.Request
}

func (r *rig) shell(script string) {
	cmd := exec.CommandContext(r.Context(), "sh", "-ec", script)
	cmd.Dir = r.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (r *rig) submit(_ context.Context, head request.Request) (record.Stored, error) {
	if r.away {
		return record.Stored{}, errors.New("away")
	}
	if err := head.Claim("app").CheckConsistency(head.Consistency); err != nil {
		r.Error(err)
	}
	if head.Series == r.last.Series && (len(head.Consistency) != 1 || head.Consistency[0].Root != r.last.Root) {
		r.Errorf("the head at %d has no proof from the last", head.Passport.LeafCount)
	}
	r.last = head
	r.heads = append(r.heads, fmt.Sprint(head.Series, "@", head.Passport.LeafCount))
	return record.Stored{}, nil
}

// look is a run of its own, so each is also a restart.
func (r *rig) look() error {
	return tail.Run(r.Context(), tail.Options{
		Log: filepath.Join(r.dir, "a.log"), StateFile: filepath.Join(r.dir, "state"), Source: "app", Series: "s", CopyTruncate: r.copyTruncate,
		Submit: r.submit, Anchored: func(record.Stored) {}, Logger: slog.New(slog.DiscardHandler),
	})
}

func TestWhatBecomesOfALog(t *testing.T) {
	const overwrite = "printf X | dd of=a.log bs=1 conv=notrunc seek="
	for name, c := range map[string]struct {
		// A look follows each step. The log starts with the lines 1 to 5000.
		steps        []string
		copyTruncate bool
		want         string
	}{
		"idle":                         {[]string{"true", "touch a.log"}, false, ""},
		"half a line":                  {[]string{"printf 'x\\ny' >>a.log", "printf z >>a.log", "echo >>a.log"}, false, "s@5001 s@5002"},
		"renamed":                      {[]string{"mv a.log b", "touch a.log; echo late >>b", "echo later >>b; echo new >a.log"}, false, "s@5001 s@5002 s/2@1"},
		"compressed":                   {[]string{"echo x >>a.log; mv a.log a.log.1; echo new >a.log; gzip a.log.1"}, false, "s@5001 s/2@1"},
		"restored":                     {[]string{"cp a.log b; echo x >>b; mv b a.log"}, false, "s@5001"},
		"cut":                          {[]string{"cp a.log a.log.1; echo new >a.log"}, false, "rewritten"},
		"cut as stated":                {[]string{"echo x >>a.log; cp a.log a.log.1; seq 6001 15000 >a.log"}, true, "s@5001 s/2@9000"},
		"cut with no copy":             {[]string{": >a.log", "echo new >a.log"}, true, "s/2@1"},
		"last lines dropped":           {[]string{"cp a.log a.log.1; seq 4000 >a.log"}, true, "rewritten"},
		"first byte":                   {[]string{overwrite + "0; echo x >>a.log", "true"}, true, "rewritten rewritten"},
		"middle byte":                  {[]string{overwrite + "12000; touch -t 203001010000 a.log"}, false, "rewritten"},
		"edited with a copy":           {[]string{"sed -i.bak s/^2500/0000/ a.log"}, false, "rewritten"},
		"a line dropped with a copy":   {[]string{"sed -i.bak 3d a.log"}, false, "rewritten"},
		"middle byte, and then growth": {[]string{overwrite + "12000; touch -t 203001010000 a.log", "echo x >>a.log"}, false, "rewritten rewritten"},
		"middle byte, put back":        {[]string{"cp a.log b; " + overwrite + "12000; touch -t 203001010000 a.log", "cat b >a.log; echo x >>a.log"}, false, "rewritten s@5001"},
		"compressed first":             {[]string{"mv a.log a.log.1; gzip a.log.1; echo new >a.log"}, false, "s/2@1"},
		"replaced":                     {[]string{"echo new >b; mv b a.log"}, false, "rewritten"},
		"old lines are unread":         {[]string{overwrite + "12000; echo x >>a.log"}, false, "s@5001"},
		"daemon away": {
			[]string{"echo x >>a.log # away", "echo y >>a.log # away", "mv a.log a.log.1; echo new >a.log # away", "rm a.log.1; echo z >>a.log"},
			false, "s@5001 s@5002 s/2@1 s/2@2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &rig{T: t, dir: t.TempDir(), copyTruncate: c.copyTruncate}
			for _, step := range append([]string{"seq 5000 >a.log"}, c.steps...) {
				r.shell(step)
				r.away = strings.HasSuffix(step, "# away")
				err := r.look()
				if errors.Is(err, tail.ErrRewritten) {
					r.heads = append(r.heads, "rewritten")
				} else if r.away != errors.Is(err, tail.ErrUnsettled) || !r.away && err != nil {
					t.Fatalf("after %q: %v", step, err)
				}
			}
			if got := strings.Join(r.heads, " "); got != strings.TrimSpace("s@5000 "+c.want) {
				t.Errorf("got %q", got)
			}
		})
	}
}

// The sample is frozen: every later release must go on from it.
func TestTheFirstStateFormatIsRead(t *testing.T) {
	sample, err := os.ReadFile("testdata/state-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, dir: t.TempDir()}
	r.shell("seq 7 >a.log")
	for _, c := range []struct{ old, new, want string }{
		{`"tail_version": 1`, `"tail_version": 2`, "knows version 1"},
		{`"leaf_count": 5`, `"leaf_count": 4`, "damaged"},
		{`"name": "s"`, `"name": "t"`, "its own --state"},
		{"", "", "<nil>"},
	} {
		if err := os.WriteFile(filepath.Join(r.dir, "state"), []byte(strings.Replace(string(sample), c.old, c.new, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(r.look()); !strings.Contains(got, c.want) {
			t.Errorf("got %s; want %s", got, c.want)
		}
	}
	if got := strings.Join(r.heads, " "); got != "s@5 s@7" {
		t.Errorf("got %q", got)
	}
}
