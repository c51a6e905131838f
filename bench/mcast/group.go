package mcast

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"fibench/fabric"
)

const notForwarded = "check that the switches forward multicast (IGMP snooping needs a querier), and that no firewall drops it"

// join returns the time to the event. When it returns on the root, every rank has had its own.
func (m *member) join(number uint32) (took time.Duration) {
	m.gather()
	if m.release(); m.err != nil {
		return 0
	}
	m.traffic = traffic{latest: m.latest}
	clear(m.latest)

	start := time.Now()
	var err error
	if m.group, err = m.unreliable.Join(number, fabric.JoinBoth, 0); err != nil {
		m.fail("joining a group", err)
		return 0
	}
	m.require("joining a group", func() bool {
		_, err := m.events.Read()
		if errors.Is(err, fabric.ErrAgain) {
			return false
		}
		if took = time.Since(start); errors.Is(err, fabric.ErrAvailable) {
			event, readErr := m.events.ReadFailure()
			err = errors.Join(event.Err, readErr)
		}
		m.fail("joining a group", err)
		return true
	})
	m.gather()
	return took
}

// leave returns once no rank needs the group.
func (m *member) leave() error {
	m.gather()
	m.release()
	m.fail("leaving a group", m.closeGroup())
	return m.err
}

func (m *member) closeGroup() error {
	group := m.group
	if m.group = nil; group == nil {
		return nil
	}
	return group.Close()
}

// joinAndProbe joins a group and waits until it is ready. Only the root learns how long that took.
func (m *member) joinAndProbe(number uint32) (took time.Duration, seen fabric.Readiness, err error) {
	if took = m.join(number); m.err == nil && m.Index() == root {
		// The others wait for a whole timeout, and this failure says more than theirs.
		limit := m.Timeout() * 3 / 4
		if seen, err = m.group.AwaitReady(m.unreliablePeers[root+1:], limit); errors.Is(err, fabric.ErrTimeout) {
			err = fmt.Errorf("none of %d probes in %v reached %d of the members, rank %d among them: %s",
				seen.Probes, limit, len(seen.Missing), slices.Index(m.unreliablePeers, seen.Missing[0]), notForwarded)
		}
		m.fail("waiting for the group", err)
	}
	m.release()
	return took, seen, m.err
}

// joinAndSend joins a group, to which the root sends at once and until every member has had a
// message. Each member learns how many it missed.
func (m *member) joinAndSend(number uint32, interval time.Duration) (took time.Duration, missed int, err error) {
	took = m.join(number)
	if m.Index() != root {
		m.require("waiting for a multicast ("+notForwarded+")", func() bool { return m.first > 0 })
	} else {
		var due time.Time
		m.require("sending to the group ("+notForwarded+")", func() bool {
			if now := time.Now(); !now.Before(due) {
				due = now.Add(interval)
				m.multicast(nobody, uint32(m.sent+1))
			}
			return m.gathered()
		})
	}
	m.gather()
	m.release()
	return took, max(int(m.first)-1, 0), m.err
}
