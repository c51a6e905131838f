//go:build linux

package fabrictest

import "fibench/fabric"

var matchingChecks = []check{
	{"match/ignore", tagged, ignoreBits},
	{"match/every-bit", tagged, everyTagBitCounts},
	{"match/oldest-receive", tagged, oldestReceiveFirst},
	{"match/oldest-message", tagged, oldestMessageFirst},
	{"match/kinds-apart", tagged, kindsNeverMeet},
	{"match/directed", tagged | fabric.CapDirectedRecv, directedReceive},
	{"match/undirected", messages, sourceIsIgnored},
	{"cancel/pending", tagged, cancelPending},
	{"cancel/finished", messages, cancelFinished},
}

func (n *node) sendTag(to *node, tag uint64, size int) {
	n.Helper()
	n.send(to, fabric.Message{Buf: pattern(size, tag), Flags: fabric.Tagged, Tag: tag, Context: tag})
}

func (n *node) recvTag(tag, ignore, context uint64) {
	n.Helper()
	n.recv(fabric.Message{Buf: make([]byte, 8), Flags: fabric.Tagged, Tag: tag, Ignore: ignore, Context: context})
}

// Tags match when they agree in every bit that is not ignored. The entry has the sender's.
func ignoreBits(r *rig) {
	a, b := r.pair()
	b.recvTag(0xa5f, 0x0ff, 1)
	a.sendTag(b, 0xb5f, 8)
	r.empty(b.rx)
	a.sendTag(b, 0xa01, 8)
	equal(r, "tag", r.success(b.rx, 1).Tag, 0xa01)
	b.recvTag(0xa5f, 0x0ff, 2)
	r.empty(b.rx)
	b.recvTag(0, ^uint64(0), 3)
	equal(r, "tag", r.success(b.rx, 3).Tag, 0xb5f)
}

func everyTagBitCounts(r *rig) {
	a, b := r.pair()
	for bit := range uint64(64) {
		b.recvTag(1<<bit, 0, 1<<bit)
	}
	for bit := 63; bit >= 0; bit-- {
		a.sendTag(b, 1<<bit, 8)
		equal(r, "tag", r.success(b.rx, 1<<bit).Tag, 1<<bit)
	}
}

// Receives are searched oldest first, with or without ignored bits.
func oldestReceiveFirst(r *rig) {
	a, b := r.pair()
	for context, ignore := range []uint64{0, ^uint64(0), 0, 1, 0} {
		b.recvTag(6, ignore, uint64(context))
	}
	for context := range uint64(5) {
		a.sendTag(b, 6, 8)
		r.success(b.rx, context)
	}
}

// A new receive takes the oldest unexpected message that fits, whatever its size.
func oldestMessageFirst(r *rig) {
	a, b := r.pair()
	sizes := []int{a.large(), 8, 20011, 0, a.large() - 1, 300}
	for i, size := range sizes {
		a.sendTag(b, uint64(i), size)
	}
	r.settle()
	for _, step := range []struct{ tag, ignore, want uint64 }{
		{1, 6, 1}, {0, 7, 0}, {4, 1, 4}, {0, 7, 2}, {5, 0, 5}, {0, 7, 3},
	} {
		got := guard(a.large())
		b.recv(fabric.Message{Buf: got.buf, Flags: fabric.Tagged, Tag: step.tag, Ignore: step.ignore, Context: 1})
		equal(r, "tag", r.success(b.rx, 1).Tag, step.want)
		r.holds(got, pattern(sizes[step.want], step.want))
	}
	r.successes(a.tx, len(sizes))
}

func kindsNeverMeet(r *rig) {
	a, b := r.pair()
	b.recvTag(0, ^uint64(0), 1)
	a.send(b, fabric.Message{Buf: make([]byte, 3)})
	r.empty(b.rx)
	a.sendTag(b, 0, 4)
	equal(r, "length", r.success(b.rx, 1).Len, 4)

	a.sendTag(b, 0, 5)
	b.recv(fabric.Message{Buf: make([]byte, 8), Context: 2})
	equal(r, "length", r.success(b.rx, 2).Len, 3)
	b.recv(fabric.Message{Buf: make([]byte, 8), Context: 3})
	r.empty(b.rx)
}

func directedReceive(r *rig) {
	nodes := r.group(3)
	a, b, c := nodes[0], nodes[1], nodes[2]
	for _, kind := range []fabric.Flags{0, fabric.Tagged} {
		from := func(peer fabric.Addr, context uint64) {
			post(r, c.ep.Recv, fabric.Message{Buf: make([]byte, 8), Peer: peer, Flags: kind, Context: context})
		}
		from(b.addr, 1)
		a.send(c, fabric.Message{Buf: make([]byte, 1), Flags: kind})
		r.empty(c.rx)
		b.send(c, fabric.Message{Buf: make([]byte, 2), Flags: kind})
		equal(r, "length", r.success(c.rx, 1).Len, 2)

		b.send(c, fabric.Message{Buf: make([]byte, 3), Flags: kind})
		r.settle()
		from(b.addr, 2)
		equal(r, "length", r.success(c.rx, 2).Len, 3)
		from(fabric.AnyAddr, 3)
		equal(r, "length", r.success(c.rx, 3).Len, 1)
	}
}

// Unless directed receives were asked for, a receive's peer is ignored.
func sourceIsIgnored(r *rig) {
	a, b := r.pair()
	equal(r, "directed receives granted unasked", b.has(fabric.CapDirectedRecv), false)
	post(r, b.ep.Recv, fabric.Message{Buf: make([]byte, 8), Peer: b.addr, Context: 1})
	a.send(b, fabric.Message{Buf: make([]byte, 8)})
	r.success(b.rx, 1)
}

// Cancel ends one receive with one entry, and leaves the others in order.
func cancelPending(r *rig) {
	a, b := r.pair()
	for _, kind := range []fabric.Flags{0, fabric.Tagged} {
		spared := guard(8)
		b.recv(fabric.Message{Buf: make([]byte, 8), Flags: kind, Context: 1})
		b.recv(fabric.Message{Buf: spared.buf, Flags: kind, Context: 2})
		b.recv(fabric.Message{Buf: make([]byte, 8), Flags: kind, Context: 3})
		r.ok(b.ep.Cancel(2))
		r.failure(b.rx, 2, fabric.ErrCanceled)
		for _, context := range []uint64{1, 3} {
			a.send(b, fabric.Message{Buf: pattern(8, 1), Flags: kind})
			r.success(b.rx, context)
		}
		r.empty(b.rx)
		r.holds(spared, nil)
	}
}

func cancelFinished(r *rig) {
	a, b := r.pair()
	b.recv(fabric.Message{Buf: make([]byte, 8), Context: 2})
	b.recv(fabric.Message{Buf: make([]byte, 8), Context: 3})
	for range 2 {
		a.send(b, fabric.Message{Buf: make([]byte, 8), Flags: fabric.DeliveryComplete, Context: 1})
		r.success(a.tx, 1)
	}
	r.success(b.rx, 2)
	r.settle()
	for _, context := range []uint64{2, 3, 99} {
		r.ok(b.ep.Cancel(context))
	}
	r.success(b.rx, 3)
	r.empty(b.rx, b.tx)
}
