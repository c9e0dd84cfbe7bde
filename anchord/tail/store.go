package tail

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/nostranchor/nostr-anchor/anchord/internal/durable"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/linelog"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const maxStateBytes = 64 << 20

// A store is a locked state file.
type store struct {
	name  string
	lock  *flock.Flock
	state state
	// saved is the file's content, so that an idle log costs no writes.
	saved []byte
}

func openStore(opts Options) (*store, error) {
	name, err := stateFile(opts)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	s := &store{name: name, lock: flock.New(name + ".lock")}
	locked, err := s.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", name, err)
	}
	if !locked {
		return nil, fmt.Errorf("another anchord tail is using %s", name)
	}
	if err := s.load(opts); err != nil {
		s.close()
		return nil, fmt.Errorf("state file %s: %w", name, err)
	}
	return s, nil
}

func (s *store) close() { _ = s.lock.Close() }

// stateFile does not depend on the working directory, so that a run from another
// one finds the same place in the log.
func stateFile(opts Options) (string, error) {
	if opts.StateFile != "" {
		return opts.StateFile, nil
	}
	dir := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(dir) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; name a state file with --state", err)
		}
		dir = filepath.Join(home, ".local", "state")
	}
	log := opts.Series
	if opts.LogKey != "" {
		log = strings.TrimSuffix(strings.TrimSuffix(opts.Log, "/checkpoint"), "/")
	}
	name := fmt.Sprintf("tail-%s-%.16s.json", opts.Source, digest.Sum([]byte(log)))
	return filepath.Join(dir, "anchord", name), nil
}

func (s *store) load(opts Options) error {
	fresh := state{Version: stateVersion, Source: opts.Source, Construction: anchor.LogLines, Name: opts.Series}
	if opts.LogKey != "" {
		fresh.Construction = anchor.RFC6962
	}
	data, err := text.ReadFile(s.name, maxStateBytes)
	if errors.Is(err, fs.ErrNotExist) {
		s.state = fresh
		return nil
	}
	if err != nil {
		return err
	}
	old, err := parseState(data)
	if err != nil {
		return err
	}
	if old.Source != fresh.Source || old.Construction != fresh.Construction || fresh.Name != "" && old.Name != fresh.Name {
		return fmt.Errorf("it belongs to the series %q of the source %q, under %s; give each log its own --state", old.Name, old.Source, old.Construction)
	}
	s.state = old
	s.saved = data
	return nil
}

func parseState(data []byte) (state, error) {
	var versioned struct {
		Version int `json:"tail_version"`
	}
	if err := json.Unmarshal(data, &versioned); err != nil {
		return state{}, fmt.Errorf("it is damaged, or is not a state file: %w", err)
	}
	if versioned.Version != stateVersion {
		return state{}, fmt.Errorf("it has tail_version %d; this software knows version %d", versioned.Version, stateVersion)
	}
	var s state
	if err := json.Unmarshal(data, &s, json.RejectUnknownMembers(true)); err != nil {
		return state{}, fmt.Errorf("it is damaged: %w", err)
	}
	if s.Construction != anchor.LogLines {
		return s, nil
	}
	tree, err := linelog.Resume(s.LeafCount, s.File.Edge)
	if err != nil || s.File.Offset < 0 || s.LeafCount > 0 && tree.Root() != s.Root {
		return state{}, errors.New("it is damaged: its place in the file does not fit its last head")
	}
	return s, nil
}

// save replaces the state. A crash leaves the old one or the new, whole.
func (s *store) save(next state) error {
	data, err := json.Marshal(next, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	data = append(data, '\n')
	if !bytes.Equal(data, s.saved) {
		if err := durable.WriteFile(s.name, data); err != nil {
			return unsettled(fmt.Errorf("save the state: %w", err))
		}
	}
	s.state = next
	s.saved = data
	return nil
}
