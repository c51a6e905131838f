//go:build linux

// Endpoints and their binding.
#include "sim.h"

gni_return_t GNI_EpCreate(gni_nic_handle_t handle, gni_cq_handle_t cq, gni_ep_handle_t *out)
{
	ENTER(handle, KIND_NIC);
	if (!sim_is(cq, KIND_CQ) || cq->handle.nic != nic || cq->remote)
		return GNI_RC_INVALID_PARAM; // rule 4
	struct ugni_ep *ep = sim_new(KIND_EP, sizeof *ep, nic);
	if (!ep)
		return GNI_RC_ERROR_NOMEM;
	ep->port = (struct port){NULL, -1, -1};
	ep->cq = cq;
	cq->local = true;
	cq->endpoints++;
	ep->next = nic->endpoints;
	*out = nic->endpoints = ep;
	return GNI_RC_SUCCESS;
}

gni_return_t GNI_EpBind(gni_ep_handle_t ep, uint32_t address, uint32_t instance)
{
	ENTER(ep, KIND_EP);
	if (ep->bound || ep->datagram)
		return GNI_RC_INVALID_PARAM;
	// The peer's thread answers, and the peer may be waiting for ours in the same way.
	pthread_mutex_unlock(&nic->lock);
	gni_return_t rc = address == HOST_ADDRESS ? sim_reach(nic, instance, &ep->port) : GNI_RC_SUCCESS;
	pthread_mutex_lock(&nic->lock);
	ep->bound = rc == GNI_RC_SUCCESS;
	ep->peer = ep->local_event = instance;
	ep->remote_event = nic->cdm->instance;
	return rc;
}

gni_return_t GNI_EpSetEventData(gni_ep_handle_t ep, uint32_t local, uint32_t remote)
{
	ENTER(ep, KIND_EP);
	ep->local_event = local;
	ep->remote_event = remote;
	return GNI_RC_SUCCESS;
}

gni_return_t GNI_EpUnbind(gni_ep_handle_t ep)
{
	ENTER(ep, KIND_EP);
	if (ep->outstanding || ep->datagram)
		return GNI_RC_NOT_DONE; // rule 3
	sim_close_port(&ep->port);
	ep->bound = false;
	ep->mailbox = (struct mailbox){0};
	return GNI_RC_SUCCESS;
}

void sim_destroy_endpoint(struct ugni_ep *ep)
{
	struct ugni_nic *nic = ep->handle.nic;
	sim_abandon_ops(ep);
	if (ep->datagram) {
		sim_lock_own(nic);
		ep->datagram->posted = false;
		sim_unlock(nic->port.segment);
	}
	sim_close_port(&ep->port);
	ep->cq->endpoints--;
	struct ugni_ep **link = &nic->endpoints;
	while (*link != ep)
		link = &(*link)->next;
	*link = ep->next;
	sim_retire(ep);
}

gni_return_t GNI_EpDestroy(gni_ep_handle_t ep)
{
	ENTER(ep, KIND_EP);
	sim_destroy_endpoint(ep);
	return GNI_RC_SUCCESS;
}
