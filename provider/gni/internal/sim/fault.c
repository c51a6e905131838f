//go:build linux

// The choice of faults, and the dice that decide when they strike.
#include "sim.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// In the order of enum fault.
static const char *const fault_names[] = {
	"reorder", "early-events", "credits", "descriptors", "regions",
	"overruns", "errors", "atomic-errors", "fatal-errors",
};
enum { FAULT_COUNT = sizeof fault_names / sizeof *fault_names };

static bool parse_faults(const char *text, uint32_t *faults)
{
	static const char separators[] = "+, ";
	*faults = 0;
	while (*(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);
		int i = 0;
		while (i < FAULT_COUNT && (strncasecmp(text, fault_names[i], length) || fault_names[i][length]))
			i++;
		if (i == FAULT_COUNT)
			return false;
		*faults |= 1u << i;
		text += length;
	}
	return true;
}

static void describe(struct ugni_cdm *cdm)
{
	char *end = stpcpy(cdm->description, "uGNI simulator");
	if (!cdm->faults)
		return;
	end += sprintf(end, " with seed %llu and faults", (unsigned long long)cdm->seed);
	char separator = ' ';
	for (int i = 0; i < FAULT_COUNT; i++) {
		if (cdm->faults & 1u << i) {
			end += sprintf(end, "%c%s", separator, fault_names[i]);
			separator = '+';
		}
	}
}

gni_return_t GNISIM_Configure(gni_cdm_handle_t cdm, const char *seed, const char *faults)
{
	if (!sim_is(cdm, KIND_CDM) || seed[strspn(seed, "0123456789")] || !parse_faults(faults, &cdm->faults))
		return GNI_RC_INVALID_PARAM;
	errno = 0;
	cdm->seed = strtoull(seed, NULL, 10);
	if (errno == ERANGE)
		return GNI_RC_INVALID_PARAM;
	if (cdm->seed && !cdm->faults)
		cdm->faults = FAULT_ATOMIC_ERRORS - 1;
	describe(cdm);
	return GNI_RC_SUCCESS;
}

const char *GNISIM_Describe(gni_cdm_handle_t cdm)
{
	return sim_is(cdm, KIND_CDM) ? cdm->description : "";
}

// SplitMix64, which is sound from any seed.
uint32_t sim_random(struct ugni_nic *nic, uint32_t below)
{
	uint64_t z = nic->random += 0x9e3779b97f4a7c15;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return (z ^ z >> 31) % below;
}

bool sim_strikes(struct ugni_nic *nic, enum fault fault, uint32_t one_in)
{
	return nic->cdm->faults & fault && sim_random(nic, one_in) == 0;
}
