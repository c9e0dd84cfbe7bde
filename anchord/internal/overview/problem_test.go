package overview_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func TestAProblemNeedsTheOperatorOnceItHasLasted(t *testing.T) {
	began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		figures     overview.Figures
		early, late overview.Urgency
		says        string
	}{
		{overview.Figures{Relays: []overview.Relay{{URL: "wss://a.example", Condition: overview.Down, TroubleSince: began}}},
			overview.Wait, overview.Act, "The relay a.example is down"},
		{overview.Figures{Queued: 2, QueuedSince: began}, "", overview.Act, "2 requests are still queued"},
		{overview.Figures{UnfinishedSince: began}, "", overview.Act, "not finished yet"},
		{overview.Figures{RemoteSigner: &overview.RemoteSigner{Trouble: "away", TroubleSince: began}}, overview.Act, overview.Act, "anchord doctor"},
		{overview.Figures{Journal: overview.Journal{Loss: "record 3", LossFoundAt: began}}, overview.Act, overview.Act, "anchord recover"},
		{overview.Figures{Attesters: []overview.Attester{{Waiting: 1, WaitingSince: began, Trouble: "503"}}}, overview.Wait, overview.Act, "tsa.url"},
		{overview.Figures{Attesters: []overview.Attester{{Bitcoin: &overview.Bitcoin{Pending: 1, PendingSince: began}}}}, "", overview.Act, "no block"},
		{overview.Figures{Attesters: []overview.Attester{{Bitcoin: &overview.Bitcoin{Calendars: []overview.Calendar{{Trouble: "503", TroubleSince: began}}}}}},
			overview.Wait, overview.Wait, "ots.calendars"},
		{overview.Figures{Journal: overview.Journal{Stream: "J"}, Subscribers: overview.Subscribers{Lags: []overview.Lag{{Name: "pay;x", Records: 3, Since: began}}}},
			"", overview.Act, "nats consumer rm J 'pay;x'"},
		{overview.Figures{Acting: overview.Acting{ForScope: overview.Executions{Count: 1, Oldest: []overview.Execution{{ID: "it's", RedeemedAt: began}}}}},
			"", overview.Act, `anchord done 000000000000 --execution='it'\''s'`},
	} {
		o := overview.Overview{Figures: c.figures}
		o.At = began.Add(time.Second)
		if early, _ := overview.Verdict(overview.FindProblems(o, 0)); early != c.early {
			t.Errorf("%s: after a second it is %q, want %q", c.says, early, c.early)
		}
		o.At = began.Add(72 * time.Hour)
		late := overview.FindProblems(o, 0)
		if len(late) != 1 || late[0].Urgency != c.late || !late[0].Since.Equal(began) || !strings.Contains(late[0].What+late[0].Advice+late[0].Command, c.says) {
			t.Errorf("%s: after three days, got %+v", c.says, late)
		}
	}
}

func TestTheLossOfTheQuorumIsToldFromThatOfASpareRelay(t *testing.T) {
	up, down := overview.Serving, overview.Down
	for want, relays := range map[string][]overview.Relay{
		"All is well":                 {{URL: "a", Condition: up}, {URL: "b", Condition: up}},
		"Waiting out 1 problem":       {{URL: "a", Condition: up}, {URL: "b", Condition: up}, {URL: "c", Condition: down}},
		"New anchors cannot complete": {{URL: "a", Condition: up, Operator: "x"}, {URL: "b", Condition: up, Operator: "x"}, {URL: "c", Condition: down}},
	} {
		o := overview.Overview{Figures: overview.Figures{Quorum: 2, Relays: relays}}
		if _, got := overview.Verdict(overview.FindProblems(o, 0)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnAnchorOnTooFewOfTodaysRelaysIsPointedOut(t *testing.T) {
	for holder, want := range map[string]int{"wss://new.example": 0, "wss://old.example": 1} {
		holders := map[string]record.RelayStatus{"wss://kept.example": record.Served, "wss://new.example": record.Refused}
		holders[holder] = record.Served
		o := overview.Overview{Recent: []overview.Row{{State: record.Complete, Relays: holders}}}
		o.Quorum = 2
		o.Relays = []overview.Relay{{URL: "wss://kept.example", Condition: overview.Idle}, {URL: "wss://new.example", Condition: overview.Idle}}
		problems := overview.FindProblems(o, 0)
		if len(problems) != want || want == 1 && problems[0].Command != "anchord retry --backfill 'wss://new.example'" {
			t.Errorf("held by %s: got %+v", holder, problems)
		}
	}
}

func TestADamagedJournalIsTheOnlyProblemShown(t *testing.T) {
	var o overview.Overview
	o.Quorum = 1
	o.Relays = []overview.Relay{{URL: "wss://a.example", Condition: overview.Down}}
	o.Journal.Loss = "record 3"
	if problems := overview.FindProblems(o, 0); len(problems) != 1 || problems[0].Detail != "record 3" {
		t.Errorf("got %+v", problems)
	}
}
