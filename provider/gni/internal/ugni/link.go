//go:build linux && cgo

package ugni

// #include "nic.h"
import "C"

import (
	"errors"
	"unsafe"
)

// A LinkID numbers an endpoint with its mailbox. Links are numbered densely from 0.
type LinkID uint32

// MaxLinks is how many links a NIC can make in its life.
const MaxLinks = C.MAX_LINKS

// A Mailbox is a place in a [Block] of this NIC or of a peer's.
type Mailbox struct {
	Base         uint64
	Handle       Handle
	Offset, Size uint32
}

func (m Mailbox) c() C.struct_mailbox_place {
	return C.struct_mailbox_place{base: C.uint64_t(m.Base), handle: m.Handle.c(), offset: C.uint32_t(m.Offset), size: C.uint32_t(m.Size)}
}

// MailboxSize returns the bytes that a mailbox needs.
func (n *NIC) MailboxSize() (int, error) {
	var size C.uint
	err := check(C.nic_mailbox_size(n.c, &size))
	return int(size), err
}

// NewLink returns the next link. There must be fewer than [MaxLinks].
func (n *NIC) NewLink() LinkID {
	n.c.link_count++
	return LinkID(n.c.link_count - 1)
}

// Bind gives a link an endpoint that is bound to a peer.
func (n *NIC) Bind(link LinkID, address, instance uint32) error {
	return check(C.nic_bind(n.c, C.uint32_t(link), C.uint32_t(address), C.uint32_t(instance)))
}

// Offer posts a datagram for the link's peer or, if the link is not bound, for any. Only one
// of the latter can be posted at a time.
func (n *NIC) Offer(link LinkID, datagram []byte) error {
	out := &n.c.links[link].datagram_out
	copy(unsafe.Slice((*byte)(unsafe.Pointer(out)), len(out)), datagram)
	return check(C.nic_offer(n.c, C.uint32_t(link)))
}

// An Answer ends an offer. It has the peer's datagram or an error.
type Answer struct {
	Link     LinkID
	Datagram []byte
	Err      error
}

var errNoAnswer = errors.New("it does not answer")

// NextAnswer returns an answer if there is one.
func (n *NIC) NextAnswer() (Answer, bool) {
	if C.nic_next_answer(n.c).rc != C.GNI_RC_SUCCESS {
		return Answer{}, false
	}
	answer := Answer{Link: LinkID(n.c.answered)}
	switch n.c.answer_state {
	case C.GNI_POST_PENDING, C.GNI_POST_REMOTE_DATA:
		return Answer{}, false
	case C.GNI_POST_COMPLETED:
		in := &n.c.links[answer.Link].datagram_in
		answer.Datagram = C.GoBytes(unsafe.Pointer(in), C.int(len(in)))
	default:
		answer.Err = errNoAnswer
	}
	return answer, true
}

// Establish readies a bound link for messages. The peer knows it as remoteLink.
func (n *NIC) Establish(link, remoteLink LinkID, local, remote Mailbox) error {
	return check(C.nic_establish(n.c, C.uint32_t(link), C.uint32_t(remoteLink), local.c(), remote.c()))
}

// Visit has the next poll read a link's mailbox.
func (n *NIC) Visit(link LinkID) { C.nic_visit(n.c, C.uint32_t(link)) }

// Forgive stops expecting the messages that events have announced on a link.
func (n *NIC) Forgive(link LinkID) { n.c.links[link].owed = min(n.c.links[link].owed, 0) }

// Drain has polls read what an established link's mailbox holds, and then report [Drained].
func (n *NIC) Drain(link LinkID) {
	n.c.links[link].closing = true
	n.Visit(link)
}

// CloseLink withdraws a link's offer, and destroys its endpoint.
func (n *NIC) CloseLink(link LinkID) error { return check(C.nic_close_link(n.c, C.uint32_t(link))) }
