package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
)

func noEnv(string) string { return "" }

func load(t *testing.T, text string, getenv func(string) string) (*config.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Mkdir("etc", 0o700), os.WriteFile("etc/a.toml", []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return config.Load("etc/a.toml", getenv)
}

func TestExamplesLoad(t *testing.T) {
	files, err := filepath.Glob("../../../configs/*.toml")
	if err != nil || len(files) == 0 {
		t.Fatal("no examples:", err)
	}
	for _, file := range files {
		if strings.HasPrefix(filepath.Base(file), "policy") {
			continue // an auditor's, which witness loads
		}
		c, err := config.Load(file, noEnv)
		if err != nil {
			t.Fatal(err)
		}
		if p := c.Policy(c.Relays); p.Quorum != 2 || len(p.Relays) != 3 {
			t.Errorf("%s gives %+v", file, p)
		}
	}
}

func TestDefaultsStayOnLoopback(t *testing.T) {
	c, err := config.Load("", noEnv)
	if err != nil {
		t.Fatal(err)
	}
	if !c.NATS.Embedded() || c.NATS.Sync.Interval != 0 || len(c.Relays) != 0 ||
		!c.NATS.Listen.IsLoopback() || !c.HTTP.Listen.IsLoopback() || !c.LocalRelay.Listen.IsLoopback() {
		t.Errorf("got %+v", c)
	}
}

func TestOrdinarySpellings(t *testing.T) {
	c, err := load(t, "\ufeff"+strings.ReplaceAll(`
key_file = "key"
data_dir = "/ignored"
quorum = "2"
require = "ACK"
relays = [{url = "A.example:443/", rate = "2 / 3m"}, {url = "https://b.example", rate = "720/hour"}]
http.listen = 9000
[nats]
url = ""
listen = ":4333"
sync = "2m"
[batch]
window = "0s"
[tsa]
url = ""
`, "\n", "\r\n"), func(name string) string { return map[string]string{"ANCHORD_DATA_DIR": "here"}[name] })
	if err != nil {
		t.Fatal(err)
	}
	p := c.Policy(c.Relays)
	if c.KeyFile != "etc/key" || c.DataDir != "here" || p.Quorum != 2 || p.Require != "ack" ||
		p.Relays[0].URL != "wss://a.example" || c.Relays[0].Rate.Gap != 90*time.Second || c.Relays[1].Rate.Gap != 5*time.Second ||
		c.HTTP.Listen != "127.0.0.1:9000" || c.NATS.Listen != "127.0.0.1:4333" || c.NATS.Sync.Interval != 2*time.Minute {
		t.Errorf("got %+v", c)
	}
}

func TestVariablesOverrideTheFile(t *testing.T) {
	variables := map[string]string{
		"ANCHORD_RELAYS": "b.example, c.example", "ANCHORD_QUORUM": "all", "ANCHORD_BATCH_WINDOW": "5s",
		"ANCHORD_KEY_FILE": "here", "ANCHORD_HTTP_HOSTS": "https://D.example/,e.example",
	}
	getenv := func(name string) string { return variables[name] }
	const file = "quorum = 1\nkey_file = 'key'\n[[relays]]\nurl = 'a.example'\nrate = '1/s'"
	c, err := load(t, file, getenv)
	if err != nil {
		t.Fatal(err)
	}
	if p := c.Policy(c.Relays); p.Quorum != 2 || p.Relays[0].URL != "wss://b.example" || c.Relays[0].Rate.Gap != 0 ||
		c.Batch.Window.Duration != 5*time.Second || c.KeyFile != "here" || c.HTTP.Hosts[0] != "d.example" {
		t.Errorf("got %+v", c)
	}
	variables["ANCHORD_RELAYS"] = "ftp://me:sesame@b"
	if _, err := load(t, file, getenv); err == nil || err.Error() != "ANCHORD_RELAYS: relays[1].url: a relay URL starts with wss:// or ws://" {
		t.Error(err)
	}
}

func TestFaultsNameTheFileLineAndKey(t *testing.T) {
	const a, b = "[[relays]]\nurl = 'wss://a.example'\n", "[[relays]]\nurl = 'wss://b.example'\n"
	const input = "[[inputs]]\nsubject = 'a'\nsource = 'app'\npassport = 'rfc6962'\n"
	for text, want := range map[string]string{
		"\nquorom = 2":                                `:2: quorom: unknown key; did you mean "quorum"?`,
		"[nats]\nquorum = 2":                          ":2: nats.quorum: unknown key; it belongs above the first [table]",
		"\n[[relay]]\nurl = 'wss://a'":                `:2: relay: unknown key; did you mean "relays"?`,
		"\nnat.url = 'a'":                             `:2: nat: unknown key; did you mean "nats"?`,
		"relays = 'wss://a'":                          ":1: relays: write each one as its own table",
		"relays = ['wss://a']":                        ":1: relays[1]: write each one as its own table",
		"quorum = 0":                                  ":1: quorum: must be a number from 1 up",
		"quorum = 1.5":                                ":1: quorum: must be a number from 1 up",
		"quorum = 1\nquorum = 2":                      ":2: quorum: not valid TOML",
		"quorum = 2":                                  ":1: quorum: 2 cannot be reached",
		"quorum = 3\n" + a + b:                        ":1: quorum: 3 cannot be reached",
		"require = 'serve'":                           `:1: require: unknown value "serve"; did you mean "served"?`,
		"data_dir = true":                             ":1: data_dir: must be text in quotes",
		a + "[[relays]]\nurl = 'ftp://b'":             ":4: relays[2].url: a relay URL starts with",
		a + "[[relays]]\nrate = '1/s'":                ":3: relays[2].url: missing",
		a + "rate = '6'":                              `:3: relays[1].rate: "6" is not a rate`,
		a + "[[relays]]\nurl = 'A.example/'":          ":4: relays[2].url: wss://a.example is the same relay as relays[1]",
		"[nats]\nlisten = '0.0.0.0:4222'":             ":2: nats.listen: is not on loopback",
		"[nats]\nprefix = 'a.>'":                      ":2: nats.prefix: must be tokens",
		"[nats]\nsync = 'never'":                      `:2: nats.sync: must be "always" or an interval`,
		"[nats]\ntoken = sesame":                      ":2: token: not valid TOML",
		"[nats]\npassword = 'sesame'":                 ":2: nats.password: needs a user",
		"[nats]\nurl = 'nats://u:1/sesame@h'":         ":2: nats.url: not a NATS URL",
		"[nats]\nurl = 'u:a@sesame#b@h'":              ":2: nats.url: not a NATS URL",
		"[http]\nhosts = 'a'":                         ":2: http.hosts: must be a list",
		"[http]\nhosts = ['*']":                       ":2: http.hosts[1]: must be one host's name",
		input + "root = '$.head.hash'":                `:5: inputs[1].root: "$.head.hash" is not a JSON pointer`,
		input:                                         ":1: inputs[1].root: missing",
		input + "root = 'a'\n" + input + "root = 'a'": ":8: inputs[2].source: inputs[1] has it too",
		"[[inputs]]\nsubject = '*.journal.>'":         ":2: inputs[1].subject: takes in the daemon's",
		"[[inputs]]\nsubject = 'a'":                   ":1: inputs[1].passport: missing",
		"[[inputs]]\npassport = {constructoin = 'a'}": ":2: inputs[1].passport: ",
		strings.Replace(input, "'app'", "'_batch'", 1) + "root = 'a'": `:3: inputs[1].source: "_batch"`,
		"[nats]\nreplicas = 3":         ":2: nats.replicas: needs a cluster",
		"[nats]\nreplicas = 0":         ":2: nats.replicas: must be a number from 1 to 5",
		"[reread]\ninterval = 'daily'": `:2: reread.interval: "daily" is not a duration`,
		"[batch]\nwindow = '1h'":       ":2: batch.window: is longer than the limit",

		"quorum = 1\nQuorum = 2":                    `:2: Quorum: unknown key; did you mean "quorum"?`,
		a + b + "opertor = 'x'":                     `:5: relays[2].opertor: unknown key; did you mean "operator"?`,
		"relays = [\n{url = 'a'},\n{uri = 'b'},\n]": `:3: relays[2].uri: unknown key; did you mean "url"?`,
		a + "tls_cert = 'api.crt'":                  ":3: relays[1].tls_cert: unknown key; the choices are url, operator, rate (there is such a key under [nats] and [api])",
		"[api]\nlisten = 8462":                      ":2: api.listen: is the status page's address",
		"key_file = 'k'\nrelays = [[{url = 'a'}]]":  ":2: relays: write each one as its own table",
		"nats = 'sesame'":                           ":1: nats: must be a table, headed [nats]",
		"[[nats]]\ntoken = 'sesame'":                ":1: nats: must be a table, headed [nats]",
		"[nats.token]\nvalue = 'sesame'":            ":1: nats.token: must be text in quotes",
		"[ots]\ncalendars = 'https://a.example'":    ":2: ots.calendars: must be a list",
		"[http]\nhosts = [\n'a.example',\n'*',\n]":  ":4: http.hosts[2]: must be one host's name",

		"quorum = 2\n" + a + "operator = 'x y'\n" + b + "operator = 'X\u00a0Y'": ":1: quorum: 2 cannot be reached",
	} {
		if _, err := load(t, text, noEnv); err == nil || !strings.HasPrefix(err.Error(), "etc/a.toml"+want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestSizes(t *testing.T) {
	for value, want := range map[string]config.Size{`"10GiB"`: 10 << 30, `"500 mb"`: 500e6, `1048576`: 1 << 20, `0`: 0} {
		c, err := load(t, "nats.max_bytes = "+value, noEnv)
		if err != nil || c.NATS.MaxBytes != want {
			t.Errorf("%s: got %+v, %v", value, c, err)
		}
	}
	for value, want := range map[string]string{`10`: "with a unit", `-1`: "not a size", `"lots"`: "not a size", `"9EiB"`: "not a size"} {
		_, err := load(t, "nats.max_bytes = "+value, noEnv)
		if err == nil || !strings.Contains(err.Error(), "a.toml:1: nats.max_bytes") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", value, err)
		}
	}
}
