//go:build linux

// Completion channels, one to a NIC. A library built without this file is like API 0x5c.
#include "sim.h"

#include <errno.h>
#include <sys/eventfd.h>

gni_return_t GNI_CompChanCreate(gni_nic_handle_t handle, ugni_channel_t *out)
{
	ENTER(handle, KIND_NIC);
	if (nic->channel)
		return GNI_RC_ERROR_RESOURCE;
	if (!(nic->channel = sim_new(KIND_CHANNEL, sizeof *nic->channel, nic)))
		return GNI_RC_ERROR_NOMEM;
	*out = nic->channel;
	return GNI_RC_SUCCESS;
}

gni_return_t GNI_CompChanFd(ugni_channel_t channel, int *fd)
{
	ENTER(channel, KIND_CHANNEL);
	*fd = nic->port.channel;
	return GNI_RC_SUCCESS;
}

gni_return_t GNI_CqAttachCompChan(gni_cq_handle_t cq, ugni_channel_t channel)
{
	ENTER(cq, KIND_CQ);
	if (!channel || channel != nic->channel || !cq->blocking)
		return GNI_RC_INVALID_PARAM;
	cq->has_channel = true;
	return GNI_RC_SUCCESS;
}

// Entries that are already in a CQ raise no event.
gni_return_t GNI_CqArmCompChan(gni_cq_handle_t *cqs, uint32_t count)
{
	ENTER(count ? cqs[0] : NULL, KIND_CQ);
	for (uint32_t i = 0; i < count; i++) {
		if (!sim_is(cqs[i], KIND_CQ) || cqs[i]->handle.nic != nic || !cqs[i]->has_channel)
			return GNI_RC_INVALID_PARAM;
		nic->port.segment->rings[cqs[i]->index].armed = true;
	}
	return GNI_RC_SUCCESS;
}

gni_return_t GNI_CompChanGetEvent(ugni_channel_t channel, gni_cq_handle_t *out)
{
	ENTER(channel, KIND_CHANNEL);
	eventfd_t one;
	pthread_mutex_unlock(&nic->lock); // the NIC's thread works on
	int error = eventfd_read(nic->port.channel, &one) ? errno : 0;
	pthread_mutex_lock(&nic->lock);
	if (error)
		return error == EAGAIN ? GNI_RC_NOT_DONE : GNI_RC_INVALID_STATE;
	for (int i = 0; i < MAX_CQS; i++) {
		struct ring *ring = &nic->port.segment->rings[i];
		if (nic->cqs[i] && ring->fired) {
			ring->fired--;
			*out = nic->cqs[i];
			return GNI_RC_SUCCESS;
		}
	}
	return GNI_RC_NOT_DONE; // its CQ has been destroyed
}

gni_return_t GNI_CompChanDestroy(ugni_channel_t channel)
{
	ENTER(channel, KIND_CHANNEL);
	for (int i = 0; i < MAX_CQS; i++)
		if (nic->cqs[i] && nic->cqs[i]->has_channel)
			return GNI_RC_ERROR_RESOURCE;
	nic->channel = NULL;
	sim_retire(channel);
	return GNI_RC_SUCCESS;
}
