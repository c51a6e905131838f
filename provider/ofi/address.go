//go:build ofi && linux && cgo

package ofi

// #include "bridge.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"unsafe"

	"fibench/fabric"
)

// maxName is the longest address that is taken from libfabric or given to it.
const maxName = 512

// A name is libfabric's address and a checksum, because fi_av_insert takes no length and
// believes whatever it is given.
func makeName(address []byte) []byte {
	return binary.LittleEndian.AppendUint32(address, crc32.ChecksumIEEE(address))
}

func addressIn(name []byte) []byte {
	size := len(name) - crc32.Size
	if size <= 0 || size > maxName || crc32.ChecksumIEEE(name[:size]) != binary.LittleEndian.Uint32(name[size:]) {
		return nil
	}
	return name[:size]
}

type addressVector struct {
	object
	// inserted counts each index's insertions: libfabric may give a repeated name its old index.
	inserted []int
}

func (d *domain) OpenAddressVector(config fabric.AddressVectorConfig) (fabric.AddressVector, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if config.EQ != nil {
		return nil, notBridged("event queues")
	}
	v := new(addressVector)
	if err := v.open(d, "address vector", func(out *C.ref) C.int { return C.b_av(d.fid, out) }); err != nil {
		return nil, err
	}
	return v, nil
}

func (v *addressVector) check(a fabric.Addr) error {
	if int(a) < len(v.inserted) && v.inserted[a] > 0 {
		return nil
	}
	return fmt.Errorf("%w: address %d is not in the address vector", fabric.ErrInvalid, a)
}

func (v *addressVector) Insert(names [][]byte, addrs []fabric.Addr) (count int, err error) {
	v.domain.mu.Lock()
	defer v.domain.mu.Unlock()
	if v.fid == 0 {
		return 0, closedError(v.name)
	}
	if len(names) != len(addrs) {
		return 0, fmt.Errorf("%w: %d names need as many addresses, not %d", fabric.ErrInvalid, len(names), len(addrs))
	}
	var index C.fi_addr_t
	padded := make([]byte, maxName+1) // in case it is another provider's, and too short
	for i, name := range names {
		addrs[i] = fabric.NoAddr
		size := copy(padded, addressIn(name))
		clear(padded[size:])
		if size == 0 || C.b_insert(v.fid, unsafe.Pointer(&padded[0]), &index) != 1 || index >= C.fi_addr_t(fabric.NoAddr) {
			continue
		}
		for int(index) >= len(v.inserted) {
			v.inserted = append(v.inserted, 0)
		}
		v.inserted[index]++
		addrs[i] = fabric.Addr(index)
		count++
	}
	return count, nil
}

func (v *addressVector) InsertAsync([][]byte, []fabric.Addr, uint64) error {
	return notBridged("event queues")
}

func (v *addressVector) Remove(a fabric.Addr) error {
	v.domain.mu.Lock()
	defer v.domain.mu.Unlock()
	if v.fid == 0 {
		return closedError(v.name)
	}
	if err := v.check(a); err != nil {
		return err
	}
	v.inserted[a]--
	return result("fi_av_remove", C.b_remove(v.fid, C.fi_addr_t(a)))
}
