package bench

import (
	"math"

	"fibench/fabric"
)

// signalContext marks the receive for signals.
const signalContext = math.MaxUint64

// Post starts one operation. A small send is injected.
func (p *Pair) Post() {
	if p.checker != nil {
		p.checker.beforePost()
	}
	p.posted = true
	for p.err == nil {
		var err error
		switch p.op.kind {
		case fabric.OpSend:
			if !p.inject {
				err = p.endpoint.Send(&p.send)
			} else if err = p.endpoint.Inject(&p.send); err == nil {
				return
			}
		case fabric.OpWrite:
			err = p.endpoint.Write(&p.rma)
		case fabric.OpRead:
			err = p.endpoint.Read(&p.rma)
		default:
			err = p.endpoint.Atomic(&p.atomic)
		}
		if err == nil {
			p.pending++
			return
		}
		p.refused("posting", err)
	}
}

// Expect posts the receive for one more arrival, if the operation needs one. Call it after
// [Pair.Post], so that it overlaps the message's flight.
func (p *Pair) Expect() {
	if p.op.kind != fabric.OpSend {
		return
	}
	if p.checker != nil {
		p.checker.beforeRecv()
	}
	p.postRecv(&p.recv)
}

func (p *Pair) postRecv(m *fabric.Message) {
	for p.err == nil {
		err := p.endpoint.Recv(m)
		if err == nil {
			return
		}
		p.refused("posting a receive", err)
	}
}

// refused makes room for a post that was told to try again.
func (p *Pair) refused(doing string, err error) {
	if err != fabric.ErrAgain { //nolint:errorlint // returned bare
		p.fail(doing, err)
	} else if !p.Poll() {
		p.linger()
	}
}

// Await waits until so many of the peer's sends or writes have arrived, and all that was posted
// here has completed.
func (p *Pair) Await(arrivals int) {
	for (p.arrivals < arrivals || p.pending > 0) && p.err == nil {
		p.wait()
	}
	p.arrivals -= arrivals
}

// Done reports, without driving progress, whether [Pair.Await] would return at once.
func (p *Pair) Done(arrivals int) bool {
	return p.arrivals >= arrivals && p.pending == 0 || p.err != nil
}

// Signal sends the peer an empty message, apart from the data.
func (p *Pair) Signal() {
	for p.err == nil {
		err := p.endpoint.Inject(&p.signalOut)
		if err == nil {
			return
		}
		p.refused("signalling", err)
	}
}

// AwaitSignal waits for the peer's next [Pair.Signal].
func (p *Pair) AwaitSignal() {
	for p.signals == 0 && p.err == nil {
		p.wait()
	}
	p.signals--
	p.postRecv(&p.signalIn)
}

// Serve is an [Pair.AwaitSignal] for the target of reads and atomics. It sees nothing of them
// and so cannot tell silence: the deadline is the peer's.
func (p *Pair) Serve() {
	p.patient = true
	p.AwaitSignal()
	p.patient = false
}

// Sync returns once both ranks have called it: last on the first rank, which finds its peer waiting.
func (p *Pair) Sync() {
	if p.First() {
		p.Signal()
		p.AwaitSignal()
	} else {
		p.AwaitSignal()
		p.Signal()
	}
}

// Stream moves windows of operations from the first rank to the second, or both ways. Both
// ranks call it. Each window is a lap of the first rank's timer, which ends when the receiver
// has confirmed all of it.
func (p *Pair) Stream(windows int, bothWays bool, timer *Timer) error {
	p.Sync()
	if p.Fetches() && !bothWays && !p.First() {
		p.Serve()
		return p.err
	}
	sends, receives := p.First() || bothWays, !p.Fetches() && (!p.First() || bothWays)
	timer.Start()
	for ; windows > 0 && p.err == nil; windows-- {
		for i := 0; sends && i < p.window; i++ {
			p.Post()
		}
		if receives {
			p.receiveWindow()
		}
		p.Await(0)
		p.confirm(bothWays)
		if p.First() {
			timer.Lap()
		}
	}
	if p.Fetches() && !bothWays {
		p.Signal()
	}
	return p.err
}

// receiveWindow replaces receives as they are used, so that the next window finds them posted.
func (p *Pair) receiveWindow() {
	for left := p.window; left > 0 && p.err == nil; {
		// Receives may complete out of order, and a checked one must be done before its buffer is reused.
		for (p.arrivals == 0 || p.checker != nil && p.arrivals < left) && p.err == nil {
			p.wait()
		}
		for ; p.arrivals > 0 && left > 0; p.arrivals, left = p.arrivals-1, left-1 {
			p.Expect()
		}
	}
}

func (p *Pair) confirm(bothWays bool) {
	switch {
	case bothWays:
		p.Signal()
		p.AwaitSignal()
	case p.Fetches(): // the completions have said it all
	case p.First():
		p.AwaitSignal()
	default:
		p.Signal()
	}
}

// PingPong makes round trips: one of the peer's operations answers each of the first rank's, or
// the completion does if it [Pair.Fetches]. Both ranks call it. Each is a lap of the first
// rank's timer.
func (p *Pair) PingPong(trips int, timer *Timer) error {
	p.Sync()
	switch {
	case p.First() && p.Fetches():
		timer.Start()
		for ; trips > 0 && p.err == nil; trips-- {
			p.Post()
			p.Await(0)
			timer.Lap()
		}
		p.Signal()
	case p.Fetches():
		p.Serve()
	case p.First():
		p.ping(trips, timer)
	default:
		p.pong(trips)
	}
	return p.err
}

// ping times each trip from one post to the next, so that the clock is read and the receive is
// posted while the message is in flight. That takes one trip more than there are laps.
func (p *Pair) ping(trips int, timer *Timer) {
	p.Post()
	timer.Start()
	for p.Await(1); trips > 0 && p.err == nil; trips-- {
		p.Post()
		timer.Lap()
		p.Expect()
		p.Await(1)
	}
	p.Expect()
}

func (p *Pair) pong(trips int) {
	for ; trips >= 0 && p.err == nil; trips-- {
		p.Await(1)
		p.Post()
		p.Expect()
	}
	p.Await(0)
}
