package anchord

import "time"

// SetClock replaces the clock that dates records. Nil leaves the system's.
func (o *Options) SetClock(now func() time.Time) { o.now = now }
