package anchord_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// A party is one account's connection to a server that has the example accounts.
type party struct {
	*client.Client
	nc *nats.Conn
}

const accountsFile = "../configs/nats-accounts.conf"

// sourceOf gives the source of each account's calls, and of the consumer that has its name.
var sourceOf = map[string]anchor.Source{"billing": "billing", "payouts": "payouts", "mailer": "billing"}

// withAccounts runs a daemon on the example accounts.
func withAccounts(t *testing.T, config string, newerAcks bool) (*rig, map[string]party) {
	t.Helper()
	users := []string{"billing", "mailer", "payouts"}
	for _, user := range users {
		t.Setenv(strings.ToUpper(user)+"_PASSWORD", "sesame-"+user)
	}
	// The daemon's password is set as the file's own comment shows.
	example := regexp.MustCompile(`export ANCHORD_PASSWORD='(.*)'`).FindSubmatch(must(os.ReadFile(accountsFile)))
	t.Setenv("ANCHORD_PASSWORD", string(example[1]))
	s := external(t, func(o *server.Options) {
		store := o.StoreDir
		o.StoreDir = ""
		must(0, o.ProcessConfigFile(accountsFile))
		o.FeatureFlags = map[string]bool{server.FeatureFlagJsAckFormatV2: newerAcks}
		o.Port, o.StoreDir = server.RANDOM_PORT, store
	})
	r := start(t, using(s)+"nats.user = 'anchord'\nnats.password = '12345678'\n"+config)
	parties := map[string]party{}
	for _, user := range users {
		nc := must(nats.Connect(s.ClientURL(), nats.UserInfo(user, "sesame-"+user), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
		t.Cleanup(nc.Close)
		parties[user] = party{must(client.New(nc, client.Options{Domain: "anchord", Source: sourceOf[user]})), nc}
	}
	for _, name := range append(users, "other") {
		ctx, made := context.WithCancel(t.Context())
		must(0, r.Follow(ctx, client.FollowOptions{Durable: name, Source: sourceOf[name], Ready: made}, nil))
	}
	return r, parties
}

func TestEachAccountCanDoItsJob(t *testing.T) {
	t.Run("by default", func(t *testing.T) { doEachJob(t, false) })
	t.Run("with js_ack_fc_v2", func(t *testing.T) { doEachJob(t, true) })
}

func doEachJob(t *testing.T, newerAcks bool) {
	_, parties := withAccounts(t, relays(honest(t)), newerAcks)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	live := must(parties["billing"].nc.SubscribeSync("anchord.anchors.>"))
	id := must(parties["billing"].Enqueue(ctx, "billing", []byte(requestFor(1))))[0]
	must(parties["billing"].Wait(ctx, id))
	must(live.NextMsgWithContext(ctx))
	must(parties["billing"].SubmitJSON(ctx, "billing", []byte(requestFor(2))))

	token, _, err := parties["billing"].Use(ctx, id, "pay", 0)
	must(0, err)
	must(parties["billing"].Redeem(ctx, id, "pay", token))

	// Each record comes only once the last is acknowledged.
	must(parties["payouts"].SubmitJSON(ctx, "payouts", []byte(requestsFor(0, 2))))
	done := errors.New("both are complete")
	for name, p := range parties {
		completed := map[anchor.ID]bool{}
		err = p.Follow(ctx, client.FollowOptions{Durable: name}, func(rec client.Record) error {
			if rec.Source != sourceOf[name] {
				t.Errorf("%s was given a record of %s", name, rec.Source)
			}
			if rec.FirstComplete {
				completed[rec.AnchorID] = true
			}
			return map[int]error{2: done}[len(completed)]
		})
		if !errors.Is(err, done) {
			t.Errorf("%s got %v, %v", name, completed, err)
		}
	}
}

func TestNoAccountCanDoMore(t *testing.T) {
	down := honest(t)
	down.SetOnline(false)
	r, parties := withAccounts(t, relays(down), false)
	target := must(parties["billing"].SubmitJSON(t.Context(), "billing", []byte(requestFor(1))))[0]
	call := fmt.Sprintf(`{"anchor_id": "%s"}`, target.AnchorID)
	forbidden := map[string]string{
		"anchord.journal.billing." + target.AnchorID.String(): string(target.Bytes),
		"anchord.anchors.billing." + target.AnchorID.String(): "forged",
		"anchord.roots.app": requestFor(2), "anchord.api.submit.app": requestFor(2),
		"anchord.api.cancel": call, "anchord.api.retire": call, "anchord.api.retry": call, "anchord.api.retry-all": "{}",
		"$JS.API.STREAM.PURGE.ANCHORD_ROOTS": "", "$JS.API.STREAM.DELETE.ANCHORD_JOURNAL": "",
		"$JS.API.CONSUMER.CREATE.ANCHORD_JOURNAL.mailer": "{}", "$JS.API.CONSUMER.DELETE.ANCHORD_JOURNAL.other": "",
		"$JS.API.CONSUMER.MSG.NEXT.ANCHORD_JOURNAL.other": "1", "$JS.ACK.ANCHORD_JOURNAL.other.1.1.1.1.0": "+ACK",
		"$JS.ACK._.hash.ANCHORD_JOURNAL.other.1.1.1.1.0": "+ACK", "$JS.ACK.ANCHORD_ROOTS.anchord.ANCHORD_JOURNAL.mailer.1.1.1": "+NXT",
		"anchord.api.replicas": "{}", "anchord.api.overview": "{}", "anchord.api.list": "{}", "anchord.api.status": call, "anchord.source.app.list": "{}",
	}
	// What each may call, and so may try to have answered on a forbidden subject.
	allowed := map[string]map[string]string{
		"billing": {"anchord.roots.billing": requestFor(1), "anchord.api.submit.billing": requestFor(1), "anchord.source.billing.status": call},
		"mailer": {
			"$JS.anchord.API.CONSUMER.INFO.ANCHORD_JOURNAL.mailer": "", "$JS.ACK.ANCHORD_JOURNAL.mailer.1.1.1.1.0": "+WPI",
			"$JS.anchord.API.CONSUMER.MSG.NEXT.ANCHORD_JOURNAL.mailer": `{"batch": 1, "no_wait": true}`,
		},
		"payouts": {"anchord.source.payouts.status": call, "anchord.source.payouts.use": call, "anchord.source.payouts.redeem": call},
	}
	// The daemon's account hears of anything that gets through.
	inside := make(chan *nats.Msg, 1000)
	for subject := range forbidden {
		must(r.nc.ChanSubscribe(subject, inside))
	}
	must(0, r.nc.FlushTimeout(patience))

	for name, p := range parties {
		for subject, body := range forbidden {
			must(0, p.nc.PublishRequest(subject, nats.NewInbox(), []byte(body)))
			must(0, p.nc.PublishRequest(strings.Replace(subject, "$JS.API", "$JS.anchord.API", 1), nats.NewInbox(), []byte(body)))
			// Each answer comes back to its own account, which shows that it was sent.
			own := must(p.nc.SubscribeSync(subject))
			for callable, request := range allowed[name] {
				must(0, p.nc.PublishRequest(callable, subject, []byte(request)))
				if strings.HasPrefix(subject, "$JS.") {
					continue // the server may refuse such a reply subject outright
				}
				if _, err := own.NextMsg(patience); err != nil && !errors.Is(err, nats.ErrNoResponders) {
					t.Fatalf("%s had no answer to %s on %s: %v", name, callable, subject, err)
				}
			}
			must(0, own.Unsubscribe())
		}
		must(0, p.nc.FlushTimeout(patience))
	}

	if stored := r.stream(r.journal).CachedInfo().State; stored.Msgs != 1 {
		t.Errorf("the journal has %d messages", stored.Msgs)
	}
	for range len(inside) {
		// The daemon's own attempts to store the repeats are seen here too.
		if msg := <-inside; msg.Header.Get(jetstream.ExpectedLastSubjSeqHeader) != "0" {
			t.Errorf("%s got through: %s", msg.Subject, msg.Data)
		}
	}
}
