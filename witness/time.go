package witness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const (
	// clockSlack is how far the signer's clock may run ahead of an honest witness's.
	clockSlack = 5 * time.Second
	// noticeableLag is how much later than claimed an anchor may first be seen without remark.
	noticeableLag = 10 * time.Minute
)

const onlyToday = "created_at is the signer's claim, and today is all that the relays show"

// bound returns the earliest trusted "existed no later than" of a sorted
// timeline, and how many trusted watchers saw the event.
func (in *inquiry) bound(timeline []Moment) (earliest *Moment, watchers int) {
	seen := map[string]bool{}
	for i, m := range timeline {
		if m.Trusted && m.Source == SaidByWatcher {
			seen[m.Who] = true
		}
		// With k watchers required, the k-th to see it gives the bound.
		if earliest == nil && m.Trusted && (m.Source == SaidByAuthority || len(seen) >= in.trust.WatcherQuorum) {
			earliest = &timeline[i]
		}
	}
	return earliest, len(seen)
}

func (in *inquiry) findTime(r *Report) {
	r.Timeline = in.timeline(r)
	earliest, watchers := in.bound(r.Timeline)
	f := in.withoutBound(r, watchers)
	if earliest != nil {
		r.ExistedBy = earliest.At
		f = in.withBound(*earliest)
	}
	refused := slices.DeleteFunc(slices.Clone(r.Timeline), func(m Moment) bool { return m.Refused == "" })
	if len(refused) > 0 {
		// What the auditor was waiting for explains more than a stranger's noise.
		first := refused[max(0, slices.IndexFunc(refused, func(m Moment) bool { return in.expects(m.carrier) }))]
		f.Detail += fmt.Sprintf("; %s not counted, such as the %s's in event %s: %s", count(len(refused), "statement"), first.Source, text.Clip(first.EventID, 12), first.Refused)
	}
	r.set(f, Time)
}

func (in *inquiry) withoutBound(r *Report, watchers int) Finding {
	f, sought := finding(Unchecked, "there is no independent evidence that you trust; %s", onlyToday), len(in.trust.Watchers)+len(in.trust.TSARoots) > 0
	switch gaps := in.survey.gaps(); {
	case watchers > 0:
		f = finding(Unknown, "%d of the %d watchers that must agree saw it; %s", watchers, in.trust.WatcherQuorum, onlyToday)
	case sought && len(gaps) > 0:
		f = finding(Unknown, "no evidence that you trust was found, but %s could not be searched to the end; %s", gaps[0].URL, onlyToday)
	case sought && slices.ContainsFunc(r.Timeline, func(m Moment) bool { return m.Refused != "" && in.expects(m.carrier) }):
		f.Status = Unknown
	}
	if !in.Before.IsZero() {
		f.Detail = fmt.Sprintf("nothing shows that it existed by %s: %s", zoned(in.Before), f.Detail)
	}
	return f
}

func (in *inquiry) withBound(bound Moment) Finding {
	by := "by the time-stamp of " + bound.Who
	if k := in.trust.WatcherQuorum; bound.Source == SaidByWatcher && k > 1 {
		by = fmt.Sprintf("by when %d trusted watchers had seen it", k)
	} else if bound.Source == SaidByWatcher {
		by = "when watcher " + text.Clip(bound.Who, 12) + " saw it"
	}
	shown := fmt.Sprintf("it existed no later than %s, %s", bound.At.Format(time.RFC3339Nano), by)
	claimed := in.subject.event.CreatedAt.Time()
	lag := bound.At.Sub(claimed)
	if lag < -clockSlack {
		return finding(Fail, "%s, yet the signer dates it later, at %s", shown, moment(claimed))
	}
	if lag > noticeableLag {
		shown += fmt.Sprintf("; the signer dates it %s earlier, and nothing supports that", roughly(lag))
	}
	switch gaps := in.survey.gaps(); {
	case in.Before.IsZero():
		return finding(Pass, "%s", shown)
	case !bound.At.After(in.Before):
		return finding(Pass, "it existed by %s: %s", zoned(in.Before), shown)
	case len(gaps) > 0 && !claimed.After(in.Before):
		return finding(Unknown, "nothing that was found shows that it existed by %s, but %s could not be searched to the end; %s", zoned(in.Before), gaps[0].URL, shown)
	case len(in.trust.TSARoots) > 0 && in.survey.buried.Load() && !claimed.After(in.Before):
		return finding(Unknown, "nothing that was found shows that it existed by %s, but strangers' events may hide a token; %s", zoned(in.Before), shown)
	default:
		return finding(Fail, "it did not provably exist by %s: all that is shown is that %s", zoned(in.Before), shown)
	}
}

// zoned writes a time with the zone in which it was read.
func zoned(t time.Time) string {
	return t.Format(time.RFC3339Nano) + " (UTC" + strings.TrimPrefix(t.Format("Z07:00"), "Z") + ")"
}

func roughly(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return count(int(d.Hours()/24), "day")
	case d >= 2*time.Hour:
		return count(int(d.Hours()), "hour")
	default:
		return count(int(d.Minutes()), "minute")
	}
}

// watched answers "witnessed" when no relay is asked, from what trusted watchers saw.
func (in *inquiry) watched(r *Report) Finding {
	watchers := map[string][]string{} // by relay
	for _, m := range r.Timeline {
		if m.Trusted && m.Source == SaidByWatcher && !slices.Contains(watchers[m.Relay], m.Who) {
			watchers[m.Relay] = append(watchers[m.Relay], m.Who)
		}
	}
	if len(watchers) == 0 {
		return finding(Unchecked, "no relay was asked, and no watcher that you trust has observed it")
	}
	candidates := in.trust.Relays
	if len(candidates) == 0 { // the auditor leaves the choice to the watchers
		for address := range watchers {
			if url, err := relay.ParseURL(address); err == nil {
				candidates = append(candidates, policy.Relay{URL: url})
			}
		}
	}
	served := policy.Voices(slices.DeleteFunc(slices.Clone(candidates), func(c policy.Relay) bool {
		return len(watchers[c.URL.String()]) < in.trust.WatcherQuorum
	}))
	f := finding(Unknown, "no relay was asked; this rests on trusted watchers, who saw %s serve it then; the quorum is %d", count(served, "independent relay"), r.Quorum)
	if served >= r.Quorum {
		f.Status = Pass
	}
	return f
}
