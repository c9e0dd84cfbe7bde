package worlds_test

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

var (
	firstSeed    = flag.Uint64("seed", 1, "the first world's seed")
	judgedWorlds = flag.Uint64("worlds", 1500, "how many worlds to hold the judge to")
	servedWorlds = flag.Uint64("served-worlds", 60, "how many worlds to serve from scripted relays")
)

func TestTheJudge(t *testing.T) {
	t.Parallel()
	s := newSetting(t)
	for i := range s.urls {
		s.urls[i] = must(relay.ParseURL(fmt.Sprintf("wss://relay%d.example", i)))
	}
	seen := run(t, s, judgeAlone, *judgedWorlds, runtime.GOMAXPROCS(0))
	if *judgedWorlds < 1000 {
		return
	}
	// A generator that never reached these would let the properties hold for nothing.
	for _, q := range []witness.Question{witness.Signer, witness.Witnessed, witness.Time, witness.History, witness.Manifest, witness.Root, witness.Consistency} {
		for _, status := range []witness.Status{witness.Pass, witness.Fail, witness.Unknown} {
			for _, ofMember := range []bool{false, true} {
				if seen[outcome{q, status, ofMember}] == 0 {
					t.Errorf("%s was never %s (for a member of a batch: %v)", q, status, ofMember)
				}
			}
		}
	}
	for _, status := range []witness.Status{witness.Pass, witness.Fail, witness.Unknown, witness.Unchecked} {
		for _, q := range []witness.Question{fromRelaysAlone, timeFromBitcoin} {
			if seen[outcome{q, status, false}] == 0 {
				t.Errorf("%s was never %s", q, status)
			}
		}
	}
}

func TestTheWholeVerifier(t *testing.T) {
	t.Parallel()
	s := newSetting(t)
	s.realSignatures = true
	var verify verifier
	verify, s.urls = throughRelays(t)
	run(t, s, verify, *servedWorlds, 1)
}

func newSetting(t *testing.T) setting {
	t.Helper()
	return setting{authority: stamptest.New(t), rogueAuthority: stamptest.New(t), headersFile: filepath.Join(t.TempDir(), "headers")}
}

// A trial is one world, and the report on its question.
type trial struct {
	*world
	verify verifier
	report *witness.Report
}

// Each property returns how it was broken, or "". Those that change the world come last.
var properties = []struct {
	name  string
	check func(trial) string
}{
	{"1. No finding passes when it is false, or rests on an incomplete search", trial.noFalsePass},
	{"2. An honest anchor on honest relays passes", trial.honestAnchorPasses},
	{"4. Losing a relay's answer never turns unknown into pass", trial.lossNeverPasses},
	{"5. The bundle of a check gives the same failures, and shows no member of another source", trial.bundleFailsAgain},
	{"6. No edit to a bundle's unsigned members turns a finding into pass", trial.editsPassNothing},
	{"7. Consistency passes only for one log, and fails only for a fork or a false proof", trial.consistencyIsTrue},
	{"8. A Bitcoin proof counts only if it is true, and a header that is missing fails nothing", trial.bitcoinIsTrue},
	{"3. No stranger's event, order of arrival or neighbouring target changes a finding", trial.surroundingsChangeNothing},
}

// fromRelaysAlone is the name under which consistency is counted where no steps were given.
const fromRelaysAlone witness.Question = "consistency without steps"

type outcome struct {
	question witness.Question
	status   witness.Status
	ofMember bool
}

// run holds the verifier to some worlds, and counts the findings that it gave.
func run(t *testing.T, s setting, verify verifier, count uint64, workers int) map[outcome]int {
	t.Helper()
	var mu sync.Mutex
	seen, breaches, examples := map[outcome]int{}, map[string]int{}, map[string]string{}
	var next atomic.Uint64
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for n := next.Add(1); n <= count; n = next.Add(1) {
				seed := *firstSeed + n - 1
				w := s.generate(seed)
				one := trial{w, verify, verify(w, w.asking)}
				for _, p := range properties {
					if breach := p.check(one); breach != "" {
						mu.Lock()
						breaches[p.name]++
						examples[p.name] = fmt.Sprintf("with -seed %d: %s", seed, breach)
						mu.Unlock()
					}
				}
				mu.Lock()
				for _, status := range w.statusesWithoutSteps {
					seen[outcome{fromRelaysAlone, status, false}]++
				}
				if len(w.bitcoin.proofs) > 0 && w.hasOnlyBitcoin() {
					seen[outcome{timeFromBitcoin, one.report.Findings[witness.Time].Status, false}]++
				}
				for q, f := range one.report.Findings {
					seen[outcome{q, f.Status, one.report.Batch != nil}]++
				}
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	for _, name := range slices.Sorted(maps.Keys(breaches)) {
		t.Errorf("%s: broken in %d of %d worlds, as %s", name, breaches[name], count, examples[name])
	}
	t.Logf("in %d worlds: %v", count, seen)
	return seen
}

func (t trial) noFalsePass() string {
	if breach := t.falsePass(t.asking, t.report); breach != "" || t.report.Event == nil {
		return breach
	}
	for _, offline := range []bool{false, true} {
		q := t.askingOf(t.bundle(), offline)
		q.series = oneOf(t.world, t.asking.series, "")
		q.withLists = t.hasLists && t.chance(0.5)
		if breach := t.falsePass(q, t.verify(t.world, q)); breach != "" {
			return fmt.Sprintf("from the bundle (offline: %v), %s", offline, breach)
		}
	}
	return ""
}

func (t trial) falsePass(q question, r *witness.Report) string {
	for _, name := range witness.Questions() {
		f := r.Findings[name]
		if f.Status != witness.Pass {
			continue
		}
		if r.Event == nil {
			return fmt.Sprintf("%s passed with no event", name)
		}
		if reason := t.truthOf(q, r).whyNot(name, r); reason != "" {
			return fmt.Sprintf("%s passed (%s), but %s", name, f.Detail, reason)
		}
	}
	return ""
}

func (t trial) honestAnchorPasses() string {
	if !t.honest {
		return ""
	}
	due := []witness.Question{witness.Signature, witness.Signer, witness.Witnessed, witness.History, witness.Manifest, witness.Construction, witness.Root}
	if t.canDateSubject() {
		due = append(due, witness.Time)
	}
	for _, q := range witness.Questions() {
		if f := t.report.Findings[q]; f.Status == witness.Fail || f.Status != witness.Pass && slices.Contains(due, q) {
			return fmt.Sprintf("%s is %s: %s", q, f.Status, f.Detail)
		}
	}
	return ""
}

func (t trial) surroundingsChangeNothing() string {
	t.addStrangers()
	after := t.verify(t.world, append(t.neighbours(), t.asking)...)
	for _, q := range witness.Questions() {
		if after.Findings[q] != t.report.Findings[q] {
			return fmt.Sprintf("%s went from %v to %v", q, t.report.Findings[q], after.Findings[q])
		}
	}
	return ""
}

// lossNeverPasses compares findings about one event. If a lost relay had the only
// other candidate, the report is about an event where before it was about none.
func (t trial) lossNeverPasses() string {
	for _, r := range t.relays {
		fault := r.fault
		if fault != sound {
			r.fault = down
		} else {
			r.fault = oneOf(t.world, down, down, refusesDeletions, refusesBatches)
		}
		after := t.verify(t.world, t.asking)
		r.fault = fault
		if t.report.Event == nil || after.Event == nil || after.Event.ID != t.report.Event.ID || *after.AnchorID != *t.report.AnchorID {
			continue
		}
		for _, q := range witness.Questions() {
			if t.report.Findings[q].Status == witness.Unknown && after.Findings[q].Status == witness.Pass {
				return fmt.Sprintf("%s went from %v to %v", q, t.report.Findings[q], after.Findings[q])
			}
		}
	}
	return ""
}

func (t trial) bundle() *witness.Bundle { return must(t.report.Bundle(false)) }

// askingOf asks the world's question of a bundle. It leaves the bundle to say
// whether that was about a whole series, and gives no claims lists.
func (t trial) askingOf(b *witness.Bundle, offline bool) question {
	return question{bundle: b, offline: offline, scope: t.asking.scope, before: t.asking.before, steps: t.asking.steps}
}

func (t trial) bundleFailsAgain() string {
	if t.report.Event == nil {
		return ""
	}
	for _, m := range t.bundle().Members {
		if !strings.EqualFold(string(m.Claim.Source), string(t.report.Claim.Source)) {
			return fmt.Sprintf("it shows a member of the source %s", m.Claim.Source)
		}
	}
	again := t.verify(t.world, t.askingOf(t.bundle(), true))
	for _, q := range witness.Questions() {
		if (t.report.Findings[q].Status == witness.Fail) != (again.Findings[q].Status == witness.Fail) {
			return fmt.Sprintf("%s went from %v to %v", q, t.report.Findings[q], again.Findings[q])
		}
	}
	return ""
}

// edits each change what a bundle only states, in its author's favour.
var edits = []func(t trial, b *witness.Bundle, asked *evidence.Asked){
	func(_ trial, b *witness.Bundle, asked *evidence.Asked) {
		b.Version, b.Statements, *asked = 1, witness.Statements{}, evidence.Asked{}
	},
	func(_ trial, _ *witness.Bundle, asked *evidence.Asked) { asked.Series = "" },
	func(t trial, _ *witness.Bundle, asked *evidence.Asked) { asked.Series = t.subject.Series },
	func(_ trial, _ *witness.Bundle, asked *evidence.Asked) { asked.ShorterHeads = !asked.ShorterHeads },
	func(t trial, _ *witness.Bundle, asked *evidence.Asked) {
		asked.Members = nil
		for _, f := range t.operatorsAnchors() {
			asked.Listed = append(asked.Listed, anchor.IDOf(f.Event))
		}
	},
	func(_ trial, _ *witness.Bundle, asked *evidence.Asked) {
		for _, search := range asked.Searches {
			for i := range search.Answers {
				search.Answers[i].Gap, search.Answers[i].EventIDs = "", nil
			}
		}
	},
	func(t trial, b *witness.Bundle, _ *evidence.Asked) {
		b.At, b.Relays, b.Findings = start, nil, map[witness.Question]witness.Finding{}
		for _, r := range t.relays {
			b.Relays = append(b.Relays, witness.RelayReport{URL: r.URL.String(), Status: relay.Served, EventID: b.Event.ID, SeenAt: start})
			b.Acknowledgements = append(b.Acknowledgements, witness.Acknowledgement{URL: r.URL.String(), At: start})
		}
		for _, q := range witness.Questions() {
			b.Findings[q] = witness.Finding{Status: witness.Pass}
		}
	},
}

func (t trial) editsPassNothing() string {
	if t.report.Event == nil {
		return ""
	}
	offline := t.chance(0.7)
	edited := t.bundle()
	asked := askedIn(edited)
	for range 1 + t.dice.IntN(2) {
		oneOf(t.world, edits...)(t, edited, &asked)
	}
	edited.Asked = must(json.Marshal(asked))

	q := t.askingOf(t.bundle(), offline)
	q.withLists = t.hasLists && t.chance(0.5)
	before := t.verify(t.world, q)
	q.bundle = edited
	after := t.verify(t.world, q)
	for _, name := range witness.Questions() {
		if after.Findings[name].Status != witness.Pass || before.Findings[name].Status == witness.Pass {
			continue
		}
		// That relays had dropped an event is unsigned, so it can be taken out. What
		// watchers signed is then all that is left, and must be true alone.
		statedAbsence := name == witness.Witnessed && t.report.Findings[name].Status == witness.Fail
		excused := statedAbsence || isNowOfOneHead(before, after)
		if !excused || t.truthOf(q, after).whyNot(name, after) != "" {
			return fmt.Sprintf("%s went from %v to %v", name, before.Findings[name], after.Findings[name])
		}
	}
	return ""
}

// isNowOfOneHead reports whether an edit made a series' bundle into the very one
// that an honest check of its longest head would give. That takes a series in which
// each head has that one's length, or is in its line.
func isNowOfOneHead(before, after *witness.Report) bool {
	isBeyondIt := func(h witness.Head) bool {
		isRelated := func(other witness.Relative) bool { return other.AnchorID != nil && *other.AnchorID == h.AnchorID }
		return h.LeafCount != after.Claim.Passport.LeafCount && !slices.ContainsFunc(after.Related, isRelated)
	}
	return len(before.Heads) > 1 && len(after.Heads) == 0 && !slices.ContainsFunc(before.Heads, isBeyondIt)
}
