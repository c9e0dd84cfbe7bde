package attest

import (
	"testing"
	"time"
)

func TestTheWaitForAnUpgradeGrowsWithTheWindowsAge(t *testing.T) {
	const day = 24 * time.Hour
	for age, longest := range map[time.Duration]time.Duration{
		-time.Hour:  time.Second, // the clock went back
		0:           time.Second,
		time.Minute: 2 * time.Minute,
		time.Hour:   time.Hour,
		6 * day:     time.Hour,
		8 * day:     day,
		400 * day:   day,
	} {
		if wait := upgradeWait(age); wait > longest || wait < longest*3/4 {
			t.Errorf("at the age of %s it waits %s, want nearly %s", age, wait, longest)
		}
	}
}
