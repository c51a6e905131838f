//go:build linux

// Opening and closing a NIC, registration, and the two ways to sleep.
#include "nic.h"

#include <fcntl.h>

// Without ERR_NO_KILL, touching a region that its owner has closed would end the process.
static const uint32_t modes = GNI_CDM_MODE_ERR_NO_KILL | GNI_CDM_MODE_FORK_PARTCOPY | GNI_CDM_MODE_FAST_DATAGRAM_POLL |
			      GNI_CDM_MODE_FMA_SHARED | GNI_CDM_MODE_FMA_SMALL_WINDOW;

struct outcome nic_attach(struct nic *n, uint32_t device, uint32_t instance, uint8_t ptag, uint32_t cookie, const char *seed, const char *faults)
{
	TRY(GNI_CdmCreate, instance, ptag, cookie, modes, &n->cdm);
	if (n->calls.GNISIM_Configure && (*seed || *faults))
		TRY(GNISIM_Configure, n->cdm, seed, faults);
	TRY(GNI_CdmAttach, n->cdm, device, &n->address, &n->handle);
	return DONE;
}

static bool has_channels(struct nic *n)
{
#define PRESENT(result, name, ...) &&n->calls.name
	return true UGNI_CHANNEL_CALLS(PRESENT);
}

struct outcome nic_open_queues(struct nic *n, uint32_t send_events, uint32_t receive_events, bool blocking)
{
	uint32_t mode = blocking ? GNI_CQ_BLOCKING : GNI_CQ_NOBLOCK;
	TRY(GNI_CqCreate, n->handle, send_events, 0, mode, NULL, NULL, &n->cqs[SEND_CQ]);
	TRY(GNI_CqCreate, n->handle, receive_events, 0, mode, NULL, NULL, &n->cqs[RECEIVE_CQ]);
	TRY(GNI_EpCreate, n->handle, n->cqs[SEND_CQ], &n->listener);
	n->channel_fd = -1;
	if (!blocking || !has_channels(n) || n->calls.GNI_CompChanCreate(n->handle, &n->channel))
		return DONE; // nic_monitor will do for blocking CQs
	for (int i = 0; i < CQS; i++)
		TRY(GNI_CqAttachCompChan, n->cqs[i], n->channel);
	TRY(GNI_CompChanFd, n->channel, &n->channel_fd);
	if (fcntl(n->channel_fd, F_SETFL, fcntl(n->channel_fd, F_GETFL) | O_NONBLOCK))
		return (struct outcome){GNI_RC_INVALID_PARAM, "fcntl on the completion channel"};
	return DONE;
}

struct outcome nic_close_endpoints(struct nic *n)
{
	for (uint32_t i = 0; i < n->link_count; i++) {
		struct outcome outcome = nic_close_link(n, i);
		if (outcome.rc)
			return outcome;
	}
	if (n->listener)
		TRY(GNI_EpDestroy, n->listener);
	n->listener = NULL;
	return DONE;
}

// Destroying the domain takes with it whatever refuses to go first.
struct outcome nic_detach(struct nic *n)
{
	for (int i = 0; i < CQS; i++)
		if (n->cqs[i])
			n->calls.GNI_CqDestroy(n->cqs[i]);
	if (n->channel)
		n->calls.GNI_CompChanDestroy(n->channel);
	if (n->cdm)
		TRY(GNI_CdmDestroy, n->cdm);
	return DONE;
}

const char *nic_simulated(struct nic *n)
{
	return n->calls.GNISIM_Describe ? n->calls.GNISIM_Describe(n->cdm) : "";
}

void nic_explain(struct nic *n, gni_cq_entry_t entry, char *text, uint32_t size)
{
	if (n->calls.GNI_CqErrorStr(entry, text, size))
		*text = 0;
}

struct registration nic_register(struct nic *n, uint64_t address, uint64_t length, bool writable, bool mailboxes)
{
	struct registration r = {0};
	r.rc = n->calls.GNI_MemRegister(n->handle, address, length, mailboxes ? n->cqs[RECEIVE_CQ] : NULL,
					writable ? GNI_MEM_READWRITE : GNI_MEM_READ_ONLY, UINT32_MAX, &r.handle);
	return r;
}

gni_return_t nic_deregister(struct nic *n, gni_mem_handle_t handle)
{
	return n->calls.GNI_MemDeregister(n->handle, &handle);
}

// An arming yields one event, so only the CQs that have fired are armed again.
gni_return_t nic_arm(struct nic *n)
{
	gni_cq_handle_t fired;
	while ((n->armed[SEND_CQ] || n->armed[RECEIVE_CQ]) && !n->calls.GNI_CompChanGetEvent(n->channel, &fired))
		n->armed[fired == n->cqs[SEND_CQ] ? SEND_CQ : RECEIVE_CQ] = false;
	for (int i = 0; i < CQS; i++) {
		gni_return_t rc = n->armed[i] ? GNI_RC_SUCCESS : n->calls.GNI_CqArmCompChan(&n->cqs[i], 1);
		if (rc)
			return rc;
		n->armed[i] = true;
	}
	return GNI_RC_SUCCESS;
}

gni_return_t nic_monitor(struct nic *n, uint64_t milliseconds)
{
	uint32_t which;
	return n->calls.GNI_CqVectorMonitor(n->cqs, CQS, milliseconds, &which);
}
