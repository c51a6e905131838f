//go:build linux

// The function table, and the calls that need no NIC.
#include "nic.h"

#define NAME(result, name, ...) #name,
#define ONE(...) +1

// In the order of struct calls. The name after the last is NULL.
const char *ugni_call_name(int index)
{
	static const char *const names[] = {UGNI_CALLS(NAME) UGNI_OPTIONAL_CALLS(NAME) NULL};
	return names[index];
}

int ugni_required_calls(void)
{
	return UGNI_CALLS(ONE);
}

struct outcome ugni_identify(struct calls *calls, uint32_t *version, gni_nic_device_t *device)
{
	gni_return_t rc = calls->GNI_GetVersion(version);
	if (rc)
		return (struct outcome){rc, "GNI_GetVersion"};
	return (struct outcome){calls->GNI_GetDeviceType(device), "GNI_GetDeviceType"};
}

// The result is 0 if the library does not know.
uint64_t ugni_descriptor_limit(struct calls *calls, uint32_t device, uint32_t cookie, uint8_t ptag)
{
	if (ptag == GNI_FIND_ALLOC_PTAG && (!calls->GNI_GetPtag || calls->GNI_GetPtag(device, cookie, &ptag)))
		return 0;
	gni_job_res_desc_t job;
	if (!calls->GNI_GetJobResInfo || calls->GNI_GetJobResInfo(device, ptag, GNI_JOB_RES_MDD, &job))
		return 0;
	return job.limit < INT32_MAX ? job.limit : 0; // "no limit" is -1, of either width
}
