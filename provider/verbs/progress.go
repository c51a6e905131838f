//go:build linux && cgo

package verbs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"fibench/fabric/transport"
	"fibench/provider/verbs/internal/ibv"
)

var errPoll = errors.New("its completion queue cannot be polled")

func (n *nic) Progress() bool {
	completions, ok := n.domain.Poll()
	if !ok {
		n.breakDown(errPoll)
	}
	for i := range completions {
		c := &completions[i]
		switch id := requestID(c.ID()); id.kind() {
		case receiveRequest:
			n.receive(c, n.received[id.index()*slotSize:][:slotSize])
			n.domain.Repost(id.index())
		case sendRequest:
			n.sent(id, c.Status())
		case transferRequest:
			n.transferred(id, c.Status())
		}
	}
	worked := len(completions) > 0
	if n.watch.countdown--; n.watch.countdown < 0 {
		worked = n.keepHouse() || worked
	}
	if len(n.needy) > 0 {
		worked = n.attend(len(completions) < ibv.PollBatch) || worked
	}
	return worked
}

func (n *nic) receive(c *ibv.Completion, buf []byte) {
	word, labelled := c.Immediate()
	if c.Status() != ibv.Success || !labelled {
		return // the sender learns of a failure, and so does our next request to it
	}
	l, data := label(word), buf[:c.Len()]
	if c.QP() == n.unreliable.qp.Number {
		n.receiveUnreliable(l.kind(), data[ibv.GRHSize:])
		return
	}
	if int(l.peer()) >= len(n.peers) {
		return // no hello of ours gave that number
	}
	p := n.peers[l.peer()]
	if p.state != ready {
		if p.state == gone {
			return
		}
		if p.state == connected {
			n.establish(p) // the last hello was lost or overtaken
		}
	}
	p.heard = true
	switch kind := l.kind(); {
	case kind == shortFrame && len(data) >= shortHeaderSize:
		n.handler.Receive(p.number, shortHeader(data), data[shortHeaderSize:])
	case kind == longFrame && len(data) >= transport.HeaderSize:
		n.handler.Receive(p.number, longHeader(data), data[transport.HeaderSize:])
	default:
		if err := n.receiveControl(p, kind, data); err != nil {
			_ = n.fail(p, err)
		}
	}
}

func (n *nic) receiveControl(p *peer, kind messageKind, data []byte) error {
	switch {
	case p.err != nil:
		return nil
	case len(data) != controlSize:
	case kind == renewLane:
		return n.renewResponder(p, binary.LittleEndian.Uint32(data))
	case kind == laneRenewed:
		return n.resumeLane(p, binary.LittleEndian.Uint32(data))
	case kind == goodbye:
		return errClosed
	}
	return fmt.Errorf("it sent a malformed message, of kind %d and %d bytes", kind, len(data))
}

// attend sends the control messages that are owed, and buries a failed peer once a later poll
// has drained the completion queue. It reports whether any peer was waiting for that.
func (n *nic) attend(drained bool) (worked bool) {
	// The handler may add to the list meanwhile.
	for i := 0; i < len(n.needy); i++ {
		p := n.needy[i]
		switch p.state {
		case ready:
			p.owesRenewed = p.owesRenewed && !n.sendControl(p, laneRenewed, p.responder.Number)
			p.lane.owesRenew = p.lane.owesRenew && !n.sendControl(p, renewLane, p.lane.qp.Number)
		case failing:
			if drained && p.failedBeforePoll {
				n.bury(p)
			}
			p.failedBeforePoll, worked = true, true
		}
	}
	n.needy = slices.DeleteFunc(n.needy, func(p *peer) bool {
		return p.state == gone || p.state == ready && !p.owesRenewed && !p.lane.owesRenew
	})
	return worked
}
