//go:build linux

package fabrictest

import (
	"math/rand/v2"
	"sync"
	"time"

	"fibench/fabric"
	"fibench/fabric/engine"
	"fibench/fabric/transport"
)

// A Network is a provider whose domains all live in this process, on the native core. Pass it
// to [fabric.Register] or call its Open. Closing one of its domains gives an error if the core
// broke the rules of package transport.
type Network struct {
	name   string
	faults Faults

	// mu guards the rest, and all that one port may touch of another.
	mu            sync.Mutex
	random        *rand.Rand
	ports         []*port
	byDomain      map[fabric.Domain]*port
	registrations Registrations
}

// Faults say how a [Network] behaves. The zero value is a prompt network that carries only
// frames and datagrams. Random choices are seeded.
type Faults struct {
	// Frames is how many frames one domain may have on the way to another, or 0 for 256.
	Frames int
	// Refusals is the share of frames and transfers that are pushed back for no reason.
	Refusals float64
	// Delay is the longest of the random delays of frames and transfers.
	Delay time.Duration
	// Streamed reads long frames into place in two parts, as from a socket.
	Streamed bool

	RDMA RDMA
	// RegistrationLimit is how many bytes a domain may register, or 0 for no limit.
	RegistrationLimit int

	// JoinDelay is the time that joining a multicast group takes. For Blackout longer, the
	// group's traffic does not reach the new member.
	JoinDelay, Blackout time.Duration
}

// RDMA says how a [Network] reaches a peer's memory.
type RDMA uint8

// The kinds of RDMA.
const (
	NoRDMA RDMA = iota
	// CopyRDMA copies on the caller's CPU and ends at once, like cross-memory attach.
	CopyRDMA
	// DeviceRDMA ends later and in any order, and needs local buffers registered, like an adapter.
	DeviceRDMA
)

// Registrations counts what the core has asked of a [Network] with RDMA.
type Registrations struct {
	// Made counts all that there have been, and Live those that are not yet ended.
	Made, Live int
}

// NewNetwork returns a network with the given provider name. It is never chosen by default.
func NewNetwork(name string, faults Faults) *Network {
	if faults.Frames == 0 {
		faults.Frames = 256
	}
	return &Network{name: name, faults: faults, random: rand.New(rand.NewPCG(1, 2)), byDomain: map[fabric.Domain]*port{}}
}

// Describe implements [fabric.Provider].
func (n *Network) Describe() fabric.Description {
	return fabric.Description{Name: n.name, Summary: "a network in memory that injects faults", OneHost: true}
}

// Open implements [fabric.Provider].
func (n *Network) Open(config fabric.Config) (fabric.Domain, error) {
	config.Provider = n.name
	var p *port
	domain, err := engine.Open(config, func(handler transport.Handler) (_ transport.Transport, err error) {
		if p, err = n.newPort(handler); err != nil {
			return nil, err
		}
		if n.faults.RDMA != NoRDMA {
			return rdmaPort{p}, nil
		}
		return p, nil
	})
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	p.domain, n.byDomain[domain] = domain, p
	return domain, nil
}

// Kill cuts a domain off, as if its process had died. It must still be closed.
func (n *Network) Kill(domain fabric.Domain) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := n.byDomain[domain]; p != nil {
		p.die()
	}
}

// Registrations returns the counts over all domains.
func (n *Network) Registrations() Registrations {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.registrations
}

func (n *Network) refuses() bool { return n.random.Float64() < n.faults.Refusals }

// due returns when something that starts now has been delayed enough.
func (n *Network) due() time.Time {
	if n.faults.Delay == 0 {
		return time.Time{}
	}
	return time.Now().Add(time.Duration(n.random.Int64N(int64(n.faults.Delay))))
}
