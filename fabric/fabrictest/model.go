//go:build linux

package fabrictest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"fibench/fabric"
)

var modelChecks = []check{
	{"model/one-sender", tagged, func(r *rig) { runModel(r, 1, 1, 0) }},
	{"model/small-queues", tagged, func(r *rig) { runModel(r, 2, 1, 8) }},
	{"model/directed", tagged | fabric.CapDirectedRecv, func(r *rig) { runModel(r, 3, 3, 32) }},
}

// An operation is a send or a receive of the model. Its index is its context.
type operation struct {
	sender      int
	kind        fabric.Flags
	tag, ignore uint64
	size        int
	// flags and inject vary how a send is posted.
	flags  fabric.Flags
	inject bool
}

func (receive operation) accepts(send operation) bool {
	return receive.sender == send.sender && receive.kind == send.kind && (receive.tag^send.tag)&^receive.ignore == 0
}

// match is the reference matcher: it gives each receive the oldest send that is left and fits.
// Since each receive names one sender, the pairs do not depend on how the two sequences
// interleave. It returns the send of each receive, or -1.
func match(sends, receives []operation) []int {
	taken := make([]bool, len(sends))
	pairs := make([]int, len(receives))
	for i, receive := range receives {
		pairs[i] = -1
		for j, send := range sends {
			if !taken[j] && receive.accepts(send) {
				taken[j], pairs[i] = true, j
				break
			}
		}
	}
	return pairs
}

// script makes sends and receives that all find a partner. A receive is aimed at one of the
// oldest few sends that are left, so that small queues cannot deadlock.
func script(random *rand.Rand, n *node, senders, count int) (sends, receives []operation) {
	sizes := n.sizes()
	for range count {
		send := operation{sender: random.IntN(senders), size: random.IntN(300)}
		if random.IntN(4) == 0 {
			send.size = sizes[random.IntN(len(sizes))]
		}
		if random.IntN(5) != 0 {
			send.kind, send.tag = fabric.Tagged, random.Uint64N(4)|random.Uint64N(2)<<40
		}
		send.flags = []fabric.Flags{0, 0, fabric.TransmitComplete, fabric.DeliveryComplete}[random.IntN(4)]
		send.inject = send.flags == 0 && send.size <= n.info.InjectSize && random.IntN(2) == 0
		sends = append(sends, send)
	}
	const reach = 6
	for batch := range slices.Chunk(sends, reach) {
		for left := slices.Clone(batch); len(left) > 0; {
			aim := left[random.IntN(len(left))]
			receive := operation{sender: aim.sender, kind: aim.kind}
			if aim.kind == fabric.Tagged {
				receive.ignore = []uint64{0, 0, 1, 1<<40 | 2, 1<<64 - 1}[random.IntN(5)]
				receive.tag = aim.tag ^ receive.ignore&random.Uint64()
			}
			taken := slices.IndexFunc(left, receive.accepts)
			receive.size = left[taken].size + random.IntN(2)*random.IntN(100)
			left = slices.Delete(left, taken, taken+1)
			receives = append(receives, receive)
		}
	}
	return sends, receives
}

// A model plays a script in a random order, and holds every entry against the reference.
type model struct {
	*rig
	receiver        *node
	senders         []*node
	sends, receives []operation
	pairs           []int
	bufs            map[uint64]guarded
	unreported      map[uint64]bool
	// sent and posted count the operations that were accepted.
	sent, posted int
}

func runModel(r *rig, seed uint64, senders, queueSize int) {
	nodes := r.group(senders+1, queues(fabric.QueueConfig{Size: queueSize}))
	random := rand.New(rand.NewPCG(seed, uint64(r.config.Progress)))
	m := &model{rig: r, receiver: nodes[senders], senders: nodes[:senders], bufs: map[uint64]guarded{}, unreported: map[uint64]bool{}}
	m.sends, m.receives = script(random, m.receiver, senders, scaled(600))
	m.pairs = match(m.sends, m.receives)

	// Bursts of one kind of step build up unexpected messages, posted receives and full queues.
	steps := []func() bool{m.send, m.receive, m.reapSends, m.reapReceive}
	for m.sent < len(m.sends) || m.posted < len(m.receives) || len(m.bufs)+len(m.unreported) > 0 {
		what := fmt.Sprintf("the model to move on from %d sends and %d receives, with %d and %d pending",
			m.sent, m.posted, len(m.unreported), len(m.bufs))
		r.until(what, func() bool {
			step, done := steps[random.IntN(len(steps))], 0
			for burst := 1 + random.IntN(1<<random.IntN(7)); done < burst && step(); {
				done++
			}
			return done > 0
		})
	}
	for _, n := range nodes {
		r.empty(n.tx, n.rx)
	}
}

func (m *model) send() bool {
	// Providers may bound unexpected messages, so the sends stay within reach of the receives.
	if m.sent == min(len(m.sends), m.posted+48) {
		return false
	}
	op, context := m.sends[m.sent], uint64(m.sent)
	message := fabric.Message{Buf: pattern(op.size, context), Peer: m.receiver.addr, Flags: op.kind | op.flags, Tag: op.tag, Context: context}
	call := m.senders[op.sender].ep.Send
	if op.inject {
		call = m.senders[op.sender].ep.Inject
	}
	if !m.accepted(call(&message)) {
		return false
	}
	if op.inject {
		clear(message.Buf)
	} else {
		m.unreported[context] = true
	}
	m.sent++
	return true
}

func (m *model) receive() bool {
	if m.posted == min(len(m.receives), m.sent+48) {
		return false
	}
	op, context := m.receives[m.posted], uint64(m.posted)
	got := guard(op.size)
	if !m.accepted(m.receiver.ep.Recv(&fabric.Message{
		Buf: got.buf, Peer: m.senders[op.sender].addr, Flags: op.kind, Tag: op.tag, Ignore: op.ignore, Context: context,
	})) {
		return false
	}
	m.bufs[context] = got
	m.posted++
	return true
}

func (m *model) reapSends() (found bool) {
	for _, sender := range m.senders {
		if entry, ok := m.poll(sender.tx); ok {
			m.ok(entry.Err)
			equal(m.rig, fmt.Sprintf("send %d is pending", entry.Context), m.unreported[entry.Context], true)
			delete(m.unreported, entry.Context)
			found = true
		}
	}
	return found
}

func (m *model) reapReceive() bool {
	entry, found := m.poll(m.receiver.rx)
	if !found {
		return false
	}
	got, pending := m.bufs[entry.Context]
	equal(m.rig, fmt.Sprintf("receive %d is pending", entry.Context), pending, true)
	delete(m.bufs, entry.Context)
	partner := m.pairs[entry.Context]
	want := m.sends[partner]
	if entry.Err != nil || entry.Len != want.size || entry.Tag != want.tag {
		m.Fatalf("receive %d %+v got %+v, want send %d %+v", entry.Context, m.receives[entry.Context], entry, partner, want)
	}
	m.holds(got, pattern(want.size, uint64(partner)))
	return true
}
