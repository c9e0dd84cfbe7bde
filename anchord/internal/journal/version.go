package journal

import (
	"fmt"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"
)

// The versions of the NATS server that the daemon depends on.
const (
	// OldestVersion is enough for a journal with one copy and no size limit.
	OldestVersion = "2.9.10"
	// SafeVersion is needed for any other. In 2.9.20 a cluster checks a write's
	// condition before it agrees on the order of writes (nats-server issue 4320).
	// Up to 2.10.18 its replicas can differ on an anchor's first write (pull request
	// 5794), and 2.10.19, which mends that, skips the check on a lone server's empty
	// subject. A full stream of 2.9 deletes its oldest message for a write that
	// only seems to fit.
	SafeVersion = "2.10.20"
	// GroupsVersion can store several records as one write.
	GroupsVersion = "2.12.0"
)

// atLeast is false for a version that is unknown.
func atLeast(version, minimum string) bool { return semver.Compare("v"+version, "v"+minimum) >= 0 }

// localVersion is the connected server's, or "" if that one does not keep the
// streams, as a leaf node may not.
func (j *Journal) localVersion() string {
	nc := j.js.Conn()
	hasJetStream, _ := nc.ConnectedServerJetStream()
	if !hasJetStream || j.cfg.Domain != "" && string(j.cfg.Domain) != nc.ConnectedDomain() {
		return ""
	}
	return nc.ConnectedServerVersion()
}

// version is the older of the connected server's and the stream's leader's, which
// states its own from 2.11. It is "" if neither is known.
func (j *Journal) version(stream jetstream.StreamConfig) string {
	local := j.localVersion()
	leader := stream.Metadata[server.JSServerVersionMetadataKey]
	if local == "" || leader != "" && atLeast(local, leader) {
		return leader
	}
	return local
}

// checkServer refuses a server that could break this journal's promises.
func (j *Journal) checkServer(records jetstream.StreamConfig) error {
	version := j.version(records)
	switch {
	case version == "" || atLeast(version, SafeVersion):
		return nil
	case records.Replicas > 1:
		return fmt.Errorf("a replicated journal is unsafe on NATS %s, which can accept two rival writes and so redeem a token twice; upgrade every server to %s or later", version, SafeVersion)
	case records.MaxBytes > 0:
		return fmt.Errorf("a journal with a size limit is unsafe on NATS %s, which can delete old records once it is full; upgrade to %s or later, or remove nats.max_bytes and the stream's limit", version, SafeVersion)
	}
	return nil
}

// couldAllowGroups reports whether group commit is off though the server has it.
// It takes the leader's own word, since an older leader stores a group's writes
// one by one and reports only on the last.
func (j *Journal) couldAllowGroups(records jetstream.StreamConfig) bool {
	leader := records.Metadata[server.JSServerVersionMetadataKey]
	return !records.AllowAtomicPublish && atLeast(leader, GroupsVersion) && atLeast(j.version(records), GroupsVersion)
}
