//go:build ofi && linux && cgo

package ofi

// #include "bridge.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"

	"fibench/fabric"
)

// A domain's mutex guards all its objects. Data calls take it unless the application
// serializes them, and blocking calls let go of it while they are in libfabric.
type domain struct {
	mu     sync.Mutex
	shared bool
	object
	fabric   C.ref
	granted  *C.struct_fi_info
	mrMode   C.int
	info     fabric.Info
	protocol string
	// setKind is the wait object of wait sets.
	setKind C.int

	endpoints   []*endpoint
	regions     map[*region]struct{}
	allocations map[*byte][]byte
	nextKey     uint64
}

func (provider) Open(config fabric.Config) (fabric.Domain, error) {
	if err := load(); err != nil {
		return nil, err
	}
	if asked := config.Caps & unbridged; asked != 0 {
		return nil, notBridged(asked.String())
	}
	_, name, _ := strings.Cut(config.Provider, ":")
	granted, caps, err := discover(name, config)
	if err != nil {
		return nil, err
	}
	d := &domain{
		shared: config.Threading == fabric.ThreadSafe, granted: granted, mrMode: granted.domain_attr.mr_mode,
		regions: map[*region]struct{}{}, allocations: map[*byte][]byte{},
		nextKey: 1 << 24, // clear of the small keys that applications choose, and within 4 bytes
	}
	d.object = object{domain: d, name: "domain"}
	var fab, dom C.ref
	if err = result("fi_fabric", C.b_fabric(granted, &fab)); err == nil {
		if err = result("fi_domain", C.b_domain(fab, granted, &dom)); err != nil {
			C.b_close(fab)
		}
	}
	if err != nil {
		C.b_freeinfo(granted)
		return nil, fmt.Errorf("%w: %w", fabric.ErrUnavailable, err)
	}
	d.fabric, d.fid = fab, dom
	d.describe(config, caps|d.probe())
	return d, nil
}

func (d *domain) describe(config fabric.Config, caps fabric.Caps) {
	g := d.granted
	d.protocol = text(g.ep_attr.protocol, C.FI_TYPE_PROTOCOL)
	progress := map[C.int]fabric.Progress{C.FI_PROGRESS_AUTO: fabric.Auto}
	d.info = fabric.Info{
		Provider: config.Provider, Device: C.GoString(g.domain_attr.name), Caps: caps,
		Progress: progress[C.b_data_progress(g)], ControlProgress: progress[C.b_control_progress(g)],
		Threading:  config.Threading,
		InjectSize: int(g.tx_attr.inject_size), MaxMessage: int(min(g.ep_attr.max_msg_size, math.MaxInt32)),
		Pinning: fabric.PinUnknown,
		Details: []fabric.Detail{
			{Name: "libfabric", Value: version()},
			{Name: "libfabric api", Value: fmt.Sprintf("%d.%d", C.b_api()>>16, C.b_api()&0xffff)},
			{Name: "libfabric provider", Value: C.GoString(g.fabric_attr.prov_name)},
			{Name: "libfabric caps", Value: text(g.caps, C.FI_TYPE_CAPS)},
			{Name: "libfabric mode", Value: cmp.Or(text(g.mode, C.FI_TYPE_MODE), "none")},
			{Name: "libfabric mr_mode", Value: cmp.Or(text(d.mrMode, C.FI_TYPE_MR_MODE), "none")},
			{Name: "libfabric threading", Value: text(C.int(g.domain_attr.threading), C.FI_TYPE_THREADING)},
			{Name: "libfabric cache monitor", Value: os.Getenv(cacheMonitor)},
		},
	}
	if strings.HasPrefix(d.info.Device, "rxe") {
		d.info.Simulated = "Soft-RoCE"
	}
	drivers := map[fabric.Progress]string{fabric.Manual: "reads and waits of the application", fabric.Auto: "libfabric, by itself"}
	d.info.Drivers = []fabric.Detail{
		{Name: "messages, rma and atomics", Value: drivers[d.info.Progress]},
		{Name: "synchronous insertion and registration", Value: "the call itself"},
	}
}

// probe finds the capabilities that fi_info says nothing of, by trying them.
func (d *domain) probe() (caps fabric.Caps) {
	var fid, member C.ref
	try := func(c fabric.Caps, code C.int, also func() bool) {
		if code == 0 {
			if also() {
				caps |= c
			}
			C.b_close(fid)
		}
	}
	yes := func() bool { return true }
	// Some providers answer a request for any wait object with one that spins.
	sleeps := func() bool {
		var kind C.int
		return C.b_get(fid, C.FI_GETWAITOBJ, &kind) == 0 && kind != C.FI_WAIT_YIELD
	}
	hasFD := func() bool {
		var fd C.int
		return C.b_get(fid, C.FI_GETWAIT, &fd) == 0
	}
	takesMember := func() bool {
		return C.b_cq(d.fid, 1, C.FI_WAIT_SET, fid, 0, &member) == 0 && C.b_close(member) == 0
	}
	try(fabric.CapCounters, C.b_counter(d.fid, C.FI_WAIT_NONE, 0, 0, &fid), yes)
	try(fabric.CapWait|fabric.CapWaitFD, C.b_cq(d.fid, 1, C.FI_WAIT_FD, 0, 0, &fid), hasFD)
	try(fabric.CapWait, C.b_cq(d.fid, 1, C.FI_WAIT_UNSPEC, 0, 0, &fid), sleeps)
	try(fabric.CapPollSets, C.b_pollset(d.fid, &fid), yes)
	if d.setKind = C.FI_WAIT_UNSPEC; caps&fabric.CapWaitFD != 0 {
		d.setKind = C.FI_WAIT_FD
	}
	if caps&fabric.CapWait != 0 {
		try(fabric.CapWaitSets, C.b_waitset(d.fabric, d.setKind, &fid), takesMember)
	}
	return caps
}

func (d *domain) Info() fabric.Info { return d.info }

func (d *domain) lock() {
	if d.shared {
		d.mu.Lock()
	}
}

func (d *domain) unlock() {
	if d.shared {
		d.mu.Unlock()
	}
}

func (d *domain) needs(caps fabric.Caps) error {
	if d.info.Caps&caps == caps {
		return nil
	}
	return d.lacks(caps)
}

func (d *domain) lacks(caps fabric.Caps) error {
	return fmt.Errorf("%w: the domain on %s lacks %v", fabric.ErrUnsupported, d.info.Provider, caps&^d.info.Caps)
}

func (d *domain) OpenEQ(fabric.QueueConfig) (fabric.EQ, error) {
	return nil, notBridged("event queues")
}

func (d *domain) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.close(); err != nil {
		return err
	}
	C.b_freeinfo(d.granted)
	return errors.Join(result("fi_close", C.b_close(d.fabric)), d.freeAll())
}
