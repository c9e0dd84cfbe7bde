package config_test

import (
	"os"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
)

func TestUnknownVariables(t *testing.T) {
	for variable, want := range map[string]string{
		"ANCHORD_RELAY=wss://a.example":         "did you mean ANCHORD_RELAYS?",
		"ANCHORD_RELAYS_0_URL=wss://a.example":  "did you mean ANCHORD_RELAYS?",
		"ANCHORD_NATS_PASWORD=sesame":           "did you mean ANCHORD_NATS_PASSWORD?",
		"ANCHORD_TOKEN=sesame":                  "did you mean ANCHORD_NATS_TOKEN?",
		"ANCHORD_quorum=2":                      "did you mean ANCHORD_QUORUM?",
		"ANCHORD_CONFG=a.toml":                  "did you mean ANCHORD_CONFIG?",
		"ANCHORD_COLOUR=red":                    "remove it",
		"ANCHORD_HTTP_PORT=8080":                "is unknown",
		"ANCHORD_RELAY=":                        "",
		"ANCHORD_NATS_TOKEN=sesame":             "",
		"ANCHORD_CONFIG=a.toml":                 "",
		"ANCHORD_SERVICE_HOST=10.0.0.1":         "",
		"ANCHORD_SERVICE_PORT_HTTP=8462":        "",
		"ANCHORD_PORT=tcp://10.0.0.1:8462":      "",
		"ANCHORD_PORT_8462_TCP_ADDR=10.0.0.1":   "",
		"ANCHORD_NATS_PORT=tcp://10.0.0.2:4222": "",
		"ANCHORD_NATS_SERVICE_PORT=4222":        "",
	} {
		t.Run(variable, func(t *testing.T) {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
			c, err := config.Load("", func(asked string) string {
				if asked != name {
					return ""
				}
				return os.Getenv(asked)
			})
			if err != nil {
				t.Fatal(err)
			}
			got := strings.Join(c.Warnings(), "\n")
			if (got == "") != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "sesame") {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestTokensThatWouldCrossANetworkInTheClear(t *testing.T) {
	client := "\n[[api.clients]]\nsource = 'ci'\ntoken_sha256 = '" + strings.Repeat("ab", 32) + "'"
	for api, isExposed := range map[string]bool{
		"listen = '0.0.0.0:8464'":   true,
		"listen = '192.0.2.1:8464'": true,
		"listen = 8464":             false,
		"listen = '0.0.0.0:8464'\ntls_cert = 'c'\ntls_key = 'k'": false,
	} {
		c, err := load(t, "[api]\n"+api+client, noEnv)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(c.Warnings(), "\n"); strings.Contains(got, "tokens cross the network unencrypted") != isExposed {
			t.Errorf("%s: got %q", api, got)
		}
	}
}
