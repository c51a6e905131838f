//go:build linux

// Registration. A handle is an index and a serial number; bounds are exact to the byte.
#include "sim.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { POPULATE_READ = 22, POPULATE_WRITE = 23 }; // advice that older headers lack

// fault_in touches the pages as pinning would, though nothing is locked. Before Linux 5.14 it
// cannot, and page protection goes unchecked.
static gni_return_t fault_in(uint64_t address, uint64_t length, bool read_only)
{
	uint64_t start = address & -(uint64_t)getpagesize();
	if (!madvise((void *)start, address + length - start, read_only ? POPULATE_READ : POPULATE_WRITE))
		return GNI_RC_SUCCESS;
	if (errno == ENOMEM)
		return GNI_RC_INVALID_PARAM;
	bool advice_is_known = !madvise((void *)start, 0, POPULATE_READ);
	return advice_is_known ? GNI_RC_PERMISSION_ERROR : GNI_RC_SUCCESS;
}

gni_return_t GNI_MemRegister(gni_nic_handle_t handle, uint64_t address, uint64_t length, gni_cq_handle_t cq,
			     uint32_t flags, uint32_t vmdh, gni_mem_handle_t *out)
{
	ENTER(handle, KIND_NIC);
	if (cq && (!sim_is(cq, KIND_CQ) || cq->handle.nic != nic || cq->local))
		return GNI_RC_INVALID_PARAM; // rule 4
	// Rule 9.
	if (!length || address + length < address || flags > GNI_MEM_READ_ONLY || vmdh != UINT32_MAX)
		return GNI_RC_INVALID_PARAM;
	if (nic->regions >= (nic->cdm->faults & FAULT_REGIONS ? SCARCE_REGIONS : MAX_REGIONS))
		return GNI_RC_ERROR_RESOURCE;
	gni_return_t rc = fault_in(address, length, flags == GNI_MEM_READ_ONLY);
	if (rc)
		return rc;

	struct segment *segment = nic->port.segment;
	while (segment->regions[nic->next_region].serial)
		nic->next_region = (nic->next_region + 1) % MAX_REGIONS;
	sim_lock_own(nic);
	segment->regions[nic->next_region] = (struct region){
		++nic->region_serial, address, length, cq ? cq->index : -1, flags == GNI_MEM_READ_ONLY,
	};
	sim_unlock(segment);
	nic->regions++;
	if (cq) {
		cq->remote = true;
		cq->regions++;
	}
	*out = (gni_mem_handle_t){nic->region_serial, (uint64_t)segment->instance << 32 | nic->next_region};
	return GNI_RC_SUCCESS;
}

static struct region *look_up(struct segment *segment, gni_mem_handle_t handle)
{
	uint32_t index = handle.qword2;
	if (handle.qword2 >> 32 != segment->instance || index >= MAX_REGIONS || !handle.qword1)
		return NULL;
	return segment->regions[index].serial == handle.qword1 ? &segment->regions[index] : NULL;
}

// sim_find_region returns NULL unless the handle allows the access.
struct region *sim_find_region(struct segment *segment, gni_mem_handle_t handle, uint64_t address, uint64_t length, bool write)
{
	struct region *region = look_up(segment, handle);
	if (!region || (write && region->read_only) || address < region->address || length > region->length)
		return NULL;
	return address - region->address <= region->length - length ? region : NULL;
}

gni_return_t GNI_MemDeregister(gni_nic_handle_t handle, gni_mem_handle_t *memory)
{
	ENTER(handle, KIND_NIC);
	struct region *region = look_up(nic->port.segment, *memory);
	if (!region)
		return GNI_RC_INVALID_PARAM;
	sim_lock_own(nic);
	region->serial = 0;
	sim_unlock(nic->port.segment);
	nic->regions--;
	if (region->ring >= 0)
		nic->cqs[region->ring]->regions--;
	return GNI_RC_SUCCESS;
}
