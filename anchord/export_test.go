package anchord

import "time"

// SetClock replaces the clock that dates records. Nil leaves the system's.
func (o *Options) SetClock(now func() time.Time) { o.now = now }

// SetPatience replaces how long a stage may be stuck. Zero leaves the default.
func (o *Options) SetPatience(patience time.Duration) { o.patience = patience }

// SetCheckedBytes replaces how much of the journal a start checks after a clean stop.
// Zero leaves the default.
func (o *Options) SetCheckedBytes(size int64) { o.checkedBytes = size }
