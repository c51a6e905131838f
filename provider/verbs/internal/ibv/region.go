//go:build linux && cgo

package ibv

// #include "load.h"
import "C"

import (
	"runtime"
	"unsafe"
)

// Access says what the adapter may do with memory, beyond reading it for local requests.
type Access int

// The kinds of access. RemoteWrite and RemoteAtomic need LocalWrite.
const (
	LocalWrite   Access = C.IBV_ACCESS_LOCAL_WRITE
	RemoteWrite  Access = C.IBV_ACCESS_REMOTE_WRITE
	RemoteRead   Access = C.IBV_ACCESS_REMOTE_READ
	RemoteAtomic Access = C.IBV_ACCESS_REMOTE_ATOMIC
)

type region struct {
	mr     *C.struct_ibv_mr
	pinner runtime.Pinner
}

// A Region is registered memory.
type Region struct{ ID, LocalKey, RemoteKey uint32 }

// Register registers buf, and pins it if it is Go's memory.
func (d *Domain) Register(buf []byte, access Access) (Region, error) {
	if len(d.freeRegions) == 0 {
		d.freeRegions = append(d.freeRegions, uint32(len(d.regions)))
		d.regions = append(d.regions, new(region))
	}
	id := d.freeRegions[len(d.freeRegions)-1]
	r := d.regions[id]
	r.pinner.Pin(&buf[0])
	mr, errno := C.ibv_reg_mr(d.pd, unsafe.Pointer(&buf[0]), C.size_t(len(buf)), C.int(access))
	if mr == nil {
		r.pinner.Unpin()
		return Region{}, failed("ibv_reg_mr", errno)
	}
	r.mr = mr
	d.freeRegions = d.freeRegions[:len(d.freeRegions)-1]
	return Region{id, uint32(mr.lkey), uint32(mr.rkey)}, nil
}

// Deregister ends a registration.
func (d *Domain) Deregister(id uint32) error {
	r := d.regions[id]
	if err := check("ibv_dereg_mr", C.ibv_dereg_mr(r.mr)); err != nil {
		return err
	}
	r.mr = nil
	r.pinner.Unpin()
	d.freeRegions = append(d.freeRegions, id)
	return nil
}

// Registered returns the number of registrations and the sum of their sizes.
func (d *Domain) Registered() (count, size int) {
	for _, r := range d.regions {
		if r.mr != nil {
			count++
			size += int(r.mr.length)
		}
	}
	return count, size
}
