//go:build linux && cgo

package ibv

/*
#include "load.h"

// Returns the type of the next event, or -1. An event's element may be a small number rather
// than a pointer, so it must not reach Go.
static int next_event(struct ibv_context *context, uint32_t *qp) {
	struct ibv_async_event e;
	if (ibv_get_async_event(context, &e))
		return -1;
	if (e.event_type == IBV_EVENT_QP_FATAL || e.event_type == IBV_EVENT_QP_REQ_ERR || e.event_type == IBV_EVENT_QP_ACCESS_ERR)
		*qp = e.element.qp->qp_num;
	ibv_ack_async_event(&e);
	return e.event_type;
}

#cgo noescape next_event
#cgo nocallback next_event
*/
import "C"

// An Event is an asynchronous report from the adapter.
type Event struct {
	Kind EventKind
	Text string
	// QP is the number of the queue pair, with [QPBroken].
	QP uint32
}

// An EventKind groups events by what they mean for us.
type EventKind int

// The kinds of event.
const (
	Harmless EventKind = iota
	QPBroken
	DeviceBroken
	PortChanged
)

// EventFD is readable while NextEvent has something.
func (d *Domain) EventFD() int { return int(d.context.async_fd) }

// NextEvent takes an event, if there is one.
func (d *Domain) NextEvent() (Event, bool) {
	var qp C.uint32_t
	code := C.next_event(d.context, &qp)
	if code < 0 {
		return Event{}, false
	}
	event := Event{Text: C.GoString(C.ibv_event_type_str(C.uint(code))), QP: uint32(qp)}
	switch code {
	case C.IBV_EVENT_QP_FATAL, C.IBV_EVENT_QP_REQ_ERR, C.IBV_EVENT_QP_ACCESS_ERR:
		event.Kind = QPBroken
	case C.IBV_EVENT_CQ_ERR, C.IBV_EVENT_SRQ_ERR, C.IBV_EVENT_DEVICE_FATAL:
		event.Kind = DeviceBroken
	case C.IBV_EVENT_PORT_ERR, C.IBV_EVENT_PORT_ACTIVE, C.IBV_EVENT_LID_CHANGE, C.IBV_EVENT_GID_CHANGE:
		event.Kind = PortChanged
	}
	return event, true
}
