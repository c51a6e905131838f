//go:build linux && cgo

package ugni

/*
#include "nic.h"
#include <stdlib.h>
*/
import "C"

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A NIC is a communication domain attached to a device, with a CQ for its own sends and posts
// and one for its mailboxes. Calls on it must not overlap, except for Monitor.
type NIC struct {
	c      *C.struct_nic
	blocks []Block
}

// A Config describes a NIC to attach.
type Config struct {
	Credentials
	Instance uint32
	// MaxMessage is the size of the longest message, with its prefix.
	MaxMessage int
	// SendEvents and ReceiveEvents are the sizes of the CQs.
	SendEvents, ReceiveEvents int
	// Blocking makes CQs that a thread can sleep on.
	Blocking bool
	// Seed and Faults matter only to the simulator.
	Seed, Faults string
}

// Attach opens a NIC.
func (l *Library) Attach(config Config) (*NIC, error) {
	// Pages that are never touched, such as those of unused links, cost nothing.
	memory, err := mapMemory(C.sizeof_struct_nic)
	if err != nil {
		return nil, err
	}
	n := &NIC{c: (*C.struct_nic)(unsafe.Pointer(&memory[0]))}
	n.c.calls = l.calls
	n.c.max_message = C.uint32_t(config.MaxMessage)
	seed, faults := C.CString(config.Seed), C.CString(config.Faults)
	defer C.free(unsafe.Pointer(seed))
	defer C.free(unsafe.Pointer(faults))
	err = check(C.nic_attach(n.c, C.uint32_t(config.Device), C.uint32_t(config.Instance), C.uint8_t(config.Ptag), C.uint32_t(config.Cookie), seed, faults))
	if err == nil {
		err = check(C.nic_open_queues(n.c, C.uint32_t(config.SendEvents), C.uint32_t(config.ReceiveEvents), C.bool(config.Blocking)))
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// Close abandons whatever is under way. If the library will not let go, the memory stays.
func (n *NIC) Close() error {
	err := check(C.nic_close_endpoints(n.c))
	for _, block := range n.blocks {
		err = errors.Join(err, n.Deregister(block.Handle))
	}
	if failure := check(C.nic_detach(n.c)); failure != nil {
		return errors.Join(err, failure)
	}
	for _, block := range n.blocks {
		err = errors.Join(err, unix.Munmap(block.Bytes))
	}
	return errors.Join(err, unix.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(n.c)), C.sizeof_struct_nic)))
}

// Address returns the NIC's address on the network.
func (n *NIC) Address() uint32 { return uint32(n.c.address) }

// Simulated describes the simulator, and is empty for the real library.
func (n *NIC) Simulated() string { return C.GoString(C.nic_simulated(n.c)) }

// Recoveries counts the overruns of the receive CQ, and the posts that were tried again.
func (n *NIC) Recoveries() (overruns, retries int) { return int(n.c.overruns), int(n.c.retries) }

// A Handle names registered memory.
type Handle [2]uint64

func (h Handle) c() C.gni_mem_handle_t {
	return C.gni_mem_handle_t{qword1: C.uint64_t(h[0]), qword2: C.uint64_t(h[1])}
}

// AddressOf returns the address of memory that does not move: any but a goroutine's stack.
func AddressOf(buf []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(buf)))) }

// Register takes a memory descriptor. The error is a bare [Code].
func (n *NIC) Register(address, length uint64, writable bool) (Handle, error) {
	return n.register(address, length, writable, false)
}

func (n *NIC) register(address, length uint64, writable, mailboxes bool) (Handle, error) {
	r := C.nic_register(n.c, C.uint64_t(address), C.uint64_t(length), C.bool(writable), C.bool(mailboxes))
	return Handle{uint64(r.handle.qword1), uint64(r.handle.qword2)}, asError(r.rc)
}

// Deregister gives a memory descriptor back.
func (n *NIC) Deregister(handle Handle) error { return asError(C.nic_deregister(n.c, handle.c())) }

// A Block is registered memory that lasts as long as its NIC.
type Block struct {
	Bytes  []byte
	Handle Handle
}

// Alloc returns a zeroed block. Messages to a block of mailboxes raise events.
func (n *NIC) Alloc(size int, mailboxes bool) (Block, error) {
	memory, err := mapMemory(size)
	if err != nil {
		return Block{}, err
	}
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // a hint: the NIC caches few translations
	handle, err := n.register(AddressOf(memory), uint64(size), true, mailboxes)
	if err != nil {
		return Block{}, errors.Join(err, unix.Munmap(memory))
	}
	n.blocks = append(n.blocks, Block{memory, handle})
	return Block{memory, handle}, nil
}

func mapMemory(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	return memory, os.NewSyscallError("mmap", err)
}

// ChannelFD returns the descriptor of the completion channel, or -1 if there is none.
func (n *NIC) ChannelFD() int { return int(n.c.channel_fd) }

// Arm clears the channel, and has the next event of either CQ make it readable.
func (n *NIC) Arm() error { return asError(C.nic_arm(n.c)) }

// Monitor sleeps until a CQ may have an event, and reports false after the timeout or a signal.
// It may overlap any call but Close.
func (n *NIC) Monitor(timeout time.Duration) bool {
	rc := C.nic_monitor(n.c, C.uint64_t(timeout.Milliseconds()))
	return rc != C.GNI_RC_TIMEOUT && rc != C.GNI_RC_INVALID_STATE
}
