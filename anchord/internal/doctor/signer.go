package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
)

// ErrOthersDataDir is why a remote signer may be left untested.
var ErrOthersDataDir = errors.New("the daemon has made no client key yet, and could not read one that this user made in its data_dir")

// MayOpenClientKey returns [ErrOthersDataDir] or nil. The doctor must come to a remote signer
// with the daemon's own client key, since another could use up the URI's secret.
func MayOpenClientKey(cfg *config.Config) error {
	_, err := os.Stat(bunker.ClientKeyFile(cfg.DataDir))
	if errors.Is(err, fs.ErrNotExist) && isAnotherUsers(cfg.DataDir) {
		return ErrOthersDataDir
	}
	return nil
}

// signerPatience outlasts a connection to a signer that is silent.
const signerPatience = 15 * time.Second

const (
	signerAdvice = "see that the signer runs, that it listens on the URI's relays, and that it admits this client key; " +
		"if the URI's secret was used by another key, put a new URI in bunker_file and restart"
	approvalAdvice = "if this link is your signer's, open it and permit the daemon for good: "
)

// remoteSigner has the signer sign one test event, which is published nowhere.
func (e Exam) remoteSigner(ctx context.Context) []Finding {
	c := chart{subject: "signer"}
	switch {
	case errors.Is(e.KeyErr, ErrOthersDataDir):
		c.note(Unknown, "it was not tested: "+e.KeyErr.Error(), "start the daemon, and run this again")
		return c.findings
	case errors.Is(e.KeyErr, fs.ErrPermission):
		c.note(Fail, e.KeyErr.Error(), "run this as the file's owner; for the packaged service, that is root")
		return c.findings
	case e.KeyErr != nil:
		c.note(Fail, e.KeyErr.Error(), "bunker_file must be a private file that holds the signer's bunker:// URI, and data_dir must keep the client key")
		return c.findings
	}

	ctx, cancel := context.WithTimeout(ctx, signerPatience)
	defer cancel()
	err := e.Remote.SignEvent(ctx, testEvent())
	health := e.Remote.Health()
	if err == nil {
		c.pass("it signed a test event as %s, through %s, for the client key %s in %s",
			e.Remote.Public(), strings.Join(health.Relays, " or "), health.ClientKey, bunker.ClientKeyFile(e.Config.DataDir))
	} else {
		c.note(Fail, err.Error()+"; the client key is "+health.ClientKey, adviceFor(health))
	}
	return c.findings
}

func adviceFor(health overview.RemoteSigner) string {
	switch {
	case health.ApprovalLink != "":
		return approvalAdvice + health.ApprovalLink
	case strings.Contains(health.Trouble, "signer.public_key"):
		return "correct signer.public_key, or give the signer that key; auditors must trust whichever signs"
	}
	return signerAdvice
}

// signerInUse reports what the running daemon has met, and keys that are still on its disk.
func (e Exam) signerInUse(running *overview.Figures) []Finding {
	c := chart{subject: "signer"}
	if running != nil && running.RemoteSigner != nil && running.RemoteSigner.Trouble != "" {
		c.note(Fail, "the running daemon cannot use it: "+running.RemoteSigner.Trouble, adviceFor(*running.RemoteSigner))
	}
	if !e.Config.Signer.IsRemote() {
		return c.findings
	}
	for _, file := range slices.Compact([]string{e.Config.KeyFile, filepath.Join(e.Config.DataDir, "key")}) {
		if _, err := os.Stat(file); err == nil {
			c.note(Warn, "a key file is still on this machine, and is not read: "+file, "once the signer works and you have a copy elsewhere, remove it")
		}
	}
	return c.findings
}
