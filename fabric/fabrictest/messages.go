//go:build linux

package fabrictest

import (
	"errors"

	"fibench/fabric"
)

const (
	messages = fabric.CapMessages
	tagged   = fabric.CapMessages | fabric.CapTagged
)

var messageChecks = []check{
	{"send/expected", messages, func(r *rig) { everySize(r, 0, true) }},
	{"send/unexpected", messages, func(r *rig) { everySize(r, 0, false) }},
	{"tagged/expected", tagged, func(r *rig) { everySize(r, fabric.Tagged, true) }},
	{"tagged/unexpected", tagged, func(r *rig) { everySize(r, fabric.Tagged, false) }},
	{"send/registered", messages, registeredBuffers},
	{"send/self", messages, sendToSelf},
	{"send/endpoints", messages, endpointsOfOneDomain},
	{"send/source", messages | fabric.CapSource, sourceIsNamed},
	{"send/unknown-source", messages | fabric.CapSource, unknownSource},
	{"send/remote-data", messages | fabric.CapRemoteData, sendCarriesData},
	{"send/truncated", messages, truncation},
	{"send/bad-peer", messages, sendToBadPeer},
	{"inject/silent", messages, injectIsSilent},
	{"inject/buffered", messages, bufferedKeepsItsEntry},
	{"inject/limit", messages, injectLimit},
	{"level/reuse", messages, completionFreesTheBuffer},
	{"level/empty", messages, emptyAtEveryLevel},
	{"level/delivered", messages, deliveredNeedsNoSender},
	{"progress/idle-receiver", messages, func(r *rig) { oneSideIdle(r, false) }},
	{"progress/idle-sender", messages, func(r *rig) { oneSideIdle(r, true) }},
}

// A message arrives whole and alone, and both entries describe it.
func everySize(r *rig, kind fabric.Flags, expected bool) {
	a, b := r.pair()
	for i, size := range a.sizes() {
		want, got := pattern(size, 1), guard(size+i%2*100)
		tag := uint64(0)
		if kind == fabric.Tagged {
			tag = 0x1234_0000_0000 + uint64(i)
		}
		receive := fabric.Message{Buf: got.buf, Flags: kind, Tag: tag, Context: 1<<63 + 2}
		if expected {
			b.recv(receive)
		}
		a.send(b, fabric.Message{Buf: want, Flags: kind, Tag: tag, Context: 1<<63 + 1})
		if !expected {
			r.empty(b.rx)
			b.recv(receive)
		}
		received, sent := r.success(b.rx, 1<<63+2), r.success(a.tx, 1<<63+1)
		equal(r, "length", received.Len, size)
		equal(r, "tag", received.Tag, tag)
		equal(r, "flags of the receive", received.Flags, fabric.OpRecv|kind)
		equal(r, "flags of the send", sent.Flags, fabric.OpSend|kind)
		r.holds(got, want)
		r.same(want, pattern(size, 1))
		if a.ep.Protocol(fabric.OpSend, size, b.addr).Name == "" {
			r.Fatalf("a send of %d bytes has no protocol name", size)
		}
	}
	r.empty(a.tx, a.rx, b.tx, b.rx)
}

// Buffers may be any part of a region, and may come from the domain's allocator.
func registeredBuffers(r *rig) {
	a, b := r.pair()
	span := a.large() + 64
	for _, owned := range []bool{false, true} {
		from, into := make([]byte, span), make([]byte, span)
		if owned {
			from, into = a.alloc(span), b.alloc(span)
			r.same(from, make([]byte, span))
		}
		for _, regions := range [][2]fabric.Region{{}, {a.register(from, fabric.Local), b.register(into, fabric.Local)}} {
			for _, size := range a.sizes() {
				copy(from[5:], pattern(size, 2))
				clear(into)
				b.recv(fabric.Message{Buf: into[11 : 11+size], Region: regions[1], Context: 2})
				a.send(b, fabric.Message{Buf: from[5 : 5+size], Region: regions[0], Context: 1})
				r.success(b.rx, 2)
				r.success(a.tx, 1)
				r.same(into[11:11+size], from[5:5+size])
			}
		}
	}
}

// exchange carries a message of the given size and checks it.
func exchange(from, to *node, size int) fabric.Completion {
	r := from.rig
	r.Helper()
	want, got := pattern(size, 3), guard(size)
	to.recv(fabric.Message{Buf: got.buf, Context: 2})
	from.send(to, fabric.Message{Buf: want, Context: 1})
	entry := r.success(to.rx, 2)
	r.success(from.tx, 1)
	r.holds(got, want)
	return entry
}

func sendToSelf(r *rig) {
	a := r.group(1)[0]
	exchange(a, a, 8)
	exchange(a, a, a.large())
}

// A message goes to the endpoint that it names, not to another of that domain.
func endpointsOfOneDomain(r *rig) {
	a, b := r.newNode().withEndpoint(), r.newNode().withEndpoint()
	c := b.sibling().withEndpoint()
	connect(a, b, c)
	b.recv(fabric.Message{Buf: make([]byte, 8), Context: 9})
	exchange(a, c, 8)
	exchange(b, c, a.large())
	exchange(c, a, 8)
	r.empty(b.rx)
}

func sourceIsNamed(r *rig) {
	nodes := r.group(3)
	for _, size := range []int{8, nodes[0].large()} {
		for _, from := range nodes[1:] {
			equal(r, "source", exchange(from, nodes[0], size).Source, from.addr)
		}
	}
}

// A sender that is not in the address vector is heard, and is named once it is inserted.
func unknownSource(r *rig) {
	a, b := r.newNode().withEndpoint(), r.newNode().withEndpoint()
	b.addr = a.insert(b)
	equal(r, "source of a stranger", exchange(a, b, 8).Source, fabric.NoAddr)
	equal(r, "source of a stranger", exchange(a, b, a.large()).Source, fabric.NoAddr)
	a.addr = b.insert(a)
	equal(r, "source once inserted", exchange(a, b, 8).Source, a.addr)
}

func sendCarriesData(r *rig) {
	a, b := r.pair()
	for i, size := range []int{0, 8, 3000, a.large()} {
		data := 0xfedc_ba98 + uint32(i)
		a.send(b, fabric.Message{Buf: pattern(size, 1), Flags: fabric.RemoteData, Data: data, Context: 1})
		b.recv(fabric.Message{Buf: make([]byte, size), Context: 2})
		entry := r.success(b.rx, 2)
		equal(r, "flags", entry.Flags, fabric.OpRecv|fabric.RemoteData)
		equal(r, "data", entry.Data, data)
		r.success(a.tx, 1)
	}
}

// A message that is too long fills its buffer, and the entry says how much was dropped.
func truncation(r *rig) {
	a, b := r.pair()
	for _, size := range []int{9, 3001, a.large()} {
		for _, room := range []int{0, size / 2, size - 1} {
			for _, expected := range []bool{true, false} {
				want, got := pattern(size, 4), guard(room)
				if expected {
					b.recv(fabric.Message{Buf: got.buf, Context: 2})
				}
				a.send(b, fabric.Message{Buf: want, Context: 1})
				if !expected {
					r.settle()
					b.recv(fabric.Message{Buf: got.buf, Context: 2})
				}
				entry := r.failure(b.rx, 2, fabric.ErrTruncated)
				equal(r, "length", entry.Len, room)
				equal(r, "bytes dropped", entry.Dropped, size-room)
				r.holds(got, want[:room])
				equal(r, "context of the send", r.next(a.tx).Context, 1)
			}
		}
	}
	a.tell(b)
}

// A post that names no peer is refused and leaves no entry.
func sendToBadPeer(r *rig) {
	a, b := r.pair()
	for _, peer := range []fabric.Addr{2, 1 << 20, fabric.AnyAddr} {
		m := fabric.Message{Buf: make([]byte, 8), Peer: peer}
		r.fails("Send", attempt(r, a.ep.Send, m), fabric.ErrInvalid)
		r.fails("Inject", attempt(r, a.ep.Inject, m), fabric.ErrInvalid)
	}
	a.tell(b)
}

// Inject frees the buffer on return and writes no entry.
func injectIsSilent(r *rig) {
	a, b := r.pair()
	for _, size := range []int{0, 1, a.info.InjectSize} {
		buf, got := pattern(size, 5), guard(size)
		post(r, a.ep.Inject, fabric.Message{Buf: buf, Peer: b.addr})
		clear(buf)
		b.recv(fabric.Message{Buf: got.buf, Context: 2})
		equal(r, "length", r.success(b.rx, 2).Len, size)
		r.holds(got, pattern(size, 5))
	}
	r.empty(a.tx)
}

func bufferedKeepsItsEntry(r *rig) {
	a, b := r.pair()
	for _, size := range []int{1, a.info.InjectSize} {
		buf, got := pattern(size, 6), guard(size)
		a.send(b, fabric.Message{Buf: buf, Flags: fabric.Buffered, Context: 1})
		clear(buf)
		b.recv(fabric.Message{Buf: got.buf, Context: 2})
		r.success(b.rx, 2)
		r.success(a.tx, 1)
		r.holds(got, pattern(size, 6))
	}
}

func injectLimit(r *rig) {
	a, b := r.pair()
	m := fabric.Message{Buf: make([]byte, a.info.InjectSize+1), Peer: b.addr}
	buffered := m
	buffered.Flags = fabric.Buffered
	for _, err := range []error{attempt(r, a.ep.Inject, m), attempt(r, a.ep.Send, buffered)} {
		if !errors.Is(err, fabric.ErrLimit) && !errors.Is(err, fabric.ErrInvalid) {
			r.Fatalf("injecting a byte too many: got error %v, want a refusal", err)
		}
	}
	a.tell(b)
}

// At every level, a send's buffer may be overwritten as soon as its entry is read.
func completionFreesTheBuffer(r *rig) {
	a, b := r.pair()
	for _, level := range []fabric.Flags{0, fabric.TransmitComplete, fabric.DeliveryComplete} {
		for _, size := range a.sizes()[1:] {
			buf, got := pattern(size, 7), guard(size)
			b.recv(fabric.Message{Buf: got.buf, Context: 2})
			a.send(b, fabric.Message{Buf: buf, Flags: level, Context: 1})
			r.success(a.tx, 1)
			clear(buf)
			r.success(b.rx, 2)
			r.holds(got, pattern(size, 7))
		}
	}
}

func emptyAtEveryLevel(r *rig) {
	a, b := r.pair()
	for _, level := range []fabric.Flags{fabric.TransmitComplete, fabric.DeliveryComplete} {
		b.recv(fabric.Message{Context: 2})
		a.send(b, fabric.Message{Flags: level, Context: 1})
		r.success(a.tx, 1)
		r.success(b.rx, 2)
	}
}

// Once a send is complete at the higher levels, the message arrives without the sender's help.
func deliveredNeedsNoSender(r *rig) {
	a, b := r.pair()
	for _, level := range []fabric.Flags{fabric.TransmitComplete, fabric.DeliveryComplete} {
		for _, size := range []int{8, 3000, a.large()} {
			want, got := pattern(size, 8), guard(size)
			b.recv(fabric.Message{Buf: got.buf, Context: 2})
			a.send(b, fabric.Message{Buf: want, Flags: level, Context: 1})
			r.success(a.tx, 1)
			a.idle = true
			r.success(b.rx, 2)
			a.idle = false
			r.holds(got, want)
		}
	}
}

// Under automatic progress a posted operation finishes with no further call on its side.
func oneSideIdle(r *rig, senderIdle bool) {
	a, b := r.pair()
	if a.info.Progress != fabric.Auto {
		r.Skip("progress is manual")
	}
	for _, size := range []int{8, a.large()} {
		want, got := pattern(size, 9), guard(size)
		b.recv(fabric.Message{Buf: got.buf, Context: 2})
		a.idle, b.idle = senderIdle, !senderIdle
		a.send(b, fabric.Message{Buf: want, Flags: fabric.DeliveryComplete, Context: 1})
		if senderIdle {
			r.success(b.rx, 2)
			r.success(a.tx, 1)
		} else {
			r.success(a.tx, 1)
			r.success(b.rx, 2)
		}
		r.holds(got, want)
	}
}
