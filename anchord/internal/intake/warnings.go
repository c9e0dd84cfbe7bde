package intake

import (
	"sync"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

const (
	// In each warningPeriod, a warning about one source is logged warningsInFull
	// times. The rest are counted, and summarised when the period ends.
	warningPeriod  = time.Minute
	warningsInFull = 10
	// maxWarningKinds bounds the log of a sender that keeps changing its source.
	maxWarningKinds               = 32
	otherSources    anchor.Source = "(others)"
)

type warningKind struct {
	message string
	source  anchor.Source
}

// warnings counts those of the present period.
type warnings struct {
	mu     sync.Mutex
	counts map[warningKind]int
	period *time.Timer
}

// warn logs what a producer can cause at will.
func (in *Intake) warn(message, source string, args ...any) {
	kind := warningKind{message, filedUnder(source)}
	if in.countWarning(kind) <= warningsInFull {
		in.Log.With("source", kind.source).Warn(message, args...)
	}
}

func (in *Intake) countWarning(kind warningKind) int {
	w := &in.warnings
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.counts == nil {
		w.counts = map[warningKind]int{}
		w.period = time.AfterFunc(warningPeriod, in.summariseWarnings)
	}
	if w.counts[kind] == 0 && len(w.counts) >= maxWarningKinds {
		kind.source = otherSources
	}
	w.counts[kind]++
	return w.counts[kind]
}

// summariseWarnings ends the period.
func (in *Intake) summariseWarnings() {
	w := &in.warnings
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.period != nil {
		w.period.Stop()
	}
	for kind, n := range w.counts {
		if n > warningsInFull {
			in.Log.Warn("more of the same were not logged", "warning", kind.message, "source", kind.source, "count", n-warningsInFull)
		}
	}
	w.counts = nil
}
