// Package patience bounds the waits of benchmarks, without a reading of the clock in a short one.
package patience

import "time"

// pollsPerLook makes the clock a negligible part of a loop that spins.
const pollsPerLook = 128

// A Wait is one that has just begun if it is the zero value.
type Wait struct {
	polls int
	since time.Time // of the first look
}

// Polled counts a poll that found nothing, and now and then is [Wait.Outlasted].
func (w *Wait) Polled(limit time.Duration) bool {
	w.polls++
	return w.polls%pollsPerLook == 0 && w.Outlasted(limit)
}

// Outlasted reports whether the wait has gone on for longer than limit.
func (w *Wait) Outlasted(limit time.Duration) bool {
	if w.since.IsZero() {
		w.since = time.Now()
	}
	return time.Since(w.since) > limit
}
