//go:build linux

// Setting up links. A link's datagram has the link's number as its id. It goes out on the
// link's own endpoint if that is bound, and otherwise on the listener, which any peer can match.
#include "nic.h"

static gni_smsg_attr_t attributes(struct nic *n, struct mailbox_place place)
{
	return (gni_smsg_attr_t){
		.msg_type = GNI_SMSG_TYPE_MBOX_AUTO_RETRANSMIT,
		.msg_buffer = (void *)place.base,
		.buff_size = place.size,
		.mem_hndl = place.handle,
		.mbox_offset = place.offset,
		.mbox_maxcredit = CREDITS,
		.msg_maxsize = n->max_message,
	};
}

static gni_ep_handle_t datagram_endpoint(struct nic *n, uint32_t link)
{
	return n->links[link].ep ? n->links[link].ep : n->listener;
}

struct outcome nic_mailbox_size(struct nic *n, unsigned int *size)
{
	gni_smsg_attr_t a = attributes(n, (struct mailbox_place){0});
	TRY(GNI_SmsgBufferSizeNeeded, &a, size);
	return DONE;
}

struct outcome nic_bind(struct nic *n, uint32_t link, uint32_t address, uint32_t instance)
{
	TRY(GNI_EpCreate, n->handle, n->cqs[SEND_CQ], &n->links[link].ep);
	TRY(GNI_EpBind, n->links[link].ep, address, instance);
	return DONE;
}

struct outcome nic_offer(struct nic *n, uint32_t link)
{
	struct link *l = &n->links[link];
	TRY(GNI_EpPostDataWId, datagram_endpoint(n, link), l->datagram_out, sizeof l->datagram_out, l->datagram_in, sizeof l->datagram_in, link);
	return DONE;
}

// The code is NO_MATCH if no datagram has ended.
struct outcome nic_next_answer(struct nic *n)
{
	TRY(GNI_PostDataProbeById, n->handle, &n->answered);
	if (n->answered >= n->link_count)
		return (struct outcome){GNI_RC_INVALID_PARAM, "GNI_PostDataProbeById"};
	uint32_t address, instance;
	TRY(GNI_EpPostDataTestById, datagram_endpoint(n, n->answered), n->answered, &n->answer_state, &address, &instance);
	return DONE;
}

struct outcome nic_establish(struct nic *n, uint32_t link, uint32_t remote_link, struct mailbox_place local, struct mailbox_place remote)
{
	struct link *l = &n->links[link];
	gni_smsg_attr_t ours = attributes(n, local), theirs = attributes(n, remote);
	TRY(GNI_SmsgInit, l->ep, &ours, &theirs);
	TRY(GNI_EpSetEventData, l->ep, link, remote_link);
	l->ready = true;
	nic_visit(n, link); // the peer may have been sending for a while
	return DONE;
}

struct outcome nic_close_link(struct nic *n, uint32_t link)
{
	struct link *l = &n->links[link];
	gni_ep_handle_t ep = datagram_endpoint(n, link);
	if (!l->ready && !l->closing && ep && !n->calls.GNI_EpPostDataCancelById(ep, link)) {
		gni_post_state_t state;
		uint32_t address, instance;
		n->calls.GNI_EpPostDataTestById(ep, link, &state, &address, &instance);
	}
	l->ready = false;
	l->closing = true;
	if (!(ep = l->ep))
		return DONE;
	l->ep = NULL;
	n->calls.GNI_EpUnbind(ep); // refused while work is outstanding, which is then abandoned
	TRY(GNI_EpDestroy, ep);
	return DONE;
}
