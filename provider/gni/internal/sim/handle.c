//go:build linux

// Handles, and the checks that every call makes on them.
#include "sim.h"

#include <stdlib.h>
#include <string.h>

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static struct handle *pools[KINDS];

void *sim_new(enum kind kind, size_t size, struct ugni_nic *nic)
{
	pthread_mutex_lock(&pool_lock);
	struct handle *handle = pools[kind];
	if (handle)
		pools[kind] = handle->next_free;
	pthread_mutex_unlock(&pool_lock);
	if (!handle && !(handle = malloc(size)))
		return NULL;
	memset(handle, 0, size);
	handle->kind = kind;
	handle->nic = nic;
	return handle;
}

void sim_retire(void *retired)
{
	struct handle *handle = retired;
	pthread_mutex_lock(&pool_lock);
	handle->next_free = pools[handle->kind];
	pools[handle->kind] = handle;
	handle->kind = KIND_NONE;
	pthread_mutex_unlock(&pool_lock);
}

bool sim_is(const void *handle, enum kind kind)
{
	return handle && ((const struct handle *)handle)->kind == kind;
}

struct ugni_nic *sim_enter(void *handle, enum kind kind, gni_return_t *refusal)
{
	if (!sim_is(handle, kind)) {
		*refusal = GNI_RC_INVALID_PARAM; // rule 2
		return NULL;
	}
	struct ugni_nic *nic = ((struct handle *)handle)->nic;
	if (atomic_exchange(&nic->in_call, true)) {
		*refusal = GNI_RC_ILLEGAL_OP; // the threading rule
		return NULL;
	}
	pthread_mutex_lock(&nic->lock);
	return nic;
}

void sim_leave(struct ugni_nic **entered)
{
	struct ugni_nic *nic = *entered;
	if (!nic)
		return;
	pthread_mutex_unlock(&nic->lock);
	atomic_store(&nic->in_call, false);
}
