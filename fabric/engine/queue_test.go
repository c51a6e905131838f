//go:build linux

package engine_test

import (
	"errors"
	"testing"

	"fibench/fabric"
	"fibench/fabric/fabrictest"
)

// Short messages go straight into the reader's buffer, and longer ones and failures into the ring.
func TestEntriesKeepTheirOrderAndGiveTheirRoomBack(t *testing.T) {
	const fits, short, truncated = 100, 8, 101
	sizes := []int{short, short, fits, short, truncated, short, short, short}
	a, b := setup{queue: fabric.QueueConfig{Size: len(sizes)}}.pair(t, network(fabrictest.Faults{}))
	for batch := 1; batch <= len(sizes); batch++ {
		for i, size := range sizes {
			must(t, b.Recv(&fabric.Message{Buf: make([]byte, fits), Peer: fabric.AnyAddr, Context: uint64(i)}))
			post(t, a.Inject, &fabric.Message{Buf: filled(size), Peer: 1}, a)
		}
		wantError(t, "a receive past the queue's size", b.Recv(&fabric.Message{Peer: fabric.AnyAddr}), fabric.ErrAgain)

		var got []fabric.Completion
		buf := make([]fabric.Completion, batch)
		drive(t, func() bool {
			n, err := b.cq.Read(buf)
			got = append(got, buf[:n]...)
			if errors.Is(err, fabric.ErrAvailable) {
				failure, err := b.cq.ReadFailure()
				must(t, err)
				got = append(got, failure.Completion)
			}
			return len(got) >= len(sizes)
		}, a)
		for i, c := range got {
			if c.Context != uint64(i) || c.Len != min(sizes[i], fits) {
				t.Fatalf("in batches of %d, entry %d is %+v", batch, i, c)
			}
		}
	}
}

// A queue holds its first membership itself, and must not reuse that room while a set points at it.
func TestQueueJoinsAndLeavesSeveralPollSets(t *testing.T) {
	a, b := setup{}.pair(t, network(fabrictest.Faults{}))
	var sets [3]fabric.PollSet
	for i := range sets {
		sets[i] = opened(b.domain.OpenPollSet())(t)
	}
	var member [len(sets)]bool
	for _, toggled := range []int{0, 1, 0, 2, 0, 1, 2, 0, 1, 0, 1, 0} {
		post(t, b.Recv, &fabric.Message{Peer: fabric.AnyAddr}, a, b)
		post(t, a.Inject, &fabric.Message{Peer: 1}, a, b)
		progress(10, a, b)
		change := sets[toggled].Add
		if member[toggled] {
			change = sets[toggled].Remove
		}
		must(t, change(b.cq))
		member[toggled] = !member[toggled]

		var reported [len(sets)]bool
		for i, set := range sets {
			n, err := set.Poll(make([]uint64, 2))
			must(t, err)
			reported[i] = n == 1
		}
		if reported != member {
			t.Fatalf("the queue is in the sets %v, but reported by %v", member, reported)
		}
		must(t, b.next(t, a).Err)
	}
}
