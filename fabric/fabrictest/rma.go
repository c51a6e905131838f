//go:build linux

package fabrictest

import (
	"errors"
	"slices"

	"fibench/fabric"
)

const rma = fabric.CapMessages | fabric.CapRMA

var rmaChecks = []check{
	{"rma/private", rma, func(r *rig) { writeAndRead(r, false) }},
	{"rma/allocated", rma, func(r *rig) { writeAndRead(r, true) }},
	{"rma/empty", rma, emptyAccess},
	{"rma/many", rma, manyWritesAtOnce},
	{"rma/self", rma, rmaToSelf},
	{"rma/buffered", rma, bufferedWrite},
	{"rma/remote-data", rma | fabric.CapRemoteData, writeCarriesData},
	{"rma/idle-target", rma, rmaToIdleTarget},
	{"access/wrong-key", rma, wrongKey},
	{"access/bounds", rma, outOfBounds},
	{"access/permission", rma, withoutPermission},
	{"access/closed", rma, closedRegion},
	{"region/chosen-key", rma, chosenKey},
	{"region/empty", messages, emptyRegion},
	{"region/free", messages, freeWhileRegistered},
}

// write writes to a peer and waits until the data is in place.
func (n *node) write(to *node, op fabric.RMA) fabric.Completion {
	n.Helper()
	op.Peer, op.Context, op.Flags = to.addr, 1, op.Flags|fabric.DeliveryComplete
	post(n.rig, n.ep.Write, op)
	return n.success(n.tx, 1)
}

func (n *node) read(from *node, op fabric.RMA) fabric.Completion {
	n.Helper()
	op.Peer, op.Context = from.addr, 1
	post(n.rig, n.ep.Read, op)
	return n.success(n.tx, 1)
}

// denied checks that an operation with context 1 fails at the initiator, at once or by entry.
func denied[T any](n *node, what string, call func(*T) error, descriptor T) {
	n.Helper()
	err := attempt(n.rig, call, descriptor)
	if err == nil {
		entry := n.next(n.tx)
		equal(n.rig, "context", entry.Context, 1)
		err = entry.Err
	}
	n.fails(what, err, fabric.ErrAccess)
}

func (n *node) deniedWrite(to *node, key fabric.Key, offset uint64, size int) {
	n.Helper()
	denied(n, "a write", n.ep.Write, fabric.RMA{
		Buf: pattern(size, 1), Peer: to.addr, Key: key, Offset: offset, Flags: fabric.DeliveryComplete, Context: 1,
	})
}

func (n *node) deniedRead(from *node, key fabric.Key, offset uint64, size int) {
	n.Helper()
	denied(n, "a read", n.ep.Read, fabric.RMA{Buf: make([]byte, size), Peer: from.addr, Key: key, Offset: offset, Context: 1})
}

// Offsets count from the start of the region, and exactly the bytes named move.
func writeAndRead(r *rig, allocated bool) {
	a, b := r.pair()
	span := a.large() + 200
	memory := make([]byte, span)
	if allocated {
		memory = b.alloc(span)
	}
	const start = 24
	key := b.register(memory[start:], fabric.Remote).Key()
	for i, size := range a.sizes()[1:] {
		offset := []int{0, 3, 64, span - start - size}[i%4]
		want, got := pattern(size, 10), guard(size)
		source := fabric.RMA{Buf: want, Key: key, Offset: uint64(offset)}
		landing := fabric.RMA{Buf: got.buf, Key: key, Offset: uint64(offset)}
		if i%3 == 0 {
			source.Region, landing.Region = a.register(want, fabric.Local), a.register(got.whole, fabric.Local)
		}
		clear(memory)
		b.tell(a)
		equal(r, "flags of the write", a.write(b, source).Flags, fabric.OpWrite)
		equal(r, "flags of the read", a.read(b, landing).Flags, fabric.OpRead)
		r.holds(got, want)
		a.tell(b)
		r.same(memory, slices.Concat(make([]byte, start+offset), want, make([]byte, span-start-offset-size)))
		for _, kind := range []fabric.Flags{fabric.OpWrite, fabric.OpRead} {
			if a.ep.Protocol(kind, size, b.addr).Name == "" {
				r.Fatalf("an access of %d bytes has no protocol name", size)
			}
		}
	}
	r.empty(a.tx, b.tx, b.rx)
}

func emptyAccess(r *rig) {
	a, b := r.pair()
	memory := guard(8)
	key := b.register(memory.buf, fabric.Remote).Key()
	a.write(b, fabric.RMA{Key: key})
	a.read(b, fabric.RMA{Key: key})
	a.tell(b)
	r.holds(memory, nil)
}

func manyWritesAtOnce(r *rig) {
	a, b := r.pair()
	const count, size = 200, 2500
	want, got := pattern(count*size, 11), make([]byte, count*size)
	key := b.register(make([]byte, len(want)), fabric.Remote).Key()
	for _, step := range []struct {
		call func(*fabric.RMA) error
		buf  []byte
	}{{a.ep.Write, want}, {a.ep.Read, got}} {
		for i := range uint64(count) {
			post(r, step.call, fabric.RMA{
				Buf: step.buf[i*size:][:size], Peer: b.addr, Key: key, Offset: i * size, Flags: fabric.DeliveryComplete, Context: i,
			})
		}
		equal(r, "operations reported", len(r.successes(a.tx, count)), count)
	}
	r.same(got, want)
}

func rmaToSelf(r *rig) {
	a := r.group(1)[0]
	want, got := pattern(5000, 12), guard(5000)
	key := a.register(make([]byte, 5000), fabric.Remote).Key()
	a.write(a, fabric.RMA{Buf: want, Key: key})
	a.read(a, fabric.RMA{Buf: got.buf, Key: key})
	r.holds(got, want)
}

func bufferedWrite(r *rig) {
	a, b := r.pair()
	size := a.info.InjectSize
	buf, got := pattern(size, 13), guard(size)
	key := b.register(make([]byte, size), fabric.Remote).Key()
	post(r, a.ep.Write, fabric.RMA{Buf: buf, Peer: b.addr, Key: key, Flags: fabric.Buffered | fabric.DeliveryComplete, Context: 1})
	clear(buf)
	r.success(a.tx, 1)
	a.read(b, fabric.RMA{Buf: got.buf, Key: key})
	r.holds(got, pattern(size, 13))
}

// The target's entry has no context, takes no receive, and follows the data.
func writeCarriesData(r *rig) {
	a, b := r.pair()
	for i, size := range []int{0, 8, 3000, a.large()} {
		want, got, data := pattern(size, 14), guard(size+1), 0x8765_4321+uint32(i)
		key := b.register(got.buf, fabric.RemoteWrite).Key()
		post(r, a.ep.Write, fabric.RMA{Buf: want, Peer: b.addr, Key: key, Flags: fabric.RemoteData, Data: data, Context: 1})
		entry := r.success(b.rx, 0)
		r.holds(got, want)
		equal(r, "flags", entry.Flags, fabric.OpRemoteWrite|fabric.RemoteData)
		equal(r, "data", entry.Data, data)
		equal(r, "length", entry.Len, size)
		r.success(a.tx, 1)
	}
	r.empty(b.rx)
}

func rmaToIdleTarget(r *rig) {
	a, b := r.pair()
	if b.info.Progress != fabric.Auto {
		r.Skip("progress is manual")
	}
	want, got := pattern(a.large(), 15), guard(a.large())
	key := b.register(make([]byte, a.large()), fabric.Remote).Key()
	b.idle = true
	a.write(b, fabric.RMA{Buf: want, Key: key})
	a.read(b, fabric.RMA{Buf: got.buf, Key: key})
	r.holds(got, want)
}

func wrongKey(r *rig) {
	a, b := r.pair()
	memory := guard(64)
	wrong := fabric.Key{ID: b.register(memory.buf, fabric.Remote).Key().ID + 12345}
	a.deniedWrite(b, wrong, 0, 8)
	a.deniedRead(b, wrong, 0, 8)
	a.tell(b)
	r.holds(memory, nil)
}

func outOfBounds(r *rig) {
	a, b := r.pair()
	size := a.large()
	memory := guard(size)
	key := b.register(memory.buf, fabric.Remote).Key()
	for _, access := range []struct {
		offset uint64
		size   int
	}{{uint64(size), 1}, {uint64(size) - 7, 8}, {1, size}, {1 << 40, 8}, {1<<64 - 4, 8}} {
		a.deniedWrite(b, key, access.offset, access.size)
		a.deniedRead(b, key, access.offset, access.size)
	}
	a.tell(b)
	r.holds(memory, nil)
}

func withoutPermission(r *rig) {
	a, b := r.pair()
	readable, writable, local := guard(64), guard(64), guard(64)
	a.deniedWrite(b, b.register(readable.buf, fabric.RemoteRead).Key(), 0, 8)
	a.deniedRead(b, b.register(writable.buf, fabric.RemoteWrite).Key(), 0, 8)
	key := b.register(local.buf, fabric.Local).Key()
	a.deniedWrite(b, key, 0, 8)
	a.deniedRead(b, key, 0, 8)
	a.tell(b)
	r.holds(readable, nil)
	r.holds(local, nil)
}

// Closing a region shuts peers out, even those that have used it, and harms neither endpoint.
func closedRegion(r *rig) {
	a, b := r.pair()
	for _, memory := range [][]byte{make([]byte, 4096), b.alloc(4096)} {
		region := b.register(memory, fabric.Remote)
		key := region.Key()
		a.write(b, fabric.RMA{Buf: make([]byte, 4096), Key: key})
		r.ok(region.Close())
		a.deniedWrite(b, key, 0, 4096)
		a.deniedRead(b, key, 0, 8)
		a.tell(b)
		b.tell(a)
		r.same(memory, make([]byte, 4096))
		a.write(b, fabric.RMA{Buf: make([]byte, 8), Key: b.register(memory, fabric.Remote).Key()})
	}
}

// A chosen key is the region's until it closes. A provider may insist on picking keys.
func chosenKey(r *rig) {
	a, b := r.pair()
	config := fabric.RegionConfig{Access: fabric.Remote, KeyID: 77}
	for range 2 {
		memory := guard(64)
		region, err := b.domain.Register(memory.buf, config)
		if errors.Is(err, fabric.ErrUnsupported) {
			r.Skip(err)
		}
		r.ok(err)
		r.closeAtEnd(region)
		equal(r, "key", region.Key().ID, 77)
		_, err = b.domain.Register(make([]byte, 64), config)
		r.fails("a second region with the key", err, fabric.ErrKeyInUse)
		a.write(b, fabric.RMA{Buf: pattern(64, 16), Key: region.Key()})
		a.tell(b)
		r.holds(memory, pattern(64, 16))
		r.ok(region.Close())
	}
}

func emptyRegion(r *rig) {
	_, err := r.newNode().domain.Register(nil, fabric.RegionConfig{Access: fabric.Local})
	r.fails("registering nothing", err, fabric.ErrInvalid)
}

func freeWhileRegistered(r *rig) {
	a := r.newNode()
	buf := a.alloc(10000)
	equal(r, "length", len(buf), 10000)
	region := a.register(buf[100:200], fabric.Local)
	r.fails("Free under an open region", a.domain.Free(buf), fabric.ErrBusy)
	r.ok(region.Close())
	r.fails("Free of other memory", a.domain.Free(make([]byte, 10000)), fabric.ErrInvalid)
	r.ok(a.domain.Free(buf))
	r.fails("a second Free", a.domain.Free(buf), fabric.ErrInvalid)
}
