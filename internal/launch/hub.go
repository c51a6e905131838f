package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Hub is the leader's end of a group. One goroutine uses it at a time.
type Hub struct {
	hosts    []string
	timeout  time.Duration
	links    []*link
	children []*child // nil under a launcher
	events   chan event
	ended    error // why no more orders can run
}

// event is a frame from a rank, or the error that ended its link.
type event struct {
	frame
	rank int
	err  error
}

// signalSkew is how much later than a rank the leader may get a signal that was sent to them all.
const signalSkew = 250 * time.Millisecond

var errClosed = errors.New("the group is closed")

func newHub(hosts []string, timeout time.Duration, links []*link) *Hub {
	h := &Hub{hosts: hosts, timeout: timeout, links: links, events: make(chan event, queued*len(links))}
	for rank := range links {
		go h.listen(rank)
	}
	return h
}

func (h *Hub) listen(rank int) {
	l := h.links[rank]
	defer l.close()
	for {
		f, err := l.receive()
		select {
		case h.events <- event{f, rank, err}:
		case <-time.After(h.timeout): // only a rank that talks out of turn fills the queue
			return
		}
		if err != nil || f.kind == kindEnd {
			return
		}
	}
}

// Size returns the number of ranks.
func (h *Hub) Size() int { return len(h.hosts) }

// Hosts returns each rank's host name.
func (h *Hub) Hosts() []string { return slices.Clone(h.hosts) }

// Run sends order to every rank, serves their Allgather calls, and returns
// their reports by rank.
//
// A *[FailedError] comes with whatever the ranks reported, and the group can
// take another order. A *[LostError], or the cause of ctx's end, finishes the
// group: its members are told at once, and later calls return the same error.
func (h *Hub) Run(ctx context.Context, order []byte) ([][]byte, error) {
	if err := checkSize("an order", len(order)); err != nil {
		return nil, err
	}
	if h.ended != nil {
		return nil, h.ended
	}
	h.broadcast(frame{kindOrder, slices.Clone(order)})
	r := newRound(h)
	for r.reported < h.Size() {
		var err error
		select {
		case e := <-h.events:
			if err = r.handle(e); e.kind == kindEnd || errors.Is(e.err, errHungUp) {
				pause(ctx, signalSkew)
			}
		case <-r.overdue:
			err = h.lost(slices.Index(r.done, false), fmt.Sprintf("still busy %v after the failure of %v", h.timeout, r.failure))
		case <-ctx.Done():
		}
		// A signal to the whole job also takes ranks away; the signal is the cause.
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			h.end(err)
			return nil, err
		}
	}
	if r.failure != nil {
		return r.reports, r.failure
	}
	return r.reports, nil
}

// Release ends spawned ranks and returns once they are gone, with an error if
// one that seemed well did not exit cleanly. It leaves a launcher's group running.
func (h *Hub) Release() error {
	if h.children == nil {
		return nil
	}
	well := h.ended == nil
	h.end(nil)
	var err error
	if well {
		err = h.awaitChildren()
	}
	for _, c := range h.children {
		c.kill()
	}
	for _, l := range h.links {
		l.close()
	}
	return err
}

func (h *Hub) awaitChildren() error {
	for rank, c := range h.children {
		if !c.exitsWithin(h.timeout) {
			return h.lost(rank, fmt.Sprintf("still running %v after its last order", h.timeout))
		}
		if !c.cmd.ProcessState.Success() {
			return h.lost(rank, c.fate())
		}
	}
	return nil
}

func (h *Hub) close(cause error) {
	h.end(cause)
	closeAfterPeers(h.links...)
}

// end tells the members, once, that the group is over.
func (h *Hub) end(cause error) {
	if h.ended != nil {
		return
	}
	h.broadcast(encode(kindEnd, endingOf(cause)))
	if h.ended = cause; cause == nil {
		h.ended = errClosed
	}
}

func (h *Hub) broadcast(f frame) {
	for _, l := range h.links {
		l.send(f)
	}
}

func (h *Hub) lost(rank int, reason string) error {
	return &LostError{rank, h.hosts[rank], reason}
}

// linkFailed prefers a spawned rank's exit status to the state of its socket.
func (h *Hub) linkFailed(rank int, err error) error {
	if h.children != nil && errors.Is(err, errHungUp) && h.children[rank].exitsWithin(parting) {
		return h.lost(rank, h.children[rank].fate())
	}
	return h.lost(rank, err.Error())
}
