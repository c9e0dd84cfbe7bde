package policy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const (
	version  = 1
	maxBytes = 1 << 20
)

// file is a policy as it is written.
type file struct {
	Version       scalar        `toml:"policy_version"`
	Quorum        scalar        `toml:"quorum"`
	Constructions []string      `toml:"constructions"`
	Require       []string      `toml:"require"`
	Successors    string        `toml:"successors"`
	Erased        string        `toml:"erased"`
	Signers       []signerTable `toml:"signers"`
	Relays        []relayTable  `toml:"relays"`
	Time          struct {
		Watchers      []string `toml:"watchers"`
		WatcherQuorum *int     `toml:"watcher_quorum"`
		TSARoots      string   `toml:"tsa_roots"`
		MaxDelay      scalar   `toml:"max_delay"`
		MaxGap        scalar   `toml:"max_gap"`

		BitcoinRPC     string `toml:"bitcoin_rpc"`
		Esplora        string `toml:"esplora"`
		BitcoinHeaders string `toml:"bitcoin_headers"`
		BitcoinMargin  scalar `toml:"bitcoin_margin"`
	} `toml:"time"`

	text []byte
	// dir is where a relative path starts.
	dir string
}

type relayTable struct {
	URL      string `toml:"url"`
	Operator string `toml:"operator,omitempty"`
}

// keys are the keys of each table, to suggest in place of a misspelt one.
var keys = map[string][]string{
	"":        {"policy_version", "quorum", "constructions", "require", "successors", "erased", "signers", "relays", "time"},
	"time":    {"watchers", "watcher_quorum", "tsa_roots", "max_delay", "max_gap", "bitcoin_rpc", "esplora", "bitcoin_headers", "bitcoin_margin"},
	"signers": {"key", "not_before", "not_after", "operator", "sources"},
	"relays":  {"url", "operator"},
}

// A scalar is a number, a date or a string: TOML lets people quote them or not.
type scalar any

func spelling(s scalar) string {
	if t, ok := s.(time.Time); ok {
		return t.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(s)
}

// Read reads a policy of at most 1 MiB. Its errors name the line or the key.
func Read(r io.Reader) (*Policy, error) {
	data, err := text.Read(r, maxBytes)
	if err != nil {
		return nil, err
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	f := file{text: data}
	if named, ok := r.(interface{ Name() string }); ok {
		f.dir = filepath.Dir(named.Name())
	}
	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&f)
	// A newer policy may have other keys, so its version is the better error.
	if f.Version != nil && spelling(f.Version) != strconv.Itoa(version) {
		return nil, fmt.Errorf("policy_version is %s and this software reads %d; if a newer release wrote it, upgrade to read it", text.Clip(spelling(f.Version), 20), version)
	}
	var table map[string]any
	if err = cmp.Or(err, toml.Unmarshal(data, &table)); err != nil {
		return nil, explain(err)
	}
	if err := exactKeys(table); err != nil {
		return nil, err
	}
	p := &Policy{Require: f.Require, Digest: digest.Sum(data)}
	for _, part := range []func(*Policy) error{f.signers, f.relays, f.quorum, f.constructions, f.rules, f.watchers, f.durations, f.bitcoin, f.roots} {
		if err := part(p); err != nil {
			return nil, err
		}
	}
	p.text, err = f.withoutSecrets(p, table)
	return p, err
}

// urlWithUser also finds one that was commented out.
var urlWithUser = regexp.MustCompile(`://\S*@`)

// withoutSecrets returns the file as it is, unless a URL in it may hold a secret.
func (f file) withoutSecrets(p *Policy, table map[string]any) ([]byte, error) {
	hasSecret := p.Headers.hasSecret() || urlWithUser.Match(f.text)
	var relays []relayTable
	for i, stated := range f.Relays {
		hasSecret = hasSecret || strings.ContainsAny(stated.URL, "@?")
		relays = append(relays, relayTable{URL: p.Relays[i].URL.String(), Operator: stated.Operator})
	}
	if !hasSecret {
		return f.text, nil
	}
	if len(relays) > 0 {
		table["relays"] = relays
	}
	if timeTable, ok := table["time"].(map[string]any); ok && p.Headers.hasSecret() {
		timeTable[string(p.Headers.kind)] = p.Headers.shown
	}
	data, err := toml.Marshal(table)
	return append([]byte("# Comments, and the parts of URLs that may be secret, were left out.\n"), data...), err
}

// exactKeys is needed because the decoder ignores case, so that a later
// "Require" would quietly replace "require".
func exactKeys(value any) (err error) {
	switch v := value.(type) {
	case []any:
		for _, element := range v {
			err = cmp.Or(err, exactKeys(element))
		}
	case map[string]any:
		for key, member := range v {
			if key != strings.ToLower(key) {
				return fmt.Errorf("unknown key %s; keys are in lower case", text.Quote(key))
			}
			err = cmp.Or(err, exactKeys(member))
		}
	}
	return err
}

// explain never quotes the file, which may hold a relay's password.
func explain(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		path := unknown.Errors[0].Key()
		line, _ := unknown.Errors[0].Position()
		table, key := strings.Join(path[:len(path)-1], "."), path[len(path)-1]
		hint := text.Suggest(key, keys[table])
		if slices.Contains(keys[""], key) {
			hint = "it belongs above the first [table]"
		}
		return fmt.Errorf("line %d: unknown key %s; %s", line, text.Quote(key), hint)
	}
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	if strings.Contains(cause, "cannot decode") || strings.Contains(cause, "cannot store") {
		cause = `wrong type: text goes in quotes, a list in [brackets], and each signer or relay under its own [[signers]] or [[relays]]`
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("line %d: %s", line, cause)
	}
	return errors.New(cause)
}

func (f file) relays(p *Policy) error {
	for i, stated := range f.Relays {
		url, err := relay.ParseURL(stated.URL)
		if first := slices.IndexFunc(p.Relays, func(r Relay) bool { return r.URL.String() == url.String() }); first >= 0 {
			err = fmt.Errorf("names the same relay as relays[%d]", first+1)
		}
		if err != nil {
			return fmt.Errorf("relays[%d].url: %w", i+1, err)
		}
		p.Relays = append(p.Relays, Relay{URL: url, Operator: stated.Operator})
	}
	return nil
}

func (f file) quorum(p *Policy) (err error) {
	switch stated := strings.ToLower(strings.TrimSpace(spelling(f.Quorum))); {
	case f.Quorum == nil, stated == "majority":
	case stated == "all" && len(p.Relays) > 0:
		p.Quorum = Voices(p.Relays)
	default:
		if p.Quorum, err = strconv.Atoi(stated); err != nil || p.Quorum < 1 {
			return errors.New(`quorum: must be a number from 1, "majority", or with relays listed, "all"`)
		}
	}
	if len(p.Relays) > 0 && p.Quorum > Voices(p.Relays) {
		return fmt.Errorf("quorum: %d cannot be met by %d independent relays", p.Quorum, Voices(p.Relays))
	}
	return nil
}

func (f file) constructions(p *Policy) error {
	// An empty list could mean "none" as well as "any".
	if f.Constructions != nil && len(f.Constructions) == 0 {
		return errors.New("constructions: is empty; leave it out to allow any")
	}
	for _, stated := range f.Constructions {
		name := anchor.Construction(strings.TrimSpace(stated))
		if !name.IsOwn() {
			builtIn, err := anchor.BuiltIn(name)
			if err != nil {
				return fmt.Errorf("constructions: %w", err)
			}
			name = builtIn.Name()
		}
		p.Constructions = append(p.Constructions, name)
	}
	return nil
}

func (f file) rules(p *Policy) error {
	successors, err := oneOf(f.Successors, AnySuccessor, MigrationOnly, NoSuccessor)
	if err != nil {
		return fmt.Errorf("successors: %w", err)
	}
	erased, err := oneOf(f.Erased, "allow", "unknown")
	if err != nil {
		return fmt.Errorf("erased: %w", err)
	}
	p.Successors = successors
	p.ErasedUnknown = erased == "unknown"
	return nil
}

// oneOf returns the known word that is stated, or the first if none is.
func oneOf[S ~string](stated string, known ...S) (S, error) {
	word := cmp.Or(S(strings.ToLower(strings.TrimSpace(stated))), known[0])
	if !slices.Contains(known, word) {
		return "", fmt.Errorf("unknown value %s; %s", text.Quote(stated), text.Suggest(stated, known))
	}
	return word, nil
}

func (f file) durations(p *Policy) (err error) {
	if p.MaxDelay, err = duration("max_delay", f.Time.MaxDelay); err != nil {
		return err
	}
	p.MaxGap, err = duration("max_gap", f.Time.MaxGap)
	return err
}

// duration returns zero for a key that was left out.
func duration(key string, value scalar) (time.Duration, error) {
	if value == nil {
		return 0, nil
	}
	stated := spelling(value)
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(stated, " ", "")))
	if err != nil || d <= 0 {
		return 0, fmt.Errorf(`time.%s: %s is not a duration above zero; write it as "90s", "10m" or "48h"`, key, text.Quote(stated))
	}
	return d, nil
}

func (f file) watchers(p *Policy) error {
	for i, stated := range f.Time.Watchers {
		key, err := relay.ParsePublicKey(stated)
		if err == nil && slices.Contains(p.Watchers, key) {
			err = errors.New("is named twice")
		}
		if err != nil {
			return fmt.Errorf("time.watchers[%d]: %w", i+1, err)
		}
		p.Watchers = append(p.Watchers, key)
	}
	if k := f.Time.WatcherQuorum; k != nil {
		if p.WatcherQuorum = *k; *k < 1 || *k > len(p.Watchers) {
			return fmt.Errorf("time.watcher_quorum: %d cannot be met by %d watchers", *k, len(p.Watchers))
		}
	}
	return nil
}

// roots reads certificates that are in the policy, or in the file that it names.
func (f file) roots(p *Policy) (err error) {
	switch stated := f.Time.TSARoots; {
	case stated == "":
	case strings.Contains(stated, "-----BEGIN"):
		p.TSARoots, err = stamp.ReadRoots(strings.NewReader(stated))
	default:
		if !filepath.IsAbs(stated) {
			stated = filepath.Join(f.dir, stated)
		}
		var data []byte
		if data, err = text.ReadFile(stated, maxBytes); err == nil {
			p.TSARoots, err = stamp.ReadRoots(bytes.NewReader(data))
		}
		// A decision must be void if the file is given other roots.
		for _, root := range p.TSARoots {
			f.text = slices.Concat(f.text, root.Raw)
		}
		p.Digest = digest.Sum(f.text)
	}
	return strictjson.In("time.tsa_roots", err)
}
