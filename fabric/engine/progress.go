//go:build linux

package engine

// progress does a bounded amount of work, and reports whether there was any.
func (d *domain) progress() bool {
	worked := d.transport.Progress()
	if len(d.busyPeers) > 0 {
		return d.drain() || worked
	}
	return worked
}

// poll is progress on the application's behalf.
func (d *domain) poll() bool {
	d.notePoll()
	return d.progress()
}

func (d *domain) notePoll() {
	if d.auto && !d.polled.Load() {
		d.polled.Store(true)
	}
}

// A readiness says whether a thread may sleep on a domain.
type readiness uint8

const (
	maySleep readiness = iota
	mustPoll           // the transport cannot wake a sleeper just now
	hasWork
)

// arm makes the transport's descriptor or the kick readable when there is next work to do.
func (d *domain) arm() readiness {
	if d.kicked {
		d.kicked = false
		d.kick.Clear()
	}
	d.sleepers = true
	armed := d.transport.Arm()
	switch {
	case d.progress():
		d.rouse() // there may be more, and Arm has hidden it from other sleepers
		return hasWork
	case !armed:
		return mustPoll
	}
	return maySleep
}

// rouse wakes whoever has armed the domain.
func (d *domain) rouse() {
	if d.sleepers {
		d.sleepers, d.kicked = false, true
		d.kick.Signal()
	}
}
