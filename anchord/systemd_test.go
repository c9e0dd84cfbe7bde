//go:build linux

package anchord_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

// A manager is systemd's end of the notify socket.
type manager struct {
	*testing.T
	socket  *net.UnixConn
	process *process
}

// manage runs the real binary as a service with a watchdog.
func (r *rig) manage() *manager {
	// Not in the test's own folder, whose name may be too long for a socket.
	name := filepath.Join(must(os.MkdirTemp(programDir, "")), "notify")
	m := &manager{T: r.T, socket: must(net.ListenUnixgram("unixgram", &net.UnixAddr{Name: name}))}
	m.process = launch([]string{"XDG_STATE_HOME=" + r.dir, "ANCHORD_HTTP_LISTEN=127.0.0.1:0", "NOTIFY_SOCKET=" + name, "WATCHDOG_USEC=1000000"},
		program(), "run", "--config", r.options().ConfigFile)
	r.stop = func() { r.nc.Close(); m.process.kill(); _ = m.socket.Close() }
	return m
}

// until returns the messages up to the first that has the text.
func (m *manager) until(text string) (heard string) {
	m.Helper()
	must(0, m.socket.SetReadDeadline(time.Now().Add(patience)))
	for buffer := make([]byte, 4096); !strings.Contains(heard, text); {
		n, err := m.socket.Read(buffer)
		if err != nil {
			m.Fatalf("no %s: %v\n%s", text, err, m.process.log.String())
		}
		heard += string(buffer[:n]) + "\n"
	}
	return heard
}

func (m *manager) reload() string {
	must(0, m.process.Process.Signal(syscall.SIGHUP))
	m.until("RELOADING=1")
	return m.until("READY=1")
}

func TestTheWatchdogIsFedWhileARestartWouldNotHelp(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	config := tempFile(t, fmt.Appendf(nil, "listen: %s\njetstream {store_dir: %q}", address, t.TempDir()))
	server := launch([]string{asServer + "=" + config}, must(os.Executable()))
	t.Cleanup(server.kill)
	server.await(t, "Server is ready")
	r := newRig(t, fmt.Sprintf("nats.url = %q\n", address)+relays(relaytest.Scripted(t, relaytest.Script{})))
	m := r.manage()
	if heard := m.until("READY=1"); strings.Contains(heard, "WATCHDOG") {
		t.Error("before it was ready, it said", heard)
	}
	r.connect(address)
	r.submit(requestFor(1)) // with no retry: ready means that it takes requests
	r.await(idOf(1), "complete served")
	m.until("WATCHDOG=1")

	// JetStream answers nothing, as in a cluster with no quorum. A restart would not help.
	must(0, server.Process.Signal(syscall.SIGSTOP))
	m.process.await(t, "the journal cannot be read")
	for range 4 {
		m.until("WATCHDOG=1")
	}
	if log := m.process.log.String(); strings.Contains(log, "the watchdog is not fed") {
		t.Error(log)
	}
	must(0, server.Process.Signal(syscall.SIGCONT))
	m.until("WATCHDOG=1")

	must(0, m.process.Process.Signal(syscall.SIGTERM))
	m.until("STOPPING=1")
	if <-m.process.ended; !m.process.ProcessState.Success() {
		t.Error(m.process.ProcessState)
	}
}

func TestSIGHUPReloadsRelaysAndQuorum(t *testing.T) {
	t.Parallel()
	a, b, c := relaytest.Scripted(t, relaytest.Script{}), relaytest.Scripted(t, relaytest.Script{}), relaytest.Scripted(t, relaytest.Script{})
	address := freeAddress(t)
	base := fmt.Sprintf("nats.listen = %q\nlocal_relay.listen = '127.0.0.1:0'\n", address)
	r := newRig(t, base+relays(a))
	m := r.manage()
	m.until("READY=1")
	r.connect(address)
	expect := func(n int, want string, quorum int) {
		t.Helper()
		r.submit(requestFor(n))
		if got := r.await(idOf(n), want).Policy.Quorum; got != quorum {
			t.Errorf("anchor %d has the quorum %d, want %d", n, got, quorum)
		}
	}
	expect(1, "complete served", 1)

	r.configure(base + "quorum = 'all'\ncheckpoint.interval = '2h'\n" + relays(a, b, c))
	m.reload()
	m.process.await(t, "keys=[checkpoint.interval]")
	expect(2, "complete served,served,served", 3)

	r.configure(base + "quorum = 4\n" + relays(a, b))
	if heard := m.reload(); !strings.Contains(heard, "4 cannot be reached") {
		t.Error("systemd was told only", heard)
	}
	expect(3, "complete served,served,served", 3)

	r.configure(base + "quorum = 1\n" + relays(b, c))
	m.reload()
	expect(4, "complete served,served", 1)
	if a.Holds() != 3 || len(must(r.Overview(t.Context())).Relays) != 2 {
		t.Error("the relay that was removed is still in use")
	}

	// A file that was cut short must not quietly send anchors to a relay of our own.
	r.configure(base)
	if heard := m.reload(); !strings.Contains(heard, "lists no relay") {
		t.Error("systemd was told only", heard)
	}
	expect(5, "complete served,served", 1)
}
