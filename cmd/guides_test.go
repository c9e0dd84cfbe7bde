package cmd_test

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestGuides follows the README and each page of docs/guides from an empty folder.
// .ci/packages runs it again on installed programs.
func TestGuides(t *testing.T) {
	runScripts(t, "testdata/guides", func(env *testscript.Env) error {
		// A reader's commands find the daemon at its configured addresses, so port 0 will not do.
		for _, server := range []string{"NATS", "HTTP", "LOCAL_RELAY", "API"} {
			address, err := unusedAddress()
			if err != nil {
				return err
			}
			env.Setenv(server+"_ADDRESS", address)
			if server != "API" {
				env.Setenv("ANCHORD_"+server+"_LISTEN", address)
			}
		}
		return nil
	})
}

var portsTried atomic.Int32

// unusedAddress chooses a port below those that the system hands out, so that no other
// test can be given it before the daemon listens there.
func unusedAddress() (address string, err error) {
	for range 100 {
		port := 20_000 + os.Getpid()%100*100 + int(portsTried.Add(1))
		address = fmt.Sprint("127.0.0.1:", port)
		var probe net.Listener
		if probe, err = net.Listen("tcp", address); err == nil { //nolint:noctx // it does not wait
			return address, probe.Close()
		}
	}
	return "", err
}
