//go:build linux && cgo

package verbs

import (
	"encoding/binary"

	"fibench/fabric/transport"
)

// A label is a message's immediate data: its kind and, on a reliable queue pair, the number
// by which the receiver knows the sender.
type label uint32

type messageKind uint8

const (
	shortFrame  messageKind = iota // a header's A and B, then the payload
	longFrame                      // a whole header, then the payload
	renewLane                      // the number of the sender's new lane
	laneRenewed                    // the number of the responder that is connected to it
	goodbye                        // the sender is closing
	greeting                       // over UD: a hello
	datagram                       // over UD: the sender's ID, a whole header, then the payload
)

const (
	shortHeaderSize    = 16
	controlSize        = 4
	datagramHeaderSize = 8 + transport.HeaderSize

	peerBits = 24
	peerMask = 1<<peerBits - 1
)

func newLabel(kind messageKind, peer transport.Peer) uint32 {
	return uint32(kind)<<peerBits | uint32(peer)&peerMask
}

func (l label) kind() messageKind    { return messageKind(l >> peerBits) }
func (l label) peer() transport.Peer { return transport.Peer(l & peerMask) }

func putHeader(buf []byte, h transport.Header) {
	_ = buf[transport.HeaderSize-1]
	binary.LittleEndian.PutUint64(buf, h.A)
	binary.LittleEndian.PutUint64(buf[8:], h.B)
	binary.LittleEndian.PutUint64(buf[16:], h.C)
	binary.LittleEndian.PutUint64(buf[24:], h.D)
}

func shortHeader(buf []byte) transport.Header {
	return transport.Header{A: binary.LittleEndian.Uint64(buf), B: binary.LittleEndian.Uint64(buf[8:])}
}

func longHeader(buf []byte) transport.Header {
	h := shortHeader(buf)
	h.C, h.D = binary.LittleEndian.Uint64(buf[16:]), binary.LittleEndian.Uint64(buf[24:])
	return h
}

// A requestID comes back in a completion. From the top it holds the kind of request, the
// generation of a lane, the peer plus one, and the index of a slot or a transfer.
type requestID uint64

type requestKind uint8

const (
	receiveRequest requestKind = iota
	sendRequest
	transferRequest
)

func newRequestID(kind requestKind, generation uint16, peer transport.Peer, index int) uint64 {
	return uint64(kind)<<56 | uint64(generation)<<40 | uint64(peer+1)<<16 | uint64(index)
}

func (id requestID) kind() requestKind    { return requestKind(id >> 56) }
func (id requestID) generation() uint16   { return uint16(id >> 40) }
func (id requestID) peer() transport.Peer { return transport.Peer(id>>16&peerMask) - 1 }
func (id requestID) index() int           { return int(uint16(id)) }
