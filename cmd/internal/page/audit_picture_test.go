package page

import (
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/witness"
)

func TestNoPinHidesOneOfAnotherOutcome(t *testing.T) {
	var r witness.AuditReport
	for _, outcome := range witness.Outcomes() {
		r.Rows = append(r.Rows, witness.AuditRow{Outcome: outcome, CreatedAt: time.Unix(1_700_000_000, 0)})
	}
	l := pictureOf(&r).Lanes[0]
	if len(l.Pins) != len(r.Rows)-1 || l.Pins[0].Outcome != witness.RowRival || l.Pins[0].Y+l.Headroom != lowestPin {
		t.Fatalf("got %+v, with %d pixels above", l.Pins, l.Headroom)
	}
	const diameter = 18
	for i, lower := range l.Pins[1:] {
		if lower.Y-l.Pins[i].Y < diameter {
			t.Errorf("%+v lies on %+v", lower, l.Pins[i])
		}
	}
}
