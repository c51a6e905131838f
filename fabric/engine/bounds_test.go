//go:build linux

package engine_test

import (
	"errors"
	"testing"

	"fibench/fabric"
	"fibench/fabric/fabrictest"
)

// untilRefused posts until progress on both sides makes no more room, and returns the count.
func untilRefused(t *testing.T, limit int, post func() error, sides ...*side) (count int) {
	t.Helper()
	for refusals := 0; refusals < 50; {
		err := post()
		if errors.Is(err, fabric.ErrAgain) {
			refusals++
			progress(1, sides...)
			continue
		}
		must(t, err)
		if refusals, count = 0, count+1; count > limit {
			t.Fatalf("no back-pressure after %d posts", limit)
		}
	}
	return count
}

func TestUnexpectedMessagesAreBoundedAndNotLost(t *testing.T) {
	const bound = 4 << 20
	for _, size := range []int{0, 1000} {
		sides := setup{selective: true}.sides(t, network(fabrictest.Faults{}), 3)
		a, b, bystander := sides[0], sides[1], sides[2]
		send := fabric.Message{Buf: make([]byte, size), Peer: 1, Flags: fabric.Tagged}
		for round := range 2 { // the second shows that the credit came back
			send.Tag = 0
			count := untilRefused(t, bound/max(size, 64), func() error {
				err := a.Send(&send)
				if err == nil {
					send.Tag++
				}
				return err
			}, a, b)
			if count < 2000 {
				t.Fatalf("round %d: room for only %d messages of %d bytes", round, count, size)
			}
			must(t, bystander.Send(&fabric.Message{Peer: 1}))
			must(t, b.Recv(&fabric.Message{Flags: fabric.Report}))
			must(t, b.next(t).Err)
			for want := range uint64(count) {
				must(t, b.Recv(&fabric.Message{Buf: send.Buf, Flags: fabric.Tagged | fabric.Report, Ignore: ^uint64(0)}))
				if entry := b.next(t, a); entry.Err != nil || entry.Tag != want {
					t.Fatalf("message %d: got %+v", want, entry)
				}
			}
		}
	}
}

func TestRemoteWriteEntriesSlowTheWriterAndAreNotLost(t *testing.T) {
	kindsOfRDMA(t, func(t *testing.T, faults fabrictest.Faults) {
		a, b := setup{selective: true, queue: fabric.QueueConfig{Size: 4}}.pair(t, network(faults))
		key := opened(b.domain.Register(make([]byte, 8), fabric.RegionConfig{Access: fabric.Remote}))(t).Key()
		write := &fabric.RMA{Buf: make([]byte, 8), Peer: 1, Key: key, Flags: fabric.RemoteData}
		count := untilRefused(t, 1<<16, func() error {
			progress(1, a, b)
			return a.Write(write)
		})
		for range count {
			must(t, b.next(t, a).Err)
		}
		post(t, a.Write, write, a, b)
		must(t, b.next(t, a).Err)
		if entry, found := b.take(); found {
			t.Fatalf("an entry too many: %+v", entry)
		}
	})
}

func TestOverrunQueueGivesItsEntriesAndIsDead(t *testing.T) {
	a := setup{selective: true, queue: fabric.QueueConfig{Size: 4}}.sides(t, network(fabrictest.Faults{}), 1)[0]
	for context := range uint64(6) {
		must(t, a.Recv(&fabric.Message{Context: context}))
		must(t, a.Cancel(context))
	}
	for context := range uint64(4) {
		if entry := a.next(t); entry.Context != context || !errors.Is(entry.Err, fabric.ErrCanceled) {
			t.Fatalf("entry %d: got %+v", context, entry)
		}
	}
	for range 2 {
		_, err := a.cq.Read(make([]fabric.Completion, 1))
		wantError(t, "Read", err, fabric.ErrOverrun)
		must(t, a.Send(&fabric.Message{Flags: fabric.Report}))
	}
}
