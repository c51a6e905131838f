//go:build linux && cgo

package ibv

/*
#include <netinet/in.h>
#include <string.h>
#include "load.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_storage room;
};

static union address address_of(const uint8_t *ip) {
	static const uint8_t mapped[12] = {[10] = 0xff, 0xff};
	union address a;
	memset(&a, 0, sizeof a);
	if (!memcmp(ip, mapped, sizeof mapped)) {
		a.v4.sin_family = AF_INET;
		memcpy(&a.v4.sin_addr, ip + sizeof mapped, sizeof a.v4.sin_addr);
	} else {
		a.v6.sin6_family = AF_INET6;
		memcpy(&a.v6.sin6_addr, ip, sizeof a.v6.sin6_addr);
	}
	return a;
}

static int bind_and_join(struct rdma_cm_id *id, const uint8_t *local, const uint8_t *group) {
	union address from = address_of(local), to = address_of(group);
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
	"net/netip"
	"syscall"
)

// A Joiner asks the fabric to forward multicast groups to a port.
type Joiner struct{ channel *C.struct_rdma_event_channel }

// A Membership lasts from a join until it is closed.
type Membership struct{ id *C.struct_rdma_cm_id }

// OpenJoiner needs [LoadCM].
func OpenJoiner() (*Joiner, error) {
	channel, errno := C.rdma_create_event_channel()
	if channel == nil {
		return nil, failed("rdma_create_event_channel", errno)
	}
	j := &Joiner{channel}
	if err := syscall.SetNonblock(j.FD(), true); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// FD is readable while Next has something.
func (j *Joiner) FD() int { return int(j.channel.fd) }

// Join starts to join a group on the port that has the local address.
func (j *Joiner) Join(local, group netip.Addr) (Membership, error) {
	from, to := local.As16(), group.As16()
	var id *C.struct_rdma_cm_id
	if result, errno := C.rdma_create_id(j.channel, &id, nil, C.RDMA_PS_UDP); result != 0 {
		return Membership{}, failed("rdma_create_id", errno)
	}
	if result, errno := C.bind_and_join(id, (*C.uint8_t)(&from[0]), (*C.uint8_t)(&to[0])); result != 0 {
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
