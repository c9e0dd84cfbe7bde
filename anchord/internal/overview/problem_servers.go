package overview

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// These are the problems of the daemon itself, and of the servers that it depends on.

const doctor = "anchord doctor"

// Unreadable is the problem of a daemon that could not gather its figures.
func Unreadable(err error) Problem {
	return Problem{
		Key: "unreadable", Urgency: Act, What: "The daemon cannot read its journal", Detail: err.Error(),
		Advice: "No request is recorded while NATS is away. To find the cause, run", Command: doctor,
	}
}

func (j Journal) lossProblem() Problem {
	return Problem{
		Key: "loss", Urgency: Act, What: "The journal is damaged", Detail: j.Loss, Since: j.LossFoundAt,
		Advice:  "Nothing is signed, sent or looked up, and queued requests wait. Stop every daemon, and with your latest back-up run",
		Command: "anchord recover journal.jsonl",
	}
}

func (o Overview) journalProblems(window time.Duration) (problems []Problem) {
	if j := o.Journal; j.MaxBytes > 0 && j.Bytes > j.MaxBytes/5*4 {
		problems = append(problems, Problem{
			Key: "full", Urgency: Act, What: fmt.Sprintf("The journal is %d%% full", 100*j.Bytes/j.MaxBytes),
			Advice: "Once it is full, it takes no record. Raise nats.max_bytes, and restart.",
		})
	}
	if o.Rebuild != nil {
		problems = append(problems, Problem{
			Key: "index", Urgency: Wait, What: "The index is being built", Detail: "it has read " + o.Rebuild.String(),
			Advice: "Wait. Until it is done, counts and lists lack the newest records.",
		})
	}
	if o.hasLasted(o.QueuedSince, time.Minute+window) {
		problems = append(problems, Problem{
			Key: "queue", Urgency: o.waitUntilOverdue(o.QueuedSince.Add(window)), Since: o.QueuedSince,
			What:   counted(o.Queued, "request is", "requests are") + " still queued",
			Advice: "None is lost. If no other problem explains it, run", Command: doctor,
		})
	}
	if o.InputsDropped > 0 {
		problems = append(problems, Problem{
			Key: "inputs", Urgency: Act, What: counted(o.InputsDropped, "message of an input was", "messages of inputs were") + " not anchored",
			Advice: "The daemon's log says why. Have the producer send them again. A restart clears this count.",
		})
	}
	for _, setting := range slices.Sorted(maps.Keys(o.ReplicasDiffering)) {
		if o.ReplicasDiffering[setting] > 0 {
			problems = append(problems, Problem{
				Key: "replicas " + setting, Urgency: Act, What: "Daemons on this journal differ in their " + setting,
				Advice: "Give them all the same settings. To see which differ, run", Command: doctor,
			})
		}
	}
	return problems
}

func (f Figures) signerProblems() []Problem {
	s := f.RemoteSigner
	if s == nil || s.Trouble == "" {
		return nil
	}
	p := Problem{
		Key: "signer", Urgency: Act, What: "The remote signer is unavailable", Detail: s.Trouble, Since: s.TroubleSince,
		Advice: s.Consequence() + " Start or unlock the signer. For the exact fix, run", Command: doctor,
	}
	if s.ApprovalLink != "" {
		p.Advice = s.Consequence() + " If this link is your signer's, copy it and approve the request there:"
		p.Command = s.ApprovalLink
	}
	return []Problem{p}
}

const quorumKey = "quorum"

// quorumProblems tells the loss of a relay that is needed from that of a spare one.
func (f Figures) quorumProblems() []Problem {
	var answering record.Policy
	var since time.Time
	for _, r := range f.Relays {
		if r.Condition != Down && r.Condition != Silent {
			answering.Relays = append(answering.Relays, record.PolicyRelay{URL: r.URL, Operator: r.Operator})
		} else if r.TroubleSince.After(since) {
			since = r.TroubleSince
		}
	}
	if answering.Independent() >= f.Quorum || len(answering.Relays) == len(f.Relays) {
		return nil
	}
	return []Problem{{
		Key: quorumKey, Urgency: f.waitUntilOverdue(since), What: "New anchors cannot complete", Since: since,
		Detail: fmt.Sprintf("the quorum is %d, and the relays that answer count as %d", f.Quorum, answering.Independent()),
		Advice: "Requests are still taken and signed. They will complete once enough relays are back, or are replaced.",
	}}
}

func (f Figures) relayProblems() (problems []Problem) {
	for _, r := range f.Relays {
		p := Problem{
			Key: "relay " + r.URL, Urgency: f.waitUntilOverdue(r.TroubleSince), Detail: r.Trouble, Since: r.TroubleSince,
			What: fmt.Sprintf("The relay %s is %s", Host(r.URL), r.Condition),
		}
		switch r.Condition {
		case Serving, Idle:
			continue
		case Refusing:
			p.Urgency = Act
			p.What = fmt.Sprintf("The relay %s refused its latest event", Host(r.URL))
			p.Advice = "The daemon does not send a refused event again, and shows this until the relay serves one. Have the relay admit your key, or replace the relay, and then run"
			p.Command = "anchord retry --all"
		case Throttling:
			p.Advice = "The daemon has slowed down, and nothing is lost. If roots keep coming faster than the relay takes them, set batch.window."
		default:
			p.Advice = "Nothing is lost: the daemon keeps trying, and will send what the relay is owed. If it will not recover, replace it in the configuration, and reload the daemon. " +
				"Then anchord retry --backfill NEW_URL copies the complete anchors to the new relay. For the unfinished ones, run"
			p.Command = "anchord retry --all"
		}
		if r.Backlog > 0 {
			p.List, p.Relay = OwedToRelay, r.URL
		}
		problems = append(problems, p)
	}
	return problems
}

func (f Figures) attesterProblems() (problems []Problem) {
	for _, a := range f.Attesters {
		p := Problem{
			Key: "attester " + a.Kind, Urgency: f.waitUntilOverdue(a.WaitingSince), Detail: a.Trouble, Since: a.WaitingSince,
			What: counted(a.Waiting, "anchor awaits", "anchors await") + " a time-stamp from " + Host(a.URL), List: AwaitingTimestamp,
			Advice:  "Anchors complete without it, and each gets a later time once the authority answers. If it is gone, set another tsa.url. To test it, run",
			Command: doctor + " --ask-authority",
		}
		isLate := p.Urgency == Act
		if a.Bitcoin != nil {
			p.What, p.List = counted(a.Waiting, "anchor has", "anchors have")+" reached no Bitcoin calendar", AwaitingCalendar
			p.Advice = "Anchors complete without one, and each gets a later block once a calendar answers. To test the calendars, run"
			p.Command = doctor
			isLate = false // they wait for their window, which may be long
			problems = append(problems, f.bitcoinProblems(*a.Bitcoin)...)
		}
		if a.Waiting > 0 && (a.Trouble != "" || isLate) {
			problems = append(problems, p)
		}
	}
	return problems
}

// blockOverdue is well past the hours that calendars take to reach a block.
const blockOverdue = 48 * time.Hour

func (f Figures) bitcoinProblems(b Bitcoin) (problems []Problem) {
	for _, c := range b.Calendars {
		if c.Trouble != "" {
			problems = append(problems, Problem{
				Key: "calendar " + c.URL, Urgency: Wait, What: "The calendar " + Host(c.URL) + " is failing", Detail: c.Trouble, Since: c.TroubleSince,
				Advice: "The daemon keeps trying, and one calendar that works is enough. To replace it, move it from ots.calendars to ots.upgrade_from, add another, and restart.",
			})
		}
	}
	if b.NotAllowed != "" {
		problems = append(problems, Problem{
			Key: "calendar not allowed", Urgency: Act, What: "A Bitcoin proof names a calendar that you have not allowed", Detail: b.NotAllowed,
			Since: b.PendingSince, List: AwaitingBlock, Advice: "If you trust that server, add it to ots.upgrade_from, and restart.",
		})
	}
	if f.hasLasted(b.PendingSince, blockOverdue) {
		problems = append(problems, Problem{
			Key: "blocks", Urgency: Act, What: "A Bitcoin proof has reached no block in two days", Since: b.PendingSince, List: AwaitingBlock,
			Advice: "Its calendars may have lost it. To test them, run", Command: doctor,
		})
	}
	return problems
}

// subscriberOverdue is how long a record may go unacknowledged.
const subscriberOverdue = 5 * time.Minute

func (f Figures) subscriberProblems() (problems []Problem) {
	for _, lag := range f.Subscribers.Lags {
		if f.hasLasted(lag.Since, subscriberOverdue) {
			problems = append(problems, Problem{
				Key: "subscriber " + lag.Name, Urgency: Act, Since: lag.Since,
				What:    fmt.Sprintf("The subscriber %s is %s behind", lag.Name, counted(lag.Records, "record", "records")),
				Advice:  "Start it, or see why it fails. It will go on where it stopped. Only if it is gone for good, run",
				Command: "nats consumer rm " + f.Journal.Stream + " " + shellWord(lag.Name),
			})
		}
	}
	return problems
}

var plainWord = regexp.MustCompile(`^\w[\w-]*$`)

// shellWord quotes a name that somebody else chose, since the operator may paste it.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
