//go:build linux

package engine

import (
	"math/bits"

	"fibench/fabric/transport"
)

// An arrival is a message, or an offer of one, that came before its receive.
type arrival struct {
	next    *arrival
	peer    *peer
	header  transport.Header
	payload []byte
}

// maxPooled bounds the bytes that idle arrivals keep from the collector.
const maxPooled = 2 * creditBudget

// An arrivalPool keeps arrivals by the power of two that their buffers hold.
type arrivalPool struct {
	free   [32]*arrival
	pooled int
}

func sizeClass(size int) int { return bits.Len(uint(max(size, 32) - 1)) }

func (p *arrivalPool) take(size int) *arrival {
	class := sizeClass(size)
	a := p.free[class]
	if a == nil {
		return &arrival{payload: make([]byte, size, 1<<class)}
	}
	p.free[class], a.next = a.next, nil
	p.pooled -= frameCost + cap(a.payload)
	a.payload = a.payload[:size]
	return a
}

func (p *arrivalPool) put(a *arrival) {
	if p.pooled < maxPooled {
		class := sizeClass(cap(a.payload))
		a.next, p.free[class] = p.free[class], a
		p.pooled += frameCost + cap(a.payload)
	}
}

type arrivalList struct{ head, tail *arrival }

// unlink removes a, which follows before or is the head.
func (l *arrivalList) unlink(before, a *arrival) {
	if before == nil {
		l.head = a.next
	} else {
		before.next = a.next
	}
	if l.tail == a {
		l.tail = before
	}
}

// drop discards every arrival that is unwanted.
func (l *arrivalList) drop(d *domain, unwanted func(*arrival) bool) {
	var before *arrival
	for a := l.head; a != nil; {
		next := a.next
		if unwanted(a) {
			l.unlink(before, a)
			d.consumed(a)
		} else {
			before = a
		}
		a = next
	}
}

func (d *domain) consumed(a *arrival) {
	d.release(a.peer, costOf(a.header, a.payload))
	d.arrivals.put(a)
}

func (e *endpoint) keepUnexpected(p *peer, h transport.Header, payload []byte) {
	a := e.domain.arrivals.take(len(payload))
	a.peer, a.header = p, h
	copy(a.payload, payload)
	l := &e.unexpected[laneOf(h)]
	if l.head == nil {
		l.head = a
	} else {
		l.tail.next = a
	}
	l.tail = a
	e.domain.hold(p, costOf(h, payload))
}

// takeUnexpected gives a new receive the oldest arrival that it matches, if there is one.
func (e *endpoint) takeUnexpected(r *receive, lane int) bool {
	d := e.domain
	var before *arrival
	for a := e.unexpected[lane].head; a != nil; before, a = a, a.next {
		if !r.matches(a.header.B, makeSource(a.peer.id, sourceOf(a.header))) {
			continue
		}
		e.unexpected[lane].unlink(before, a)
		if kindOf(a.header) == frameEager {
			e.deliver(r, a.peer.id, a.header, a.payload)
			d.consumed(a)
			return true
		}
		size := len(r.buf)
		e.accept(r, a.peer, a.header, a.payload)
		d.consumed(a)
		d.launch(size)
		return true
	}
	return false
}
