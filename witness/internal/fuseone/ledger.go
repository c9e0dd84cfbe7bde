// Package fuseone recomputes the hash chain of a FuseOne Agents export, format
// fuseone.ledger.v1.
package fuseone

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	classic "encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Step is one step of a ledger. An omitted member is hashed as empty or zero.
type Step struct {
	Run        string         `json:"run"`
	Seq        int64          `json:"seq"`
	Kind       string         `json:"kind"`
	Company    string         `json:"company"`
	Area       string         `json:"area"`
	Agent      string         `json:"agent"`
	Version    string         `json:"version"`
	OnBehalfOf string         `json:"onBehalfOf"`
	Payload    jsontext.Value `json:"payload"`
	Labels     []string       `json:"labels"`
	Cost       struct {
		InputTokens      int64 `json:"inputTokens"`
		OutputTokens     int64 `json:"outputTokens"`
		CacheReadTokens  int64 `json:"cacheReadTokens"`
		CacheWriteTokens int64 `json:"cacheWriteTokens"`
		Micros           int64 `json:"micros"`
	} `json:"cost"`
	IdemKey    string    `json:"idemKey"`
	PolicyHash string    `json:"policyHash"`
	At         time.Time `json:"at"`
	PrevHash   string    `json:"prevHash"`
	Hash       string    `json:"hash"`

	// Input is what is hashed to give the step's hash.
	Input []byte `json:"-"`
}

// A Ledger checks steps in order. The zero value expects the first.
type Ledger struct {
	// hashes are the steps' hashes, end to end.
	hashes []byte
}

func (l *Ledger) count() int64 { return int64(len(l.hashes) / sha256.Size) }

// Add checks that a step follows those before it and has the hash that it states.
func (l *Ledger) Add(data jsontext.Value) (s Step, err error) {
	if err := strictjson.Decode(data, &s); err != nil {
		return s, err
	}
	previous := l.hashes[max(0, len(l.hashes)-sha256.Size):]
	if s.Seq != l.count()+1 {
		return s, fmt.Errorf("has seq %d where %d is due", s.Seq, l.count()+1)
	}
	if !strings.EqualFold(s.PrevHash, hex.EncodeToString(previous)) {
		return s, errors.New("prevHash is not the hash of the step before it")
	}
	if s.Input, err = s.input(previous); err != nil {
		return s, err
	}
	sum := digest.Sum(s.Input)
	if !strings.EqualFold(s.Hash, sum.String()) {
		return s, errors.New("its members do not give the hash that it states")
	}
	l.hashes = append(l.hashes, sum[:]...)
	return s, nil
}

// An encoding is a sequence of 8-byte integers and length-prefixed strings.
type encoding []byte

func (e encoding) integers(values ...int64) encoding {
	for _, n := range values {
		e = binary.BigEndian.AppendUint64(e, uint64(n))
	}
	return e
}

func (e encoding) strings(values ...string) encoding {
	for _, s := range values {
		e = append(e.integers(int64(len(s))), s...)
	}
	return e
}

func (s Step) input(previous []byte) ([]byte, error) {
	payload, err := canonicalPayload(s.Payload)
	var labels []string
	for _, label := range s.Labels {
		if label = strings.TrimSpace(label); label != "" {
			labels = append(labels, label)
		}
	}
	slices.Sort(labels)
	labels = slices.Compact(labels)
	return encoding(nil).
		strings("fuseone.agents.step.v1", string(previous), s.Run).integers(s.Seq).
		strings(s.Kind, s.Company, s.Area, s.Agent, s.Version, s.OnBehalfOf, payload).
		integers(int64(len(labels))).strings(labels...).
		integers(s.Cost.InputTokens, s.Cost.OutputTokens, s.Cost.CacheReadTokens, s.Cost.CacheWriteTokens, s.Cost.Micros).
		strings(s.IdemKey, s.PolicyHash).integers(s.At.UnixMicro()), err
}

// canonicalPayload is defined as what encoding/json writes, with numbers as
// they were spelled.
func canonicalPayload(payload jsontext.Value) (string, error) {
	if len(payload) == 0 {
		return "", nil
	}
	dec := classic.NewDecoder(bytes.NewReader(payload))
	dec.UseNumber()
	var v any
	if err := dec.Decode(&v); err != nil {
		return "", err
	}
	data, err := classic.Marshal(v)
	if s := string(data); s != "{}" && s != "null" {
		return s, err
	}
	return "", nil
}

// CheckExport checks an export's format and its signature over the steps that
// were added, and returns the fingerprint of the key. The export supplies that
// key itself, so its holder can rewrite the steps and sign again.
func (l *Ledger) CheckExport(members strictjson.Object) (fingerprint string, err error) {
	var export struct {
		Format     string    `json:"format"`
		Company    string    `json:"company"`
		ExportedAt time.Time `json:"exportedAt"`
		PublicKey  []byte    `json:"publicKey"`
		Signature  []byte    `json:"signature"`
	}
	data, err := json.Marshal(members)
	if err = cmp.Or(err, strictjson.Decode(data, &export)); err != nil {
		return "", err
	}
	if export.Format != "fuseone.ledger.v1" {
		return "", fmt.Errorf(`the export's format is %s, not "fuseone.ledger.v1"`, text.Quote(export.Format))
	}
	if len(export.PublicKey) != ed25519.PublicKeySize {
		return "", errors.New("the export's publicKey is not 32 bytes")
	}
	signed := []byte("fuseone.export.v1" + export.Company + export.ExportedAt.Format(time.RFC3339))
	message := digest.Sum(append(binary.LittleEndian.AppendUint64(signed, uint64(l.count())), l.hashes...))
	if !ed25519.Verify(export.PublicKey, message[:], export.Signature) {
		return "", fmt.Errorf("the export's own signature does not cover these %d steps; its end may have been cut", l.count())
	}
	return digest.Sum(export.PublicKey).String()[:16], nil
}
