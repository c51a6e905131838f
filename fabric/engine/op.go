//go:build linux

package engine

import (
	"slices"

	"fibench/fabric"
	"fibench/fabric/transport"
)

// A role says what an op is for.
type role uint8

const (
	roleSend    role = iota + 1 // a rendezvous, or an eager message that wants an ack
	roleReceive                 // of a rendezvous
	roleWrite
	roleRead
	roleAtomic
	roleServe // a peer's emulated read
)

// A stage says what an op does next. Those before stageAwaiting are run from the backlog.
type stage uint8

const (
	stageRequest  stage = iota + 1 // send an emulated access
	stageShare                     // ask the sender to move half
	stageAsk                       // ask the sender for frames
	stageTransfer                  // start native transfers
	stageStream                    // send the buffer in frames
	stageFinal                     // send the final frame

	stageAwaiting  // a reply
	stageReceiving // frames of data
	stageSettling  // native transfers that have been started
)

// An op is an operation that outlasts the call or frame that began it.
type op struct {
	id     uint32
	role   role // 0 while free
	stage  stage
	queued bool
	next   *op

	peer     *peer
	endpoint *endpoint // nil if nobody is to be told
	report   bool      // it has room reserved in a queue
	entry    fabric.Completion
	dropped  int
	err      error

	buf        []byte
	moved, end int // the part of buf that is this side's to move
	inFlight   int

	given  *region // by the application
	local  lease
	bounce []byte

	peerID    uint32 // the other side's op
	window    window
	way       string
	awaitsAck bool // the other side has yet to finish its part
	split     bool

	// header is the request of an emulated access, or the notice of a native one.
	header transport.Header
	notify bool    // the peer wants a notice, or an ack of a streamed message
	paid   bool    // credit has been taken for header, which has not been sent
	source *region // what a roleServe reads

	atomicOp                 fabric.AtomicOp
	operand, compare, result uint64
	resultAt                 *uint64
}

func (o *op) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// An id has a generation above its index, so that a late frame cannot hit a later op.
const (
	opIndexBits = 22
	// maxPosted bounds the ops that posts may take, and leaves the rest to those that peers cause.
	maxPosted = 1 << 16
)

type opTable struct {
	all  []*op
	free *op
	used int
}

// take returns nil if every id is in use.
func (t *opTable) take(r role, p *peer) *op {
	o := t.free
	if o != nil {
		t.free, o.next = o.next, nil
	} else if len(t.all) < 1<<opIndexBits {
		o = &op{id: uint32(len(t.all))}
		t.all = append(t.all, o)
	} else {
		return nil
	}
	t.used++
	o.role, o.peer = r, p
	return o
}

func (t *opTable) put(o *op) {
	*o = op{id: o.id + 1<<opIndexBits, next: t.free}
	t.free = o
	t.used--
}

func (t *opTable) at(id uint32) *op {
	if i := int(id & (1<<opIndexBits - 1)); i < len(t.all) && t.all[i].id == id && t.all[i].role != 0 {
		return t.all[i]
	}
	return nil
}

func (t *opTable) find(id uint32, p *peer) *op {
	if o := t.at(id); o != nil && o.peer == p {
		return o
	}
	return nil
}

func (t *opTable) has(match func(*op) bool) bool { return slices.ContainsFunc(t.all, match) }

type opQueue struct{ head, tail *op }

func (q *opQueue) push(o *op) {
	if q.head == nil {
		q.head = o
	} else {
		q.tail.next = o
	}
	q.tail, o.queued = o, true
}

func (q *opQueue) remove(o *op) {
	var before *op
	link := &q.head
	for *link != o {
		before = *link
		link = &before.next
	}
	if *link = o.next; q.tail == o {
		q.tail = before
	}
	o.next, o.queued = nil, false
}

// finish reports an op, which has no transfer in flight, and frees it.
func (d *domain) finish(o *op) {
	if o.queued {
		o.peer.backlog.remove(o)
	}
	d.endLease(&o.local)
	if o.given != nil {
		o.given.uses--
	}
	if o.bounce != nil {
		d.bounce.put(o.bounce)
	}
	if o.role == roleServe {
		d.release(o.peer, frameCost)
	}
	if o.paid && o.peer.err == nil {
		o.peer.credit += frameCost
	}
	if e := o.endpoint; e != nil {
		if o.err == nil && o.resultAt != nil {
			*o.resultAt = o.result
		}
		if o.err == nil && o.dropped > 0 {
			o.err = fabric.ErrTruncated
		}
		e.outletFor(o).complete(o.entry, o.report, o.err, o.dropped)
	}
	d.ops.put(o)
}

// abort ends an op without a word to its peer, as soon as the device has let go of its buffer.
func (d *domain) abort(o *op, err error) {
	o.fail(err)
	o.awaitsAck = false
	if o.inFlight == 0 {
		d.finish(o)
		return
	}
	if o.queued {
		o.peer.backlog.remove(o)
	}
	o.stage = stageSettling
}

func (d *domain) onAck(p *peer, h transport.Header, payload []byte) {
	o := d.ops.find(idOf(h), p)
	if o == nil || o.role == roleServe {
		return
	}
	s := status(h.C)
	switch {
	case o.split && o.awaitsAck:
		d.onShareEnded(o, s)
		return
	case s != statusOK:
		d.abort(o, s.err())
		return
	case o.stage != stageAwaiting:
		return
	case o.role == roleSend && len(payload) > 0:
		if p.ways.split = false; string(payload) != p.ways.get { // compared, to allocate only on a change
			p.ways.get = string(payload)
		}
	}
	o.result = h.B
	d.finish(o)
}
