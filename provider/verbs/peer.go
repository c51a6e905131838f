//go:build linux && cgo

package verbs

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"fibench/fabric"
	"fibench/fabric/transport"
	"fibench/provider/verbs/internal/ibv"
)

// A peer has three RC queue pairs. An access error breaks both ends of one, so transfers keep
// away from messages, and from the transfers that go the other way.
type peer struct {
	state  peerState
	number transport.Peer
	// ourNumber is the peer's number for us.
	ourNumber transport.Peer
	// heard is set when a message arrives, and cleared by each round of probes.
	heard bool

	messages sendQueue
	// lane carries our transfers, and responder is the far end of the peer's lane.
	lane      lane
	responder ibv.QP
	// owesRenewed is set while the peer waits for the number of a new responder.
	owesRenewed bool

	address address
	way     way
	// destination is the peer's UD queue pair, once something has been sent to it.
	destination ibv.Destination
	handshake   handshake
	// err is why the peer failed.
	err              error
	failedBeforePoll bool
}

type peerState uint8

const (
	idle      peerState = iota // only its address is known
	dialing                    // our queue pairs exist
	connected                  // they can receive, but the peer's may not yet
	ready
	failing // it has failed, and its last completions may still be queued
	gone    // the handler has been told
)

var (
	errClosed   = errors.New("it has closed its domain")
	errNoAnswer = errors.New("no answer")
)

func (n *nic) Resolve(data []byte) (transport.Peer, error) {
	a, err := parseAddress(data)
	if err != nil {
		return transport.NoPeer, err
	}
	return n.peerAt(&a).number, nil
}

func (n *nic) peerAt(a *address) *peer {
	p := n.byID[a.ID]
	if p == nil {
		p = &peer{number: transport.Peer(len(n.peers)), address: *a}
		p.messages.owner = p.number
		n.peers, n.byID[a.ID] = append(n.peers, p), p
	}
	return p
}

// notReady is the result of a post to a peer that has no connection. It starts one if it can.
func (n *nic) notReady(p *peer) error {
	if p.state == idle {
		n.dial(p)
	}
	if p.err != nil {
		return p.err
	}
	return fabric.ErrAgain
}

// fail gives a peer up, and returns the error that stands for it from now on. A later Progress
// tells the handler.
func (n *nic) fail(p *peer, cause error) error {
	if p.err == nil {
		if n.portTrouble != nil {
			cause = fmt.Errorf("%w, and then: %w", n.portTrouble, cause)
		}
		p.state, p.err = failing, fmt.Errorf("%w: %w", fabric.ErrPeer, cause)
		p.messages.qp.Stop()
		p.lane.qp.Stop()
		p.responder.Stop()
		n.attendTo(p)
		n.watch.wakeBy(time.Now())
	}
	return p.err
}

// breakDown gives up every peer, because the adapter has failed.
func (n *nic) breakDown(cause error) {
	if n.broken != nil {
		return
	}
	n.broken = fmt.Errorf("%v has failed (see dmesg): %w", n.port, cause)
	for _, p := range n.peers {
		_ = n.fail(p, n.broken)
	}
}

func (n *nic) attendTo(p *peer) {
	if !slices.Contains(n.needy, p) {
		n.needy = append(n.needy, p)
	}
}

// bury ends all that a failed peer had in flight. The queue pairs that receive stay until
// Close: destroying one can lose buffers of the shared receive queue.
func (n *nic) bury(p *peer) {
	p.state = gone
	for index, s := range n.slots.slots {
		if s.queue == &p.messages {
			n.slots.release(index)
		}
	}
	p.lane.close()
	for len(p.lane.running) > 0 {
		n.finish(p, p.lane.running[0], p.err)
	}
	n.handler.PeerFailed(p.number, p.err)
}

func (p *peer) closeQueuePairs() {
	p.messages.qp.Close()
	p.lane.close()
	p.responder.Close()
}
