//go:build linux

package engine

import (
	"fibench/fabric"
	"fibench/fabric/transport"
)

// Credits bound what one peer can make this domain keep: unexpected messages, reads to serve
// and remote-write entries. The sender pays for each, and is repaid once it has been consumed.
// Replies cost nothing, so they cannot deadlock.
const (
	creditBudget = 4 << 20
	frameCost    = 128 // beside a message's bytes
)

// A peer is another domain.
type peer struct {
	id  transport.Peer
	err error // why it is gone

	credit int // what we may still send; below zero once it is gone
	held   int // its credit that is tied up here
	owed   int // its credit that is free to go back

	replies []transport.Header // frames that found no room
	backlog opQueue
	busy    bool // listed in domain.busyPeers

	write incomingWrite
	ways  ways
}

// ways records how the latest operations travelled. An empty name stands for frames.
type ways struct {
	get                 string // of a rendezvous
	split               bool
	write, read, atomic string
}

func (d *domain) peer(id transport.Peer) *peer {
	if int(id) < len(d.peers) {
		return d.peers[id]
	}
	return d.addPeers(id)
}

func (d *domain) addPeers(last transport.Peer) *peer {
	for id := transport.Peer(len(d.peers)); id <= last; id++ {
		d.peers = append(d.peers, &peer{id: id, credit: creditBudget})
	}
	return d.peers[last]
}

// owe frees some of a peer's credit, and reports whether enough has built up to be sent back. That
// amount shrinks as more is held, or a sender with little left would wait for ever.
func (p *peer) owe(cost int) bool {
	p.owed += cost
	return p.owed > (creditBudget-p.held)>>2
}

func (d *domain) repay(p *peer, cost int) {
	if p.owe(cost) {
		d.returnCredit(p)
	}
}

func (d *domain) returnCredit(p *peer) {
	if p.owed > 0 {
		d.sendReply(p, transport.Header{A: uint64(frameCredit), C: uint64(p.owed)})
		p.owed = 0
	}
}

// hold ties up a peer's credit until release.
func (d *domain) hold(p *peer, cost int) {
	if p.held += cost; p.held > creditBudget {
		d.failPeer(p, errBroken)
	}
	d.repay(p, 0)
}

func (d *domain) release(p *peer, cost int) {
	p.held -= cost
	d.repay(p, cost)
}

// sendReply sends a frame without payload, now or as soon as there is room.
func (d *domain) sendReply(p *peer, h transport.Header) {
	if p.err != nil {
		return
	}
	if len(p.replies) > 0 || again(d.transport.Send(p.id, h, nil)) {
		p.replies = append(p.replies, h)
		d.markBusy(p)
	}
}

func (d *domain) markBusy(p *peer) {
	if !p.busy {
		p.busy = true
		d.busyPeers = append(d.busyPeers, p)
	}
}

// failPeer ends all that depends on a peer. Its eager messages can still be received.
func (d *domain) failPeer(p *peer, err error) {
	if p.err != nil {
		return
	}
	p.err, p.credit, p.replies, p.write = err, -creditBudget, nil, incomingWrite{}
	for _, o := range d.ops.all {
		if o.peer == p {
			d.abort(o, err)
		}
	}
	for _, e := range d.endpoints {
		if e != nil {
			e.failReceives(err, func(r *receive) bool { return r.from != anySource && r.from.peer() == p.id })
		}
	}
}

// refuse turns down a post for lack of resources, and works towards having them.
func (d *domain) refuse() error {
	d.poll()
	return fabric.ErrAgain
}
