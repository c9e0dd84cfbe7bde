//go:build linux

package cmd_test

import (
	"bufio"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

// A tenantDaemon is an instance of anchord@.service, with the example configuration.
type tenantDaemon struct {
	*service
	bin, config, signer string
}

func startTenantDaemon(t *testing.T, bin, natsURL, name, key string) tenantDaemon {
	t.Helper()
	s := newService(t, "anchord@.service", bin)
	s.variables = strings.NewReplacer("%i", name)
	example, err := os.ReadFile("../configs/tenant.toml")
	s.check(err)
	config := strings.NewReplacer("acme", name, "ACME", strings.ToUpper(name), "nats://127.0.0.1:4222", natsURL).Replace(string(example))
	config = regexp.MustCompile(`wss://[^"]+`).ReplaceAllStringFunc(config, func(string) string {
		return relaytest.Scripted(t, relaytest.Script{}).URL()
	})
	file := "etc/anchord/tenants/" + name + "/anchord.toml"
	s.write(file, config)
	s.write("credentials/key", key)

	words := s.words("ExecStart")
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Env = append(s.words("Environment"), "ANCHORD_HTTP_LISTEN=127.0.0.1:0")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stderr, err := cmd.StderrPipe()
	s.check(err)
	s.check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's end has stopped it

	ready := regexp.MustCompile(`msg=ready signer=(\S+)`)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		t.Log(lines.Text())
		if found := ready.FindStringSubmatch(lines.Text()); found != nil {
			return tenantDaemon{s, bin, s.root + "/" + file, found[1]}
		}
	}
	t.Fatal("the daemon did not start")
	return tenantDaemon{}
}

func (d tenantDaemon) anchord(args ...string) string {
	d.Helper()
	out, err := exec.CommandContext(d.Context(), d.bin+"/anchord", append(args, "--config", d.config)...).CombinedOutput()
	if err != nil {
		d.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestTwoTenantsDaemonsShareAServerAndNothingElse(t *testing.T) {
	bin := build(t)
	nats, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	if err != nil {
		t.Fatal(err)
	}
	nats.Start()
	t.Cleanup(func() { nats.Shutdown(); nats.WaitForShutdown() })
	if !nats.ReadyForConnections(patience) {
		t.Fatal("the NATS server did not start")
	}
	daemons := map[string]tenantDaemon{
		"acme":   startTenantDaemon(t, bin, nats.ClientURL(), "acme", strings.Repeat("01", 32)),
		"globex": startTenantDaemon(t, bin, nats.ClientURL(), "globex", strings.Repeat("02", 32)),
	}
	// Both are given one claim, which on a shared journal would have one event.
	for name, d := range daemons {
		for _, scope := range []string{"shared", "of-" + name} {
			d.anchord("submit", "--root", strings.Repeat("ab", 32), "--construction", "rfc6962", "--scope", scope, "--wait")
		}
	}
	for name, other := range map[string]string{"acme": "globex", "globex": "acme"} {
		d := daemons[name]
		journal := d.anchord("export")
		if !strings.Contains(journal, "of-"+name) || strings.Contains(journal, "of-"+other) {
			t.Errorf("the journal of %s is:\n%s", name, journal)
		}
		if shared := d.anchord("list", "--scope", "shared", "--json"); !strings.Contains(shared, d.signer) || d.signer == daemons[other].signer {
			t.Errorf("%s, whose key is %s, lists:\n%s", name, d.signer, shared)
		}
		_, err := os.Stat(d.root + "/state/" + d.words("StateDirectory")[0] + "/index.db")
		d.check(err)
	}
}

func TestTheTenantsUnitDiffersOnlyInItsPaths(t *testing.T) {
	single, template := newService(t, "anchord.service", ""), newService(t, "anchord@.service", "")
	if len(single.options) != len(template.options) {
		t.Fatal("one has an option that the other lacks")
	}
	asSingle := strings.NewReplacer("/tenants/%i", "", "-tenants/%i", "")
	for i, want := range single.options {
		got := template.options[i]
		if got.Name != want.Name || got.Section != "Unit" && asSingle.Replace(got.Value) != want.Value {
			t.Errorf("it has %v for %v", got, want)
		}
	}
}
