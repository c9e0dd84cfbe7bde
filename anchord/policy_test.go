package anchord_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

const mayBeMissing = "older keys may be missing"

// rotated returns a daemon that has signed with two keys, and those keys.
func rotated(t *testing.T, config string, now func() time.Time) (*rig, []relay.PublicKey) {
	t.Helper()
	r := newRig(t, config+relays(honest(t)))
	r.now = now
	r.start()
	old := r.info.Signer
	r.submit(requestFor(1))
	r.stop()
	must(0, os.WriteFile(r.dataFile("key"), []byte(must(relay.GenerateKey()).SecretHex()), 0o600))
	r.start()
	r.submit(requestFor(2))
	return r, []relay.PublicKey{old, r.info.Signer}
}

// expectDraft requires a draft that lists these keys, and warns or does not.
func (r *rig) expectDraft(want []relay.PublicKey, warns bool) (draft []byte) {
	r.Helper()
	logged := len(r.log.String())
	draft = must(anchord.AuditPolicy(r.options()))
	var got []relay.PublicKey
	for _, s := range must(policy.Read(bytes.NewReader(draft))).Signers {
		got = append(got, s.Key)
	}
	inDraft := bytes.Contains(draft, []byte(mayBeMissing))
	inLog := strings.Contains(r.log.String()[logged:], mayBeMissing)
	if !slices.Equal(got, want) || inDraft != warns || inLog != warns {
		r.Errorf("want the keys %v and a warning: %t; the log has one: %t; the draft is:\n%s", want, warns, inLog, draft)
	}
	return draft
}

// snapshot describes everything under dir, so that any write changes it.
func snapshot(dir string) map[string]string {
	files := map[string]string{}
	must(0, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		files[path] = must(d.Info()).ModTime().String()
		if d.Type().IsRegular() {
			files[path] += digest.Sum(must(os.ReadFile(path))).String()
		}
		return nil
	}))
	return files
}

func TestADraftWritesNothingInTheStore(t *testing.T) {
	t.Parallel()
	r, keys := rotated(t, "nats.token = \"secret\"\nnats.domain = \"hub\"\n", nil)
	r.stop()
	expectUntouched := func(want []relay.PublicKey, warns bool) {
		t.Helper()
		before := snapshot(r.dir)
		r.expectDraft(want, warns)
		if after := snapshot(r.dir); !maps.Equal(before, after) {
			t.Errorf("the files were\n%v\nand are\n%v", before, after)
		}
	}
	expectUntouched(keys, false)

	// A store that was put back from a copy may have no lock.
	must(0, os.Remove(r.dataFile("lock")))
	expectUntouched(keys, false)

	// A link in the copy would let its server write to the original.
	messages := r.streamFile(r.journal, "msgs")
	must(0, os.Rename(messages, r.dataFile("moved")))
	must(0, os.Symlink(r.dataFile("moved"), messages))
	expectUntouched(keys[1:], true)
}

func TestADraftFromADamagedStore(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"meta.inf", "msgs/1.blk"} {
		r, keys := rotated(t, "", nil)
		r.stop()
		must(0, os.Truncate(r.streamFile(r.journal, file), 100))
		r.expectDraft(keys[1:], true)
	}
}

func TestADraftMakesNoDataDir(t *testing.T) {
	t.Parallel()
	r := newRig(t, "key_file = \"key\"\n"+relays(honest(t)))
	key, _, err := keyfile.ReadOrCreate(filepath.Join(r.dir, "key"))
	must(0, err)
	r.expectDraft([]relay.PublicKey{key.Public()}, false)
	if _, err := os.Stat(r.dataFile("")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("data_dir was made (%v)", err)
	}
}

func TestADraftFromAnExternalServer(t *testing.T) {
	t.Parallel()
	s := external(t, nil)
	r, keys := rotated(t, using(s), nil)
	r.partial = true
	r.expectDraft(keys, false)

	js := must(jetstream.New(r.nc))
	subject := fmt.Sprint("anchord.journal.app.", idOf(3))
	must(js.Publish(t.Context(), subject, []byte("no record")))
	r.stop()
	r.expectDraft(keys, false)

	s.Shutdown()
	s.WaitForShutdown()
	r.expectDraft(keys[1:], true)
}

func TestADraftPointsOutADateInTheFuture(t *testing.T) {
	t.Parallel()
	r, keys := rotated(t, "", func() time.Time { return time.Now().Add(time.Hour) })
	r.stop()
	if draft := r.expectDraft(keys, false); !bytes.Contains(draft, []byte("a clock was wrong")) {
		t.Errorf("the draft is:\n%s", draft)
	}
}
