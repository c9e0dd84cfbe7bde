package main

import (
	"context"
	"errors"
	"log/slog"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// What a service's command may exit with, besides 0.
const (
	exitLater = 75 // EX_TEMPFAIL of sysexits.h
	exitSkip  = 77 // as in Automake's and Meson's tests

	laterWait = time.Minute
)

// serve is follow with --once scope.
func (f followFlags) serve(ctx context.Context) error {
	switch {
	case f.durable == "":
		return errors.New("--once needs --durable, which names the service")
	case f.script == "" && !f.createOnly:
		return errors.New("--once needs --exec, with the command that acts")
	case len(f.states) > 0:
		return errors.New("--once acts only on complete anchors, so leave out --state")
	case f.handlers == 0:
		return errors.New("--handlers must be at least 1")
	}
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	service := client.Service{
		Name: f.durable, Source: anchor.Source(f.source), Handlers: int(f.handlers),
		Ready: f.ready(enough), Logger: logger(slog.LevelInfo),
	}
	if err := service.Validate(); err != nil {
		return err
	}
	var finished atomic.Uint64
	return f.with(func(c *client.Client) error {
		return cli.Failed(c.Serve(ctx, service, func(ctx context.Context, e client.Execution) error {
			err := runExecution(ctx, f.script, e)
			isFinished := err == nil || errors.Is(err, client.ErrSkip)
			if isFinished && finished.Add(1) == uint64(f.count) {
				enough()
			}
			return err
		}))
	})
}

func runExecution(ctx context.Context, script string, e client.Execution) error {
	resumed := "0"
	if e.Resumed {
		resumed = "1"
	}
	err := runScript(ctx, script, e.Record, "ANCHOR_EXECUTION_ID="+e.ID, "ANCHOR_RESUMED="+resumed)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case exited && exit.ExitCode() == exitLater:
		return client.Later(laterWait)
	case exited && exit.ExitCode() == exitSkip:
		return client.ErrSkip
	}
	return err
}
