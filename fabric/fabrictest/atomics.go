//go:build linux

package fabrictest

import (
	"encoding/binary"
	"errors"

	"fibench/fabric"
)

const atomics = fabric.CapMessages | fabric.CapAtomics

var atomicOps = []fabric.AtomicOp{fabric.Add, fabric.FetchAdd, fabric.Swap, fabric.CompareSwap}

var atomicChecks = []check{
	{"atomic/values", atomics, atomicValues},
	{"atomic/contended", atomics, contendedAtomics},
	{"atomic/misaligned", atomics, misalignedAtomic},
	{"access/atomic", atomics, deniedAtomics},
}

// atomic carries out an operation on a peer's word and returns what it fetched.
func (n *node) atomic(on *node, op fabric.Atomic) uint64 {
	n.Helper()
	op.Peer, op.Context, op.Flags, op.Result = on.addr, 1, fabric.DeliveryComplete, new(uint64)
	post(n.rig, n.ep.Atomic, op)
	equal(n.rig, "the atomic flag", n.success(n.tx, 1).Flags&fabric.OpAtomic, fabric.OpAtomic)
	return *op.Result
}

func atomicValues(r *rig) {
	a, b := r.pair()
	const big = 0x0123_4567_89ab_cdef
	for _, memory := range [][]byte{make([]byte, 64), b.alloc(64)} {
		key := b.register(memory, fabric.Remote).Key()
		for _, step := range []struct {
			op                    fabric.AtomicOp
			operand, compare, old uint64
		}{
			{op: fabric.Add, operand: 1<<32 - 1},
			{op: fabric.FetchAdd, operand: 2, old: 1<<32 - 1},
			{op: fabric.Swap, operand: 1<<64 - 1, old: 1<<32 + 1},
			{op: fabric.FetchAdd, operand: 6, old: 1<<64 - 1},
			{op: fabric.CompareSwap, operand: 9, compare: 1<<32 + 5, old: 5},
			{op: fabric.CompareSwap, operand: big, compare: 5, old: 5},
			{op: fabric.FetchAdd, old: big},
		} {
			old := a.atomic(b, fabric.Atomic{Op: step.op, Operand: step.operand, Compare: step.compare, Key: key, Offset: 56})
			if step.op != fabric.Add {
				equal(r, "the old value", old, step.old)
			}
		}
		a.tell(b)
		r.same(memory, binary.NativeEndian.AppendUint64(make([]byte, 56), big))
	}
}

// Increments from several peers, the owner among them, each fetch a different value.
func contendedAtomics(r *rig) {
	nodes := r.group(3)
	owner := nodes[0]
	key := owner.register(owner.alloc(8), fabric.Remote).Key()
	const each = 100
	results := make([]uint64, each*len(nodes))
	for i := range results {
		post(r, nodes[i%len(nodes)].ep.Atomic, fabric.Atomic{Op: fabric.FetchAdd, Operand: 1, Result: &results[i], Peer: owner.addr, Key: key})
	}
	for _, n := range nodes {
		r.successes(n.tx, each)
	}
	seen := map[uint64]bool{}
	for _, old := range results {
		seen[old] = true
	}
	equal(r, "different values fetched", len(seen), len(results))
	equal(r, "the sum", nodes[1].atomic(owner, fabric.Atomic{Op: fabric.FetchAdd, Key: key}), uint64(len(results)))
}

func misalignedAtomic(r *rig) {
	a, b := r.pair()
	memory := b.alloc(64)
	key := b.register(memory, fabric.Remote).Key()
	err := attempt(r, a.ep.Atomic, fabric.Atomic{Op: fabric.FetchAdd, Operand: 1, Result: new(uint64), Peer: b.addr, Key: key, Offset: 4})
	if err == nil {
		err = r.next(a.tx).Err
	}
	if !errors.Is(err, fabric.ErrInvalid) && !errors.Is(err, fabric.ErrAccess) {
		r.Fatalf("a misaligned atomic: got error %v, want a refusal", err)
	}
	a.tell(b)
	r.same(memory, make([]byte, 64))
}

func deniedAtomics(r *rig) {
	a, b := r.pair()
	memory := b.alloc(256)
	refuse := func(what string, op fabric.AtomicOp, key fabric.Key, offset uint64) {
		denied(a, what, a.ep.Atomic, fabric.Atomic{
			Op: op, Operand: 1, Result: new(uint64), Peer: b.addr, Key: key, Offset: offset, Flags: fabric.DeliveryComplete, Context: 1,
		})
	}
	refuse("an add without write access", fabric.Add, b.register(memory[:64], fabric.RemoteRead).Key(), 0)
	refuse("a fetch without read access", fabric.FetchAdd, b.register(memory[64:128], fabric.RemoteWrite).Key(), 0)
	region := b.register(memory[128:192], fabric.Remote)
	key := region.Key()
	refuse("a swap past the end", fabric.Swap, key, 64)
	r.ok(region.Close())
	refuse("an add to a closed region", fabric.FetchAdd, key, 0)
	a.tell(b)
	r.same(memory, make([]byte, 256))
}
