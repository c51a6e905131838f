//go:build linux

package shm

import (
	"encoding/binary"
	"sync/atomic"

	"fibench/fabric"
	"fibench/fabric/transport"
)

// batch is the most frames that one call of Progress takes from a peer.
const batch = 32

// A writer is the sending end of a ring.
type writer struct {
	ring *ring // nil until connected
	// What has been written, and how far there is known to be room.
	slots, slotLimit  uint64
	spill, spillLimit uint64
	link              *link
}

func (n *node) Send(to transport.Peer, h transport.Header, payload []byte) error {
	p := n.peers[to]
	w := &p.out
	size, inline, stamp := len(payload), shortInline, uint64(0)
	if h.C|h.D != 0 {
		inline, stamp = longInline, stampLong
	}
	start, end := w.spill, w.spill
	if size > inline {
		start, end = placeSpill(w.spill, size)
	}
	if w.slots >= w.slotLimit || end > w.spillLimit {
		if err := n.findRoom(p, end); err != nil {
			return err
		}
	}

	s := &w.ring.slots[w.slots%slotCount]
	switch {
	case size > inline:
		copy(w.ring.spill[start%spillSize:], payload)
		w.spill = end
	case size == 8:
		*(*[8]byte)(s.rest[shortInline-inline:]) = [8]byte(payload)
	default:
		copy(s.rest[shortInline-inline:], payload)
	}
	if stamp != 0 {
		binary.NativeEndian.PutUint64(s.rest[0:], h.C)
		binary.NativeEndian.PutUint64(s.rest[8:], h.D)
	}
	s.a, s.b = h.A, h.B
	w.slots++
	publish(&s.stamp, stamp|uint64(uint32(w.slots))|uint64(size)<<stampSizeShift)

	if w.link.board.sleeps.Load() != 0 {
		n.fence.Add(1)
		w.link.wake()
	}
	return nil
}

// findRoom returns nil if there is a free slot, and spill up to the given position.
func (n *node) findRoom(p *peer, end uint64) error {
	if err := n.connect(p); err != nil {
		return err
	}
	w := &p.out
	if w.hasRoom(end) {
		return nil
	}
	if w.ring.wantsRoom.Load() == 0 {
		if w.ring.wantsRoom.Store(1); w.hasRoom(end) {
			return nil
		}
	}
	return fabric.ErrAgain
}

func (w *writer) hasRoom(end uint64) bool {
	w.slotLimit = atomic.LoadUint64(&w.ring.slotsDone) + slotCount
	w.spillLimit = atomic.LoadUint64(&w.ring.spillDone) + spillSize
	return w.slots < w.slotLimit && end <= w.spillLimit
}

// A reader is the receiving end of a ring.
type reader struct {
	ring         *ring
	slots, spill uint64 // what has been consumed
	wasEmpty     bool
	from         transport.Peer
	link         *link
}

func (r *reader) next() (*slot, uint64, bool) {
	s := &r.ring.slots[r.slots%slotCount]
	stamp := atomic.LoadUint64(&s.stamp)
	return s, stamp, uint32(stamp) == uint32(r.slots+1)
}

func (n *node) Progress() bool {
	worked := false
	for _, r := range n.readers {
		if _, _, ok := r.next(); ok {
			n.consume(r)
			worked = true
		} else {
			r.wasEmpty = true
		}
	}
	if n.news.Load() {
		n.takeNews()
		return true
	}
	return worked
}

func (n *node) consume(r *reader) {
	// After a pause a frame is likely to be alone, and looking for another can cost a cache miss
	// before the application hears of the first.
	limit := batch
	if r.wasEmpty {
		limit, r.wasEmpty = 1, false
	}
	for ; limit > 0; limit-- {
		s, stamp, ok := r.next()
		if !ok {
			break
		}
		h, payload := transport.Header{A: s.a, B: s.b}, s.rest[:]
		if stamp&stampLong != 0 {
			h.C, h.D = binary.NativeEndian.Uint64(s.rest[0:]), binary.NativeEndian.Uint64(s.rest[8:])
			payload = s.rest[shortInline-longInline:]
		}
		size := int(min(stamp>>stampSizeShift, maxFrame))
		if size > len(payload) {
			var start uint64
			start, r.spill = placeSpill(r.spill, size)
			payload = r.ring.spill[start%spillSize:]
		}
		n.handler.Receive(r.from, h, payload[:size])
		r.slots++
		if size > maxEager { // the sender can refill this while the next is copied out
			r.publishDone()
		}
	}
	r.publishDone()
	if r.link.board.sleeps.Load() != 0 {
		if n.fence.Add(1); r.ring.wantsRoom.Load() != 0 {
			r.ring.wantsRoom.Store(0)
			r.link.wake()
		}
	}
}

func (r *reader) publishDone() {
	publish(&r.ring.spillDone, r.spill)
	publish(&r.ring.slotsDone, r.slots)
}
