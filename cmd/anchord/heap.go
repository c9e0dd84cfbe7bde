package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how far a large heap may grow between two collections.
const headroom = 96 << 20

// keepHeapTight makes Go collect sooner as the heap grows. An embedded server
// keeps every anchor's subject there, and by default Go would double that.
// GOGC or GOMEMLIMIT, if either is set, leaves this to the operator.
func keepHeapTight() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	var adjust func(struct{})
	adjust = func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(int(min(max(100*headroom/(live[0].Value.Uint64()+1), 20), 100)))
		runtime.AddCleanup(new(*int), adjust, struct{}{}) // after the next collection
	}
	adjust(struct{}{})
}
