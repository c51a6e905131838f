//go:build linux && cgo

package verbs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"fibench/provider/verbs/internal/ibv"
)

const (
	verbsLibrary = "libibverbs.so.1"
	cmLibrary    = "librdmacm.so.1"

	softRoCEVendor = 0xffffff
)

// A port is one of an open adapter's, as it was when we looked.
type port struct {
	device *ibv.Device
	number uint8
	ibv.PortAttributes
	// gids has the entries that are not empty, the best kind first.
	gids []gid
}

func (p *port) String() string { return fmt.Sprintf("%s:%d", p.device.Name, p.number) }

func (p *port) simulated() string {
	if p.device.Vendor == softRoCEVendor || strings.HasPrefix(p.device.Name, "rxe") {
		return "Soft-RoCE"
	}
	return ""
}

func loadVerbs() (string, *fault) {
	path, err := ibv.LoadVerbs(verbsLibrary)
	if err != nil {
		return "", &fault{err.Error(), "install rdma-core (on Debian, libibverbs1 and ibverbs-providers), or add its directory to LD_LIBRARY_PATH"}
	}
	return path, nil
}

func loadCM() (string, *fault) {
	path, err := ibv.LoadCM(cmLibrary)
	if err != nil {
		return "", &fault{err.Error(), "multicast needs it: install librdmacm (on Debian, librdmacm1)"}
	}
	return path, nil
}

// openDevices opens the adapter of this name, or all if it is empty.
func openDevices(name string) ([]*ibv.Device, *fault) {
	var present []string
	devices, err := ibv.OpenDevices(func(found string) bool {
		present = append(present, found)
		return name == "" || strings.EqualFold(name, found)
	})
	switch {
	case len(devices) > 0:
		return devices, nil
	case errors.Is(err, syscall.ENOSYS):
		return nil, &fault{"no RDMA device: the kernel has no RDMA support loaded", "run on a node with an adapter, load ib_uverbs there, or use -p tcp"}
	case err != nil:
		return nil, &fault{strings.ReplaceAll(err.Error(), "\n", ", "), "check that this user, and any container, may read and write /dev/infiniband/uverbs*"}
	case len(present) > 0:
		return nil, &fault{fmt.Sprintf("no RDMA device %q", name), "choose from " + strings.Join(present, ", ")}
	}
	if known, _ := filepath.Glob("/sys/class/infiniband/*"); len(known) > 0 {
		return nil, &fault{
			fmt.Sprintf("no RDMA device: the kernel has %s, but libibverbs does not see it", filepath.Base(known[0])),
			"install its driver library (on Debian, ibverbs-providers), and give any container /dev/infiniband",
		}
	}
	return nil, &fault{"no RDMA device", "run on a node with an adapter, load its driver there, or use -p tcp"}
}

func listPorts(devices []*ibv.Device) []*port {
	var ports []*port
	for _, device := range devices {
		for number := 1; number <= device.Ports; number++ {
			p := &port{device: device, number: uint8(number)}
			// A port that cannot be queried is left looking down.
			if attributes, err := device.Port(p.number); err == nil {
				p.PortAttributes = attributes
				p.readGIDs()
			}
			ports = append(ports, p)
		}
	}
	return ports
}

func (p *port) readGIDs() {
	for index := range min(p.GIDTableSize, 256) {
		g := gid{Raw: p.device.GID(p.number, index), Index: uint8(index)}
		// On InfiniBand an empty entry still has the subnet's prefix.
		if g.Raw == [16]byte{} || !p.Ethernet && [8]byte(g.Raw[8:]) == [8]byte{} {
			continue
		}
		if p.Ethernet {
			// Kernels without this file have only the first version.
			kind, _ := os.ReadFile(fmt.Sprintf("%s/ports/%d/gid_attrs/types/%d", p.device.Sysfs, p.number, index))
			if g.Protocol = roceV1; strings.Contains(string(kind), "v2") {
				g.Protocol = roceV2
			}
		}
		p.gids = append(p.gids, g)
	}
	slices.SortStableFunc(p.gids, func(a, b gid) int { return b.rank() - a.rank() })
}

// offer returns the GIDs that peers may choose from.
func (p *port) offer(o options) []gid {
	if o.gidIndex == anyGID {
		return p.gids[:min(len(p.gids), maxGIDs)]
	}
	return slices.DeleteFunc(slices.Clone(p.gids), func(g gid) bool { return int(g.Index) != o.gidIndex })
}

// check says why the port cannot be used, if it cannot.
func (p *port) check(o options) *fault {
	is := func(what, cure string) *fault { return &fault{fmt.Sprintf("%v %s", p, what), cure} }
	switch {
	case p.device.IWARP:
		return is("is iWARP, which has no UD queue pairs", "use an InfiniBand or RoCE port, or -p tcp")
	case p.State == ibv.PortInitializing || p.State == ibv.PortArmed:
		return is("has a link but is not active", "start a subnet manager, such as opensm, on the fabric")
	case p.State != ibv.PortActive:
		return is("is down", "check its cable and switch port and, for RoCE, that its network interface is up")
	case p.device.MaxSharedReceives == 0:
		return is("has no shared receive queues", "use another adapter, or -p tcp")
	case len(p.gids) == 0:
		return is("has no GID", "give its network interface an IP address")
	case len(p.offer(o)) == 0:
		return is(fmt.Sprintf("has no GID at index %d", o.gidIndex), "leave out --gid-index, or choose from "+listGIDs(p.gids))
	case o.mtu > p.MTU:
		return is(fmt.Sprintf("has an MTU of %d, less than the %d asked for", p.MTU, o.mtu), "lower --mtu, or raise the MTU of the interface and the switch")
	}
	return nil
}

// preference is higher for hardware than for software, and for InfiniBand than for Ethernet,
// whose RDMA port is often only the management network's.
func (p *port) preference() int {
	switch {
	case p.simulated() != "":
		return 0
	case p.Ethernet:
		return 1
	}
	return 2
}

func choosePort(ports []*port, o options) (*port, *fault) {
	var best *port
	var refusal *fault
	var names []string
	for _, p := range ports {
		names = append(names, p.String())
		if o.port != 0 && o.port != int(p.number) {
			continue
		}
		if f := p.check(o); f != nil {
			// What is wrong with an active port says more than that another is down.
			if refusal == nil || p.State == ibv.PortActive {
				refusal = f
			}
		} else if best == nil || p.preference() > best.preference() {
			best = p
		}
	}
	if best != nil {
		return best, nil
	}
	return nil, cmp.Or(refusal, &fault{fmt.Sprintf("no RDMA port %d", o.port), "choose from " + strings.Join(names, ", ")})
}

// openPort returns the best port that the options allow. The caller closes its device.
func openPort(o options) (*port, *fault) {
	devices, f := openDevices(o.device)
	if f != nil {
		return nil, f
	}
	chosen, f := choosePort(listPorts(devices), o)
	for _, device := range devices {
		if chosen == nil || device != chosen.device {
			device.Close()
		}
	}
	return chosen, f
}
