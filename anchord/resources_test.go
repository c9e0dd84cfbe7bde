//go:build linux

package anchord_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

// The daemon ends when its disk is full, and says why. Nothing that it accepted
// is lost, and a start with room again carries on.
func TestAFullDisk(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	t.Run("while it is busy", func(t *testing.T) { fillDisk(t, 1) })
	t.Run("while it is idle", func(t *testing.T) { fillDisk(t, 20) })
}

func fillDisk(t *testing.T, completeFirst int64) {
	t.Parallel()
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"); err != nil {
		t.Skip("a small file system cannot be mounted:", err)
	}
	t.Cleanup(func() { must(0, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	address := freeAddress(t)
	r := newRig(t, fmt.Sprintf("data_dir = %q\nnats.listen = %q\n", disk, address)+relays(honest(t)))
	p := r.spawn().awaitReady(t)
	r.connect(address)
	durable := r.subscribe()
	accepted := 20
	r.produce(0, accepted)
	eventually(t, "work is under way", func() bool { return durable.completions.Load() >= completeFirst })

	ballast := filepath.Join(disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 8<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("the disk did not fill:", err)
	}
	for ; ; accepted++ {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		_, err := r.Enqueue(ctx, "app", []byte(requestFor(accepted)))
		if cancel(); err != nil {
			break
		}
	}
	eventually(t, "the daemon ends", p.exited)
	if log := p.log.String(); p.ProcessState.ExitCode() != 1 || !strings.Contains(log, "no space left on device") {
		t.Errorf("it ended with %s, saying:\n%s", p.ProcessState, log)
	}

	must(0, os.Remove(ballast))
	must(0, syscall.Mount("tmpfs", disk, "tmpfs", syscall.MS_REMOUNT, "size=256m"))
	r.spawn().awaitReady(t)
	r.produce(accepted, accepted+10)
	durable.awaitAll(r, accepted+10)
}

var backlog = flag.Int("backlog", 0, "anchors to owe a dead relay in TestALongBacklog")

// NATS is outside the daemon here, so that the memory is the daemon's alone.
func TestALongBacklog(t *testing.T) {
	if *backlog == 0 {
		t.Skip("give -backlog 100000")
	}
	s, up, dead := external(t, nil), honest(t), honest(t)
	dead.SetOnline(false)
	r := newRig(t, "quorum = 1\n"+using(s)+relays(up, dead))
	p := r.spawn().awaitReady(t)
	r.connect(s.ClientURL())
	awaitServed := func(target *relaytest.Relay, first, last int) {
		for n := first; n < last; n++ {
			eventually(t, "the relay has the next anchor", func() bool { return target.Holds() > n })
		}
	}
	var early int
	for part := range 10 {
		first, last := part**backlog/10, (part+1)**backlog/10
		r.submitMany(first, last)
		awaitServed(up, first, last)
		now := p.heapKB()
		t.Logf("%d owed: %d MB", last, now>>10)
		if early = cmp.Or(early, now); now > 2*early {
			t.Errorf("memory has grown from %d to %d KB", early, now)
		}
	}
	dead.SetOnline(true)
	awaitServed(dead, 0, *backlog)
	for n := range *backlog {
		r.await(idOf(n), "complete served,served")
	}
	t.Logf("caught up: %d MB", p.heapKB()>>10)
}

// heapKB leaves out the mapped files, which the kernel can take back.
func (p *process) heapKB() int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)))
	return must(strconv.Atoi(string(regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(status)[1])))
}
