package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
)

// needs are the subjects of one verb. The daemon works without the optional ones.
type needs struct{ required, optional []string }

func (n *needs) require(subjects ...string) { n.required = append(n.required, subjects...) }
func (n *needs) want(subjects ...string)    { n.optional = append(n.optional, subjects...) }

// permissions asks the server what this user may do, since to try would write.
func (c *chart) permissions(ctx context.Context, conn *natsConn, cfg *config.Config, found journal.Inspection) {
	info, err := call[struct {
		Data server.UserInfo `json:"data"`
	}](ctx, conn, "$SYS.REQ.USER.INFO", nil)
	if err != nil || info == nil {
		c.note(Unknown, "the server does not say what this user may do", "that needs version 2.10, and leave to publish to $SYS.REQ.USER.INFO")
		return
	}
	var granted server.Permissions
	if info.Data.Permissions != nil {
		granted = *info.Data.Permissions
	}
	publish := publishNeeds(conn.Conn, cfg, found)
	if granted.Response == nil {
		publish.require(nats.InboxPrefix + ">")
	}
	before := len(c.findings)
	c.permitted("publish", granted.Publish, publish)
	c.permitted("subscribe", granted.Subscribe, subscribeNeeds(cfg))
	if len(c.findings) == before {
		c.pass("this user may write the journal, take requests and answer calls")
	}
}

func (c *chart) permitted(verb string, granted *server.SubjectPermission, n needs) {
	if lacking := denied(granted, n.required); len(lacking) > 0 {
		c.note(Fail, "this user may not "+verb+" to "+strings.Join(lacking, ", "), "grant that in the server's configuration")
	}
	if lacking := denied(granted, n.optional); len(lacking) > 0 {
		c.note(Warn, "this user may not "+verb+" to "+strings.Join(lacking, ", "), "grant that too; docs/deploying.md says what does not work without each")
	}
}

func denied(granted *server.SubjectPermission, subjects []string) (lacking []string) {
	if granted == nil {
		return nil
	}
	for _, subject := range subjects {
		covers := func(allowed string) bool { return server.SubjectMatchesFilter(subject, allowed) }
		touches := func(denied string) bool { return server.SubjectsCollide(subject, denied) }
		allowed := granted.Allow == nil || slices.ContainsFunc(granted.Allow, covers)
		if (!allowed || slices.ContainsFunc(granted.Deny, touches)) && !slices.Contains(lacking, subject) {
			lacking = append(lacking, subject)
		}
	}
	return lacking
}

// apiPrefix is that of JetStream's subjects as permissions see them. A server
// rewrites its own domain's to the plain ones before it checks them.
func apiPrefix(nc *nats.Conn, cfg config.NATS) string {
	if cfg.Domain == "" || string(cfg.Domain) == nc.ConnectedDomain() {
		return "$JS.API."
	}
	return "$JS." + string(cfg.Domain) + ".API."
}

func publishNeeds(nc *nats.Conn, cfg *config.Config, found journal.Inspection) (n needs) {
	api, prefix := apiPrefix(nc, cfg.NATS), cfg.NATS.Prefix
	records, roots := string(cfg.NATS.JournalStream), string(cfg.NATS.RootsStream)

	n.require(prefix.Journal(names.Any, names.Any), prefix.DeadLetter(names.Any, names.Any))
	for _, s := range found.Streams {
		n.require(api + "STREAM.INFO." + s.Name)
		if !s.Exists {
			n.require(api + "STREAM.CREATE." + s.Name)
		}
		if s.Outdated {
			n.require(api + "STREAM.UPDATE." + s.Name)
		}
	}
	// A loss is noted in the journal's description.
	n.want(api + "STREAM.UPDATE." + records)

	// The index reads the journal through consumers with random names.
	n.require(api+"STREAM.MSG.GET."+records, api+"CONSUMER.CREATE."+records+".*", api+"CONSUMER.MSG.NEXT."+records+".*")
	n.want(api + "CONSUMER.DELETE." + records + ".*")
	n.want(api + "CONSUMER.LIST." + records) // for subscribers' lag

	consume := func(stream, consumer, filter string) {
		name := stream + "." + consumer
		n.require(strings.TrimSuffix(api+"CONSUMER.CREATE."+name+"."+filter, "."))
		n.require(api+"CONSUMER.INFO."+name, api+"CONSUMER.MSG.NEXT."+name, "$JS.ACK."+name+".>")
		// With js_ack_fc_v2, a domain and an account's hash come first.
		n.want("$JS.ACK.*.*." + name + ".*.*.*.*.>")
	}
	consume(roots, names.RootsConsumer, "")
	for _, in := range cfg.Inputs {
		name := names.Input(cfg.NATS.RootsStream, string(in.Source))
		if in.Stream == "" {
			n.require(api + "STREAM.NAMES")
			consume(name, name, "")
		} else {
			n.require(api + "STREAM.INFO." + string(in.Stream))
			consume(string(in.Stream), name, in.Subject)
		}
	}
	n.want(api+"STREAM.MSG.GET."+roots, prefix.Replicas())
	if cfg.Batch.Window.Duration > 0 {
		claims := names.ClaimsStream(cfg.NATS.JournalStream)
		n.want(prefix.Claims(names.Any), api+"STREAM.INFO."+claims, api+"STREAM.CREATE."+claims)
	}
	if cfg.Batch.Compact() {
		n.require(api + "STREAM.UPDATE." + records)
	}
	if cfg.Batch.Records == config.RecordsBatch || len(cfg.Batch.Except) > 0 {
		n.require(prefix.Replicas())
	}
	return n
}

func subscribeNeeds(cfg *config.Config) (n needs) {
	n.require(cfg.NATS.Prefix.Under("api.>"), nats.InboxPrefix+">")
	n.want(cfg.NATS.Prefix.Under("source.>"), "$SRV.>")
	for _, in := range cfg.Inputs {
		if in.Stream == "" {
			n.want(in.Subject)
		}
	}
	return n
}
