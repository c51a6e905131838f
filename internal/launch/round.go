package launch

import (
	"cmp"
	"slices"
	"time"
)

// round is the hub's state during one order. Each rank ends an order with
// exactly one report and links keep their order, so frames need no numbers.
type round struct {
	hub *Hub

	parts    [][]byte // of the allgather under way; nil where a rank has yet to call
	gathered int

	reports  [][]byte
	done     []bool
	reported int

	failure *FailedError
	overdue <-chan time.Time // the limit for giving up after a failure
}

func newRound(h *Hub) *round {
	n := h.Size()
	return &round{hub: h, parts: make([][]byte, n), reports: make([][]byte, n), done: make([]bool, n)}
}

// handle returns an error if e finishes the group.
func (r *round) handle(e event) error {
	switch {
	case e.err != nil:
		return r.hub.linkFailed(e.rank, e.err)
	case e.kind == kindEnd:
		end, _ := decode[ending](e.frame) // it has left, with a legible reason or without
		return r.hub.lost(e.rank, "it left the run: "+cmp.Or(end.Reason, "no reason given"))
	case e.kind == kindFail && !r.done[e.rank]:
		r.fail(e.rank, string(e.body))
	case e.kind == kindGather && !r.done[e.rank] && r.parts[e.rank] == nil:
		r.gather(e.rank, e.body)
	case e.kind == kindReport && !r.done[e.rank]:
		r.reports[e.rank], r.done[e.rank] = e.body, true
		r.reported++
	default:
		return r.hub.lost(e.rank, unexpected(e.frame).Error())
	}
	if r.reported > 0 && r.gathered > 0 {
		r.fail(slices.Index(r.done, true), "it finished while other ranks were waiting for it")
	}
	return nil
}

func (r *round) gather(rank int, part []byte) {
	if r.failure != nil {
		return
	}
	r.parts[rank] = part
	if r.gathered++; r.gathered < len(r.parts) {
		return
	}
	packed := packParts(r.parts)
	clear(r.parts)
	r.gathered = 0
	if err := checkSize("an allgather", len(packed)); err != nil {
		r.fail(rank, err.Error())
		return
	}
	r.hub.broadcast(frame{kindGathered, packed})
}

// fail keeps the first failure: the later ones are mostly its effects.
func (r *round) fail(rank int, reason string) {
	if r.failure != nil {
		return
	}
	r.failure = &FailedError{rank, r.hub.hosts[rank], reason}
	r.overdue = time.After(r.hub.timeout)
	r.hub.broadcast(encode(kindAbandon, *r.failure))
}
