package papers

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/gather"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// ErrNotHeld is the gap of a query to which the papers have no answer.
var ErrNotHeld = errors.New("the work papers do not hold its answer, since the first auditor's policy did not need it")

// A statedGapError is a gap as the papers give it.
type statedGapError struct {
	text     string
	badEvent bool
}

func (g statedGapError) Error() string { return g.text }

// Is lets the judge tell a relay that forged from one that did not answer.
func (g statedGapError) Is(target error) bool { return g.badEvent && target == relay.ErrBadEvent }

func gapOf(stated string, badEvent bool) error {
	if stated == "" {
		return nil
	}
	return statedGapError{text.Clip(stated, 2000), badEvent}
}

// AskedRelays returns the relays that the first auditor asked.
func (p *Papers) AskedRelays() (relays []policy.Relay, err error) {
	for _, stated := range p.Relays {
		url, err := relay.ParseURL(stated.URL)
		if err != nil {
			return nil, fmt.Errorf("it was altered: %s: %w", indexFile, err)
		}
		relays = append(relays, policy.Relay{URL: url, Operator: stated.Operator})
	}
	return relays, nil
}

// Evidence checks every signature, and returns what the papers state that some relays
// answered, as if it had been heard. The events of other relays still count.
func (p *Papers) Evidence(relays []policy.Relay, progress func(events int)) (heard evidence.Evidence, err error) {
	if heard.Lists, err = p.lists(); err != nil {
		return heard, err
	}
	heard.History = evidence.NewHistory(heard.Lists)
	heard.History.ArchiveGap = gapOf(p.ArchiveGap, false)
	if err := p.read(eventsFile, func(r io.Reader) error { return readEvents(r, heard.History, progress) }); err != nil {
		return heard, err
	}
	for _, r := range relays {
		holdings := evidence.NewHoldings(heard.History)
		for _, stated := range p.Relays {
			if stated.URL == r.URL.String() {
				holdings.Abandoned = gapOf(stated.Abandoned, false)
			}
		}
		heard.Relays = append(heard.Relays, evidence.Relay{Relay: r, Answers: evidence.Answers{}, Holdings: holdings})
	}
	return heard, p.read(searchesFile, func(r io.Reader) error { return p.readSearches(r, heard) })
}

func (p *Papers) lists() (*evidence.Lists, error) {
	if p.files[claimsFile] == nil {
		return nil, nil
	}
	var lists *evidence.Lists
	err := p.read(claimsFile, func(r io.Reader) error {
		read, err := claims.Read(r, claimsFile)
		lists = (*evidence.Lists)(read)
		return errors.Join(append(read.Refused(), err)...) // only good lists were written
	})
	if err != nil {
		return nil, err
	}
	for _, refused := range p.RefusedLists {
		lists.Refuse(evidence.Refusal{Batch: refused.Batch, Err: statedGapError{text: refused.Reason}})
	}
	return lists, nil
}

func readEvents(r io.Reader, into *evidence.History, progress func(events int)) error {
	events := func(yield func(*nostr.Event, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, 6*maxEventBytes) // JSON may spell one byte as six
		for lines.Scan() {
			if !yield(relay.DecodeEvent(lines.Bytes())) {
				return
			}
		}
		if lines.Err() != nil {
			yield(nil, lines.Err())
		}
	}
	var mu sync.Mutex
	err := gather.VerifyEach(events, func(ev *nostr.Event) {
		e := evidence.Read(ev)
		mu.Lock()
		defer mu.Unlock()
		into.Add(e)
		progress(len(into.Events()))
	})
	into.Sort()
	return err
}

func (p *Papers) readSearches(r io.Reader, into evidence.Evidence) error {
	decoder := jsontext.NewDecoder(r)
	for {
		var s search
		err := json.UnmarshalDecode(decoder, &s)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		answer := evidence.Answer{Gap: gapOf(s.Gap, s.BadEvent)}
		for _, id := range s.EventIDs {
			signings := into.History.Find(evidence.Query{ID: id})
			if id == "" || len(signings) == 0 || !s.Query.Matches(signings[0]) {
				return fmt.Errorf("it says that a relay answered with event %s, which %s lacks or which does not fit the query", text.Clip(id, 64), eventsFile)
			}
			for _, e := range signings {
				answer.Sightings = append(answer.Sightings, evidence.Sighting{Event: e, At: p.AuditedAt})
			}
		}
		for _, r := range into.Relays {
			if r.URL.String() == s.Relay {
				take(r, s.Query, answer)
			}
		}
	}
}

func take(r evidence.Relay, q evidence.Query, answer evidence.Answer) {
	isWholeTopic := q.Author != "" && q == evidence.Query{Topic: q.Topic, Author: q.Author}
	if !isWholeTopic {
		r.Answers[q] = answer
		return
	}
	r.Holdings.Read[q] = answer.Gap
	for _, seen := range answer.Sightings {
		r.Holdings.SeenAt[seen.Event] = seen.At
	}
}
