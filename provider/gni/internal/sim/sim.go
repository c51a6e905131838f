//go:build linux && cgo

// Package sim is a strict simulator of the uGNI library; sim.h says how it works. Its C files
// also build, with no Go, as a libugni.so.0.
package sim

/*
// Were the program to export these names, a real libugni would bind its own calls to them.
#cgo CFLAGS: -fvisibility=hidden -std=gnu11 -D_GNU_SOURCE -Wall
#cgo LDFLAGS: -pthread
#include "sim.h"
#include <stdlib.h>
#include <string.h>

static void *find_symbol(const char *wanted)
{
#define MATCH(result, name, ...) if (!strcmp(wanted, #name)) return name;
	UGNI_CALLS(MATCH)
	UGNI_OPTIONAL_CALLS(MATCH)
	return NULL;
}

static bool accepts(const char *seed, const char *faults)
{
	return !GNISIM_Configure(&(struct ugni_cdm){.handle.kind = KIND_CDM}, seed, faults);
}
*/
import "C"

import (
	"unsafe"

	_ "fibench/provider/gni/internal/abi" // rebuilds this package when a header changes
)

// Symbol is dlsym for the simulator that is built in.
func Symbol(name string) unsafe.Pointer {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.find_symbol(text)
}

// Accepts reports whether the simulator understands a seed and a list of faults.
func Accepts(seed, faults string) bool {
	cSeed, cFaults := C.CString(seed), C.CString(faults)
	defer C.free(unsafe.Pointer(cSeed))
	defer C.free(unsafe.Pointer(cFaults))
	return bool(C.accepts(cSeed, cFaults))
}
