package cmd_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/nostranchor/nostr-anchor/witness/ots/otstest"
)

// A bitcoinWorld is one script's calendar, and the chain that it mines.
type bitcoinWorld struct {
	chain    otstest.Chain
	calendar *otstest.Calendar
}

// calendar up|confirm|headers [FILE] starts a calendar and puts its URL in $CALENDAR,
// lets it finish its proofs, or writes its chain's headers.
func calendarCommand(ts *testscript.TestScript, _ bool, args []string) {
	w := worldOf(ts)
	switch args[0] {
	case "up":
		w.bitcoin.calendar = otstest.NewCalendar(w.t, &w.bitcoin.chain)
		ts.Setenv("CALENDAR", w.bitcoin.calendar.URL)
	case "confirm":
		w.bitcoin.calendar.Confirm()
	case "headers":
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), w.bitcoin.chain.Headers(), 0o600))
	}
}

// btcd up|submit starts a node in regtest and puts its address in $BTCD, or gives it
// the calendar's blocks. Its user is "auditor" and its password is "sesame".
func btcdCommand(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "up" {
		startBtcd(ts)
		return
	}
	for _, block := range worldOf(ts).bitcoin.chain.Blocks() {
		reply, err := callBtcd(ts, "submitblock", fmt.Sprintf(`"%x"`, block))
		if err != nil || !strings.Contains(reply, `"result":null,"error":null`) {
			ts.Fatalf("btcd did not take a block: %s %v", reply, err)
		}
	}
}

func startBtcd(ts *testscript.TestScript) {
	ctx := worldOf(ts).t.Context()
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	ts.Check(err)
	address := free.Addr().String()
	ts.Check(free.Close())
	ts.Setenv("BTCD", address)

	node := exec.CommandContext(ctx, os.Getenv("NOSTR_ANCHOR_BTCD"),
		"--regtest", "--nolisten", "--nodnsseed", "--notls", "--rpclisten="+address, "--rpcuser=auditor", "--rpcpass=sesame",
		"--datadir="+ts.MkAbs("btcd"), "--logdir="+ts.MkAbs("btcd"))
	node.Env = []string{"HOME=" + ts.MkAbs(".")}
	ts.Check(node.Start())
	ts.Defer(func() { _, _ = node.Process.Kill(), node.Wait() })
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err = callBtcd(ts, "getblockcount", ""); err == nil {
			return
		}
	}
	ts.Fatalf("btcd did not start: %v", err)
}

func callBtcd(ts *testscript.TestScript, method, params string) (string, error) {
	call := fmt.Sprintf(`{"jsonrpc": "1.0", "id": 1, "method": %q, "params": [%s]}`, method, params)
	req, err := http.NewRequestWithContext(worldOf(ts).t.Context(), http.MethodPost, "http://auditor:sesame@"+ts.Getenv("BTCD"), strings.NewReader(call))
	ts.Check(err)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	reply, err := io.ReadAll(resp.Body)
	return string(reply), errors.Join(err, resp.Body.Close())
}

// unzip FILE DIR unpacks a zip.
func unzipCommand(ts *testscript.TestScript, _ bool, args []string) {
	archive, err := zip.OpenReader(ts.MkAbs(args[0]))
	ts.Check(err)
	ts.Check(errors.Join(os.CopyFS(ts.MkAbs(args[1]), archive), archive.Close()))
}

// hasProgram answers the scripts' conditions [btcd] and [python-ots].
func hasProgram(name string) (bool, error) {
	switch name {
	case "btcd":
		return os.Getenv("NOSTR_ANCHOR_BTCD") != "", nil
	case "python-ots":
		_, err := os.Stat("/usr/lib/python3/dist-packages/opentimestamps")
		return err == nil, nil
	default:
		return false, fmt.Errorf("unknown condition %q", name)
	}
}
