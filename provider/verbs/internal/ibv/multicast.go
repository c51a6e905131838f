//go:build linux && cgo

package ibv

/*
#include <netinet/in.h>
#include <string.h>
#include "load.h"

enum { FAMILY_IB = 27 };

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_ib ib;
	struct sockaddr_storage room;
};

// On Ethernet a GID is an IP address. On InfiniBand it is given as it is, which needs no IPoIB.
static union address address_of(const union ibv_gid *gid, int ethernet, uint16_t pkey) {
	static const uint8_t mapped[12] = {[10] = 0xff, 0xff};
	union address a;
	memset(&a, 0, sizeof a);
	if (!ethernet) {
		a.ib = (struct sockaddr_ib){.sib_family = FAMILY_IB, .sib_pkey = pkey, .sib_addr = *gid};
	} else if (!memcmp(gid, mapped, sizeof mapped)) {
		a.v4.sin_family = AF_INET;
		memcpy(&a.v4.sin_addr, gid->raw + sizeof mapped, sizeof a.v4.sin_addr);
	} else {
		a.v6.sin6_family = AF_INET6;
		memcpy(&a.v6.sin6_addr, gid, sizeof *gid);
	}
	return a;
}

static int bind_and_join(struct rdma_cm_id *id, union ibv_gid *local, union ibv_gid *group, int ethernet, uint16_t pkey) {
	union address from = address_of(local, ethernet, pkey), to = address_of(group, ethernet, pkey);
	return rdma_bind_addr(id, &from.any) || rdma_join_multicast(id, &to.any, NULL);
}

static struct rdma_cm_event *next_join_event(struct rdma_event_channel *channel) {
	struct rdma_cm_event *event;
	return rdma_get_cm_event(channel, &event) ? NULL : event;
}
*/
import "C"

import (
	"fmt"
	"syscall"
)

// A Joiner asks the fabric to forward multicast groups to a port.
type Joiner struct {
	channel  *C.struct_rdma_event_channel
	ethernet C.int
	pkey     C.uint16_t
}

// A Membership lasts from a join until it is closed.
type Membership struct{ id *C.struct_rdma_cm_id }

// OpenJoiner opens a joiner for the domain's port. It needs [LoadCM].
func (d *Domain) OpenJoiner(ethernet bool) (*Joiner, error) {
	j := new(Joiner)
	var pkey C.uint16_t
	if ethernet {
		j.ethernet = 1
	} else if result, errno := C.ibv_query_pkey(d.context, C.uint8_t(d.port), 0, &pkey); result != 0 {
		return nil, failed("ibv_query_pkey", errno)
	}
	channel, errno := C.rdma_create_event_channel()
	if channel == nil {
		return nil, failed("rdma_create_event_channel", errno)
	}
	j.channel, j.pkey = channel, pkey
	if err := syscall.SetNonblock(j.FD(), true); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// FD is readable while Next has something.
func (j *Joiner) FD() int { return int(j.channel.fd) }

// Join starts to join a group from a local GID.
func (j *Joiner) Join(local, group [16]byte) (Membership, error) {
	var id *C.struct_rdma_cm_id
	if result, errno := C.rdma_create_id(j.channel, &id, nil, C.RDMA_PS_UDP); result != 0 {
		return Membership{}, failed("rdma_create_id", errno)
	}
	if result, errno := C.bind_and_join(id, &local, &group, j.ethernet, j.pkey); result != 0 {
		C.rdma_destroy_id(id)
		return Membership{}, failed("rdma_join_multicast", errno)
	}
	return Membership{id}, nil
}

// A JoinEvent gives the route to a group, or says why a membership has failed.
type JoinEvent struct {
	Membership Membership
	Route      Route
	Err        error
}

// Next takes an event, if there is one.
func (j *Joiner) Next() (JoinEvent, bool) {
	e := C.next_join_event(j.channel)
	if e == nil {
		return JoinEvent{}, false
	}
	defer C.rdma_ack_cm_event(e)
	event := JoinEvent{Membership: Membership{e.id}, Route: Route{e.param.ud.ah_attr}}
	if e.event != C.RDMA_CM_EVENT_MULTICAST_JOIN {
		event.Err = fmt.Errorf("%s: %w", C.GoString(C.rdma_event_str(e.event)), syscall.Errno(max(e.status, -e.status)))
	}
	return event, true
}

// Close closes the joiner, after its memberships.
func (j *Joiner) Close() { C.rdma_destroy_event_channel(j.channel) }

// Close leaves the group.
func (m Membership) Close() { C.rdma_destroy_id(m.id) }

// Attach has a UD queue pair receive what is sent to a group.
func (q *QP) Attach(group Route) error {
	return check("ibv_attach_mcast", C.ibv_attach_mcast(q.qp, &group.attr.grh.dgid, group.attr.dlid))
}

// Detach undoes Attach, as it must before the queue pair closes.
func (q *QP) Detach(group Route) error {
	return check("ibv_detach_mcast", C.ibv_detach_mcast(q.qp, &group.attr.grh.dgid, group.attr.dlid))
}
