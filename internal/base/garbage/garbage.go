// Package garbage sets how much garbage the process lets gather.
package garbage

import (
	"os"
	"runtime"
	"runtime/debug"
)

// Limit has garbage collected at about 15 MB and 15% of the live heap,
// unless GOGC is set, until restore is called. By default a large fabric's
// hundreds of megabytes would grow to twice that, while on a small heap the
// collector would scan every worker's stack dozens of times a second.
func Limit() (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	// It is never touched, so it counts towards the heap but takes no memory.
	ballast := make([]byte, 100<<20)
	before := debug.SetGCPercent(15)
	return func() {
		debug.SetGCPercent(before)
		runtime.KeepAlive(ballast)
	}
}

// Postpone puts the first collection off until 16 MB, which a host's own check seldom reaches.
// [Limit] would begin with one.
func Postpone() (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(400)
	return func() { debug.SetGCPercent(before) }
}
