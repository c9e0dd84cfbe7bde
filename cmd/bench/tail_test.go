package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/mod/sumdb/note"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// growTessera adds entries to the log in dir, and returns once a checkpoint covers them.
func growTessera(t *testing.T, dir, key string, entries int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	signer, err := note.NewSigner(key)
	check(t, err)
	driver, err := posix.New(ctx, posix.Config{Path: dir})
	check(t, err)
	options := tessera.NewAppendOptions().WithCheckpointSigner(signer).WithCheckpointInterval(100 * time.Millisecond)
	appender, shutdown, _, err := tessera.NewAppender(ctx, driver, options)
	check(t, err)
	data := make([]byte, entries*tesseraEntrySize)
	_, _ = rand.Read(data) // never fails
	check(t, appendAll(ctx, appender, data))
	check(t, shutdown(ctx))
}

// This test is here because Tessera stays out of the main module.
func TestTailFollowsATesseraLog(t *testing.T) {
	dir := t.TempDir()
	check(t, build(t.Context(), dir))
	program := filepath.Join(dir, "anchord")
	config := filepath.Join(dir, "anchord.toml")
	check(t, os.WriteFile(config, fmt.Appendf(nil, configFormat+"[[relays]]\nurl = 'ws://127.0.0.1:1'\n", "0s"), 0o600))
	daemon, err := start(t.Context(), dir, nil, program, "run", "--config", config)
	check(t, err)
	defer daemon.kill()
	ready, err := daemon.awaitLog(t.Context(), readyLine)
	check(t, err)

	key, vkey, err := note.GenerateKey(rand.Reader, "log.example/a")
	check(t, err)
	var served atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.FileServer(http.Dir(fmt.Sprint(served.Load()))).ServeHTTP(w, r)
	}))
	defer server.Close()
	expect := func(code int, pattern string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, append(args, "--log-key", vkey, "--json", "--nats", ready[1])...)
		out, _ := cmd.CombinedOutput() // the code is checked
		if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile(pattern).Match(out) {
			t.Fatalf("%s: %v, and no %s in:\n%s", args, cmd.ProcessState, pattern, out)
		}
	}
	tail := strings.Fields("tail --once --state " + filepath.Join(dir, "state") + " " + server.URL)

	honest := t.TempDir()
	served.Store(honest)
	growTessera(t, honest, key, 5)
	expect(0, `"leaf_count":5\b.*"series":"log.example/a"`, tail...)
	growTessera(t, honest, key, 600)
	expect(0, `"leaf_count":605\b.*\["consistency","5",`, tail...)
	expect(0, `^$`, tail...)
	expect(0, `\["consistency","5",`, "submit", "--checkpoint", filepath.Join(honest, "checkpoint")) // the same anchor

	fork := t.TempDir()
	served.Store(fork)
	growTessera(t, fork, key, 10)
	expect(3, "stale, or was rolled back", tail...)
	growTessera(t, fork, key, 700)
	expect(1, "cannot be one log", tail...)
}
