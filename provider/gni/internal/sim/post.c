//go:build linux

// FMA and BTE posts: puts, gets, and the 64-bit atomics of abi/types.h.
#include "sim.h"

#include <stdlib.h>
#include <string.h>

enum {
	PIECE = 1 << 20, // a long transfer lets go of the target this often
	MAX_SHARED_FMA = 1 << 20,
};

static bool is_put(const gni_post_descriptor_t *d) { return d->type == GNI_POST_FMA_PUT || d->type == GNI_POST_RDMA_PUT; }
static bool is_get(const gni_post_descriptor_t *d) { return d->type == GNI_POST_FMA_GET || d->type == GNI_POST_RDMA_GET; }
static bool fetches(const gni_post_descriptor_t *d) { return d->type == GNI_POST_AMO && d->amo_cmd != GNI_FMA_ATOMIC2_IADD; }

// Rule 10.
static bool local_is_registered(struct ugni_nic *nic, const gni_post_descriptor_t *d)
{
	bool written = is_get(d) || fetches(d);
	if (!written && d->type != GNI_POST_RDMA_PUT)
		return true;
	return sim_find_region(nic->port.segment, d->local_mem_hndl, d->local_addr, d->length, written);
}

// As on Aries, this is atomic against the NIC's other operations and not against the CPU.
static bool apply_atomic(struct port *port, const gni_post_descriptor_t *d)
{
	uint64_t old, new;
	if (!sim_copy(port, d->remote_addr, &old, sizeof old, false))
		return false;
	if (d->amo_cmd == GNI_FMA_ATOMIC2_FSWAP)
		new = d->first_operand;
	else if (d->amo_cmd == GNI_FMA_ATOMIC2_FCSWAP)
		new = old == d->first_operand ? d->second_operand : old;
	else
		new = old + d->first_operand;
	if (fetches(d))
		*(uint64_t *)d->local_addr = old;
	return sim_copy(port, d->remote_addr, &new, sizeof new, true);
}

// Rule 13. The caller holds the target's segment.
static enum status move_piece(struct op *op, uint64_t offset, uint64_t size)
{
	const gni_post_descriptor_t *d = &op->post.as_posted;
	struct port *port = &op->ep->port;
	struct region *region = sim_find_region(port->segment, d->remote_mem_hndl, d->remote_addr, d->length, !is_get(d));
	if (!region)
		return STATUS_DENIED;
	bool remote_event = d->cq_mode & GNI_CQMODE_REMOTE_EVENT;
	if (remote_event && region->ring < 0)
		return STATUS_NO_CQ;
	char *local = op->staged ? op->staged : (char *)d->local_addr;
	if (!(d->type == GNI_POST_AMO ? apply_atomic(port, d) : sim_copy(port, d->remote_addr + offset, local + offset, size, is_put(d))))
		return STATUS_GONE;
	if (remote_event && offset + size == d->length)
		sim_raise_remote(op->ep, region->ring, GNI_CQ_EVENT_TYPE_POST);
	return STATUS_OK;
}

static enum status move(struct op *op, uint64_t length)
{
	struct segment *target = op->ep->port.segment;
	enum status status;
	uint64_t offset = 0;
	do {
		if (!sim_lock(target))
			return STATUS_GONE;
		uint64_t size = length - offset < PIECE ? length - offset : PIECE;
		status = move_piece(op, offset, size);
		sim_unlock(target);
		offset += size;
	} while (status == STATUS_OK && offset < length);
	return status;
}

// Rule 14. A lost transfer has moved some of its bytes, and a lost atomic may have been applied.
static enum status attempt(struct op *op)
{
	struct ugni_nic *nic = op->ep->handle.nic;
	const gni_post_descriptor_t *d = &op->post.as_posted;
	if (!op->staged && !local_is_registered(nic, d))
		return STATUS_DENIED;
	if (sim_strikes(nic, FAULT_FATAL_ERRORS, 16))
		return STATUS_FATAL;
	bool atomic = d->type == GNI_POST_AMO;
	if (!sim_strikes(nic, atomic ? FAULT_ATOMIC_ERRORS : FAULT_ERRORS, 16))
		return move(op, d->length);
	if (sim_random(nic, 2))
		move(op, atomic ? d->length : d->length / 2);
	return STATUS_LOST;
}

static bool run_post(struct op *op)
{
	enum status status = attempt(op);
	uint16_t events = op->post.as_posted.cq_mode & GNI_CQMODE_DUAL_EVENTS;
	if (events & GNI_CQMODE_LOCAL_EVENT && !op->announced)
		sim_raise_local(op, GNI_CQ_EVENT_TYPE_POST, status, op->ep->local_event);
	if (events & GNI_CQMODE_GLOBAL_EVENT)
		sim_raise_local(op, GNI_CQ_EVENT_TYPE_POST, status, op->ep->local_event);
	return true;
}

// Rule 18: the local event of a put says only that its source has been read.
static void announce(struct op *op)
{
	const gni_post_descriptor_t *d = &op->post.as_posted;
	if (!is_put(d) || !(d->cq_mode & GNI_CQMODE_LOCAL_EVENT) || !(op->staged = malloc(d->length)))
		return;
	memcpy(op->staged, (void *)d->local_addr, d->length);
	op->announced = true;
	sim_raise_local(op, GNI_CQ_EVENT_TYPE_POST, STATUS_OK, op->ep->local_event);
}

// Rules 11 and 12.
static gni_return_t check_shape(const gni_post_descriptor_t *d)
{
	if (!d->length && d->type != GNI_POST_FMA_PUT)
		return GNI_RC_INVALID_PARAM;
	if (is_get(d) && (d->remote_addr | d->local_addr | d->length) % 4)
		return GNI_RC_ALIGNMENT_ERROR;
	if (d->type != GNI_POST_AMO)
		return GNI_RC_SUCCESS;
	switch (d->amo_cmd) {
	case GNI_FMA_ATOMIC2_IADD:
	case GNI_FMA_ATOMIC2_FIADD:
	case GNI_FMA_ATOMIC2_FSWAP:
	case GNI_FMA_ATOMIC2_FCSWAP:
		return d->length != 8 || d->remote_addr % 8 || (fetches(d) && d->local_addr % 8) ? GNI_RC_ALIGNMENT_ERROR : GNI_RC_SUCCESS;
	}
	return GNI_RC_ILLEGAL_OP;
}

// Rule 8. The library keeps its own link in a descriptor that is posted.
static bool is_posted(struct ugni_nic *nic, const gni_post_descriptor_t *d)
{
	uintptr_t index = (uintptr_t)d->next_descr - 1;
	if (index >= nic->ops_used)
		return false;
	struct op *op = &nic->ops[index];
	return op->live && op->run == run_post && op->post.descriptor == d;
}

static gni_return_t post(struct ugni_nic *nic, struct ugni_ep *ep, gni_post_descriptor_t *d)
{
	gni_return_t rc = check_shape(d);
	if (rc)
		return rc;
	if (!ep->bound || is_posted(nic, d) || !local_is_registered(nic, d))
		return GNI_RC_INVALID_PARAM;
	// Rule 6.
	bool dual = nic->cdm->modes & GNI_CDM_MODE_DUAL_EVENTS;
	if (!dual && (d->cq_mode & GNI_CQMODE_DUAL_EVENTS) == GNI_CQMODE_DUAL_EVENTS)
		return GNI_RC_INVALID_PARAM;
	if (ep->outstanding >= nic->port.segment->rings[ep->cq->index].size >> dual || sim_strikes(nic, FAULT_DESCRIPTORS, 16))
		return GNI_RC_ERROR_RESOURCE;
	struct op *op = sim_new_op(ep, run_post);
	if (!op)
		return GNI_RC_ERROR_RESOURCE;

	d->next_descr = (void *)(op - nic->ops + 1);
	op->post.descriptor = d;
	memcpy(&op->post.as_posted, d, sizeof *d);
	bool delay = (d->dlvr_mode & GNI_DLVMODE_IN_ORDER) != GNI_DLVMODE_IN_ORDER && sim_strikes(nic, FAULT_REORDER, 2);
	if (delay)
		announce(op);
	sim_submit(op, delay);
	return GNI_RC_SUCCESS;
}

gni_return_t GNI_PostFma(gni_ep_handle_t ep, gni_post_descriptor_t *d)
{
	ENTER(ep, KIND_EP);
	if (d->type != GNI_POST_FMA_PUT && d->type != GNI_POST_FMA_GET && d->type != GNI_POST_AMO)
		return GNI_RC_INVALID_PARAM;
	if (nic->cdm->modes & GNI_CDM_MODE_FMA_SHARED && d->length > MAX_SHARED_FMA)
		return GNI_RC_SIZE_ERROR;
	return post(nic, ep, d);
}

gni_return_t GNI_PostRdma(gni_ep_handle_t ep, gni_post_descriptor_t *d)
{
	ENTER(ep, KIND_EP);
	if ((d->type != GNI_POST_RDMA_PUT && d->type != GNI_POST_RDMA_GET) || d->src_cq_hndl != ep->cq || d->length > UINT32_MAX)
		return GNI_RC_INVALID_PARAM; // rule 10
	return post(nic, ep, d);
}

// Rule 8.
gni_return_t GNI_GetCompleted(gni_cq_handle_t cq, gni_cq_entry_t entry, gni_post_descriptor_t **out)
{
	ENTER(cq, KIND_CQ);
	*out = NULL;
	if (!cq->local || gni_cq_get_type(entry) != GNI_CQ_EVENT_TYPE_POST || ENTRY_OP(entry) >= nic->ops_used)
		return GNI_RC_DESCRIPTOR_ERROR;
	struct op *op = &nic->ops[ENTRY_OP(entry)];
	if (!op->live || !op->events || op->run != run_post)
		return GNI_RC_DESCRIPTOR_ERROR;
	*out = op->post.descriptor;
	bool touched = memcmp(*out, &op->post.as_posted, sizeof **out);
	if (op->events == 1 && !(op->post.as_posted.cq_mode & GNI_CQMODE_GLOBAL_EVENT && !op->ran))
		(*out)->next_descr = NULL;
	sim_collect(nic, op);
	if (touched)
		return GNI_RC_DESCRIPTOR_ERROR;
	return gni_cq_get_status(entry) ? GNI_RC_TRANSACTION_ERROR : GNI_RC_SUCCESS;
}
