//go:build linux

package fabrictest

import (
	"errors"
	"slices"
	"time"

	"fibench/fabric"
)

const async = fabric.CapMessages | fabric.CapAsyncControl

var controlChecks = []check{
	{"av/indices", messages, lowestFreeIndex},
	{"av/malformed", messages, malformedNames},
	{"av/async", async, asyncInsert},
	{"av/async-no-eq", async, asyncInsertNeedsAnEQ},
	{"region/async", async | fabric.CapRMA, asyncRegister},
	{"eq/user-events", async, userEvents},
	{"eq/full", async, fullEQ},
	{"eq/wait", async | fabric.CapWait, waitForEvent},
}

// Insertion assigns the lowest free index, and a removed one is invalid until it is reissued.
func lowestFreeIndex(r *rig) {
	a, b, c, d := r.newNode().withEndpoint(), r.newNode().withEndpoint(), r.newNode().withEndpoint(), r.newNode().withEndpoint()
	addrs := make([]fabric.Addr, 2)
	count, err := a.av.Insert([][]byte{b.ep.Name(), c.ep.Name()}, addrs)
	r.ok(err)
	equal(r, "count", count, 2)
	equal(r, "indices", [2]fabric.Addr(addrs), [2]fabric.Addr{0, 1})
	b.addr, c.addr = 0, 1
	a.tell(b)

	r.ok(a.av.Remove(0))
	r.fails("a send to a removed address", attempt(r, a.ep.Send, fabric.Message{Peer: 0}), fabric.ErrInvalid)
	r.fails("a second Remove", a.av.Remove(0), fabric.ErrInvalid)
	d.addr = a.insert(d)
	equal(r, "the reissued index", d.addr, 0)
	a.tell(d)
	a.tell(c)
}

// mixedNames returns a good name at index 1 among malformed ones.
func mixedNames(good *node) [][]byte {
	name := good.ep.Name()
	return [][]byte{nil, name, []byte("no address"), name[:len(name)/2]}
}

var mixedAddrs = [4]fabric.Addr{fabric.NoAddr, 0, fabric.NoAddr, fabric.NoAddr}

func malformedNames(r *rig) {
	a, b := r.newNode().withEndpoint(), r.newNode().withEndpoint()
	var addrs [4]fabric.Addr
	count, err := a.av.Insert(mixedNames(b), addrs[:])
	r.ok(err)
	equal(r, "count", count, 1)
	equal(r, "indices", addrs, mixedAddrs)
	a.tell(b)
	_, err = a.av.Insert(mixedNames(b), addrs[:1])
	r.fails("too few addresses", err, fabric.ErrInvalid)
}

// An insertion makes an error entry for each failed name, then one event with the count.
func asyncInsert(r *rig) {
	a, b := r.newNode(), r.newNode().withEndpoint()
	eq := a.openEQ(fabric.QueueConfig{})
	av := a.openAV(fabric.AddressVectorConfig{EQ: eq})
	r.fails("closing a bound EQ", eq.Close(), fabric.ErrBusy)
	insert := func(names [][]byte, addrs []fabric.Addr, context uint64) (failed []uint64, count uint64) {
		r.ok(av.InsertAsync(names, addrs, context))
		for {
			event := r.event(eq)
			equal(r, "context", event.Context, context)
			if event.Err == nil {
				equal(r, "kind", event.Kind, fabric.EventInserted)
				return failed, event.Data
			}
			failed = append(failed, event.Data)
		}
	}
	var addrs [4]fabric.Addr
	failed, count := insert(mixedNames(b), addrs[:], 5)
	if slices.Sort(failed); !slices.Equal(failed, []uint64{0, 2, 3}) {
		r.Fatalf("error entries for the names %v, want 0, 2 and 3", failed)
	}
	equal(r, "count", count, 1)
	equal(r, "indices", addrs, mixedAddrs)

	failed, count = insert([][]byte{nil}, addrs[:1], 6)
	equal(r, "error entries", len(failed), 1)
	equal(r, "count", count, 0)
	_, err := eq.Read()
	r.fails("a further Read", err, fabric.ErrAgain)
}

func asyncInsertNeedsAnEQ(r *rig) {
	a := r.newNode().withEndpoint()
	r.fails("InsertAsync", a.av.InsertAsync([][]byte{a.ep.Name()}, make([]fabric.Addr, 1), 1), fabric.ErrNoEQ)
}

// An accepted registration ends with an event that holds the region. A refused one makes none.
func asyncRegister(r *rig) {
	a, b := r.pair()
	eq, memory, config := b.openEQ(fabric.QueueConfig{}), guard(100), fabric.RegionConfig{Access: fabric.Remote}
	r.fails("RegisterAsync without a queue", b.domain.RegisterAsync(memory.buf, config, nil, 1), fabric.ErrNoEQ)
	if b.domain.RegisterAsync(nil, config, eq, 2) == nil {
		r.fails("registering nothing", r.event(eq).Err, fabric.ErrInvalid)
	}
	r.ok(b.domain.RegisterAsync(memory.buf, config, eq, 3))
	event := r.event(eq)
	r.ok(event.Err)
	r.closeAtEnd(event.Region)
	equal(r, "kind", event.Kind, fabric.EventRegistered)
	equal(r, "context", event.Context, 3)
	a.write(b, fabric.RMA{Buf: pattern(100, 1), Key: event.Region.Key()})
	a.tell(b)
	r.holds(memory, pattern(100, 1))
}

// Events come one at a time and in order, and a peek leaves them queued.
func userEvents(r *rig) {
	eq := r.newNode().openEQ(fabric.QueueConfig{})
	_, err := eq.Peek()
	r.fails("Peek when empty", err, fabric.ErrAgain)
	r.ok(eq.Write(1, 10))
	r.ok(eq.Write(2, 20))
	_, err = eq.ReadFailure()
	r.fails("ReadFailure with an event next", err, fabric.ErrAgain)
	for _, step := range []struct {
		call    func() (fabric.Event, error)
		context uint64
	}{{eq.Peek, 1}, {eq.Peek, 1}, {eq.Read, 1}, {eq.Read, 2}} {
		event, err := step.call()
		r.ok(err)
		equal(r, "event", event, fabric.Event{Kind: fabric.EventUser, Context: step.context, Data: 10 * step.context})
	}
	_, err = eq.Read()
	r.fails("Read when empty", err, fabric.ErrAgain)
}

func fullEQ(r *rig) {
	eq := r.newNode().openEQ(fabric.QueueConfig{Size: 4})
	written := uint64(0)
	for ; !errors.Is(eq.Write(written, 0), fabric.ErrAgain); written++ {
		if written > 1024 {
			r.Fatal("a queue of 4 events never fills")
		}
	}
	for context := range max(written, 4) {
		equal(r, "context", r.event(eq).Context, context)
	}
	r.ok(eq.Write(0, 0))
}

func waitForEvent(r *rig) {
	r.config.Threading = fabric.ThreadSafe
	a := r.newNode()
	eq := a.openEQ(fabric.QueueConfig{Wait: fabric.WaitBlock})
	var event fabric.Event
	wait := func(timeout time.Duration) (err error) {
		event, err = eq.Wait(timeout)
		return err
	}
	r.expires("Wait", wait)
	r.ok(r.during(a, func() error { return wait(-1) }, func() { r.ok(eq.Write(4, 0)) }))
	equal(r, "context", event.Context, 4)

	r.ok(r.during(a, func() error { return wait(-1) }, func() {
		r.ok(a.domain.RegisterAsync(make([]byte, 8), fabric.RegionConfig{Access: fabric.Local}, eq, 5))
	}))
	r.closeAtEnd(event.Region)
	equal(r, "context", event.Context, 5)
}
