package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A process is a child whose standard error goes to a file.
type process struct {
	name, log string
	cmd       *exec.Cmd
	started   time.Time
	// exited is closed once took and the command's ProcessState are set.
	exited chan struct{}
	took   time.Duration
}

// start runs a program with its log in dir.
func start(ctx context.Context, dir string, stdout io.Writer, program string, args ...string) (*process, error) {
	name := filepath.Base(program)
	logFile, err := os.CreateTemp(dir, name+"-*.log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = logFile.Close() }()

	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = stdout, logFile
	// These would override the configuration, and could point at a real server.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ANCHORD_") })
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p := &process{name: name, log: logFile.Name(), cmd: cmd, started: time.Now(), exited: make(chan struct{})}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended
		p.took = time.Since(p.started)
		close(p.exited)
	}()
	return p, nil
}

// awaitLog waits for the log to match pattern, and returns the groups.
func (p *process) awaitLog(ctx context.Context, pattern *regexp.Regexp) (groups []string, err error) {
	err = poll(ctx, 5*time.Millisecond, func() (bool, error) {
		select {
		case <-p.exited:
			return false, p.exitError()
		default:
		}
		text, err := os.ReadFile(p.log)
		groups = pattern.FindStringSubmatch(string(text))
		return groups != nil, err
	})
	if err != nil {
		return nil, err
	}
	return groups[1:], nil
}

// wait returns the peak memory of a process that is going to end, and an error
// unless it exits 0. The peak goes with the process, so it is read all along.
func (p *process) wait() (peakMB float64, err error) {
	for tick := time.Tick(5 * time.Millisecond); ; {
		if mb, err := p.peakMB(); err == nil {
			peakMB = mb
		}
		select {
		case <-tick:
		case <-p.exited:
			if !p.cmd.ProcessState.Success() {
				return 0, p.exitError()
			}
			return peakMB, nil
		}
	}
}

// stop asks the process to end, and is otherwise like wait.
func (p *process) stop() (peakMB float64, err error) {
	before, unread := p.peakMB() // it may be gone before wait looks
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(patience, p.kill).Stop()
	peakMB, err = p.wait()
	return max(before, peakMB), cmp.Or(err, unread)
}

// kill ends the process if it still runs.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

func (p *process) exitError() error {
	return fmt.Errorf("%s ended (%v): %s", p.name, p.cmd.ProcessState, p.lastLogLine())
}

func (p *process) lastLogLine() []byte {
	text, _ := os.ReadFile(p.log)
	text = bytes.TrimSpace(text)
	return text[bytes.LastIndexByte(text, '\n')+1:]
}
