//go:build linux && cgo

package verbs

import (
	"encoding/binary"
	"fmt"
	"slices"

	"fibench/fabric"
	"fibench/fabric/transport"
	"fibench/provider/verbs/internal/ibv"
)

// transferWords is the registered memory of one transfer: a notice or an atomic's old value.
const transferWords = 64

// A transfer is kept until it ends, so that it can be posted again on a new lane.
type transfer struct {
	request ibv.Transfer
	token   uint32
	result  *uint64
	// swapping is set for a swap, which verbs lacks: we compare and swap until the guess is right.
	swapping bool
}

type transferPool struct {
	memory    []byte
	transfers []transfer
	free      []int
}

func newTransferPool(memory []byte) transferPool {
	pool := transferPool{memory: memory, transfers: make([]transfer, len(memory)/transferWords)}
	for i := range pool.transfers {
		pool.free = append(pool.free, i)
	}
	return pool
}

func (t *transferPool) words(index int) []byte { return t.memory[index*transferWords:][:transferWords] }

// A lane is the queue pair on which we start transfers to one peer.
type lane struct {
	qp ibv.QP
	// generation tells the completions of this queue pair from those of the one it replaced.
	generation uint16
	usable     bool
	// owesRenew is set until the peer has been asked to connect to a new lane.
	owesRenew bool
	// running has the indices of the transfers in flight, the oldest first.
	running []int
}

func (l *lane) close() {
	l.qp.Close()
	l.generation++
	l.usable = false
}

func (n *nic) RDMALimits() transport.RDMALimits {
	return transport.RDMALimits{
		Pins: true, NeedsLocal: true, Notices: true, MaxTransfer: n.port.MaxMessage,
		MaxRegionSize: n.port.device.MaxRegionSize, MaxRegions: n.port.device.MaxRegions,
	}
}

func (n *nic) Reaches(t *transport.Transfer) (string, bool) {
	if t.Verb == transport.Put {
		return "rdma-write", true
	}
	there := &n.peers[t.Peer].address
	reads := n.port.device.MaxReadsIssued > 0 && there.Reads > 0
	if t.Verb == transport.Get {
		return "rdma-read", reads
	}
	atomics := reads && n.self.Atomics && there.Atomics
	if t.Op == fabric.Swap {
		return "rdma-compare-swap-loop", atomics
	}
	return "rdma-atomic", atomics
}

func (n *nic) Start(t *transport.Transfer) (ended bool, err error) {
	p := n.peers[t.Peer]
	if p.state != ready {
		return false, n.notReady(p)
	}
	// A transfer with a notice takes two places. Transfers are shared out as slots are.
	running, last := len(p.lane.running), len(n.transfers.free)-1
	if !p.lane.usable || running >= n.depth/2 || running > last {
		return false, fabric.ErrAgain
	}
	index := n.transfers.free[last]
	n.describeTransfer(p, index, t)
	if err := n.postTransfer(p, index); err != nil {
		return false, n.fail(p, err)
	}
	n.transfers.free = n.transfers.free[:last]
	p.lane.running = append(p.lane.running, index)
	return false, nil
}

func (n *nic) describeTransfer(p *peer, index int, t *transport.Transfer) {
	x, words := &n.transfers.transfers[index], n.transfers.words(index)
	*x = transfer{token: t.Token}
	r := &x.request
	r.Remote, r.RemoteKey = t.Address, uint32(t.Remote[0])
	r.Local = ibv.Span{Address: ibv.Address(t.Buf), Len: uint32(len(t.Buf)), Key: uint32(t.Local.Local)}
	switch t.Verb {
	case transport.Put:
		r.Opcode, r.Flags = ibv.Write, p.lane.inlineFlag(len(t.Buf))
		if t.Notify {
			putHeader(words, t.Notice)
			r.Notice = ibv.Span{Address: ibv.Address(words), Len: transport.HeaderSize, Key: n.key}
			r.NoticeFlags, r.NoticeImmediate = p.lane.inlineFlag(transport.HeaderSize), newLabel(longFrame, p.ourNumber)
		}
	case transport.Get:
		r.Opcode = ibv.Read
	case transport.Atomic:
		x.result, r.Local = t.Result, ibv.Span{Address: ibv.Address(words), Len: 8, Key: n.key}
		switch t.Op {
		case fabric.Add, fabric.FetchAdd:
			r.Opcode, r.CompareOrAdd = ibv.FetchAdd, t.Operand
		case fabric.CompareSwap:
			r.Opcode, r.CompareOrAdd, r.Swap = ibv.CompareSwap, t.Compare, t.Operand
		case fabric.Swap:
			r.Opcode, r.Swap, x.swapping = ibv.CompareSwap, t.Operand, true
		}
	}
}

func (l *lane) inlineFlag(size int) ibv.Flags {
	if size <= l.qp.Inline {
		return ibv.Inline
	}
	return 0
}

func (n *nic) postTransfer(p *peer, index int) error {
	return p.lane.qp.Start(newRequestID(transferRequest, p.lane.generation, p.number, index), &n.transfers.transfers[index].request)
}

func (n *nic) transferred(id requestID, status ibv.Status) {
	p, index := n.peers[id.peer()], id.index()
	if id.generation() != p.lane.generation {
		return
	}
	if status != ibv.Success {
		n.transferFailed(p, index, status)
		return
	}
	if x := &n.transfers.transfers[index]; x.result != nil {
		old := binary.NativeEndian.Uint64(n.transfers.words(index))
		if x.swapping && old != x.request.CompareOrAdd {
			x.request.CompareOrAdd = old
			n.postAgain(p, index)
			return
		}
		*x.result = old
	}
	n.finish(p, index, nil)
}

func (n *nic) postAgain(p *peer, index int) {
	if p.err != nil {
		return // burying the peer ends the transfer
	}
	if err := n.postTransfer(p, index); err != nil {
		_ = n.fail(p, err)
	}
}

func (n *nic) finish(p *peer, index int, err error) {
	at := slices.Index(p.lane.running, index)
	p.lane.running = append(p.lane.running[:at], p.lane.running[at+1:]...)
	x := &n.transfers.transfers[index]
	x.result = nil
	n.transfers.free = append(n.transfers.free, index)
	n.handler.Done(x.token, err)
}

// transferFailed ends a transfer that the peer's adapter refused, and starts to replace the
// lane that this broke. The adapter has dropped all later transfers, so they can be repeated.
func (n *nic) transferFailed(p *peer, index int, status ibv.Status) {
	if status != ibv.AccessDenied && status != ibv.InvalidRequest {
		_ = n.fail(p, statusError(status))
		return
	}
	p.lane.close()
	if p.err == nil {
		if err := n.openLane(p); err != nil {
			_ = n.fail(p, err)
		}
		p.lane.owesRenew = true
		n.attendTo(p)
	}
	n.finish(p, index, fmt.Errorf("%w: the peer's adapter reported %q", fabric.ErrAccess, status))
}

func (n *nic) openLane(p *peer) (err error) {
	p.lane.running = slices.Grow(p.lane.running, n.depth/2)
	p.lane.qp, err = n.domain.OpenReliable(n.depth, n.inline, 0)
	return explainShortage(err)
}

func (n *nic) openResponder(p *peer) (err error) {
	p.responder, err = n.domain.OpenReliable(1, 0, n.remoteAccess(fabric.Remote))
	return explainShortage(err)
}

// renewResponder connects a new responder to the peer's new lane.
func (n *nic) renewResponder(p *peer, lane uint32) error {
	p.responder.Close()
	if err := n.openResponder(p); err != nil {
		return err
	}
	p.owesRenewed = true
	n.attendTo(p)
	return n.connect(p, &p.responder, lane)
}

// resumeLane connects our new lane, and repeats what the old one dropped.
func (n *nic) resumeLane(p *peer, responder uint32) error {
	if err := n.connect(p, &p.lane.qp, responder); err != nil {
		return err
	}
	p.lane.usable = true
	for _, index := range p.lane.running {
		n.postAgain(p, index)
	}
	return nil
}
