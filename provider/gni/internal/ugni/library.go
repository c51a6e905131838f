//go:build linux && cgo

package ugni

/*
#cgo CFLAGS: -std=gnu11 -Wall
#cgo LDFLAGS: -ldl
#include "nic.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

// dlerror must be read on the thread that failed.
static void *open_library(const char *path, char *cause, size_t size)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library)
		snprintf(cause, size, "%s", dlerror());
	return library;
}
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	_ "fibench/provider/gni/internal/abi" // rebuilds this package when a header changes
)

// A Library is a table of uGNI's functions.
type Library struct{ calls C.struct_calls }

// Load opens a shared library, for the life of the process.
func Load(path string) (*Library, error) {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	var cause [512]C.char
	handle := C.open_library(cPath, &cause[0], C.size_t(len(cause)))
	if handle == nil {
		return nil, errors.New(C.GoString(&cause[0]))
	}
	library, err := Link(func(name string) unsafe.Pointer {
		cName := C.CString(name)
		defer C.free(unsafe.Pointer(cName))
		return C.dlsym(handle, cName)
	})
	if err != nil {
		C.dlclose(handle)
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return library, nil
}

// Link fills a table with the functions that find knows.
func Link(find func(name string) unsafe.Pointer) (*Library, error) {
	library := new(Library)
	table := unsafe.Slice((*unsafe.Pointer)(unsafe.Pointer(&library.calls)), unsafe.Sizeof(library.calls)/unsafe.Sizeof(uintptr(0)))
	for i := range table {
		name := C.GoString(C.ugni_call_name(C.int(i)))
		if table[i] = find(name); table[i] == nil && i < int(C.ugni_required_calls()) {
			return nil, fmt.Errorf("it lacks %s", name)
		}
	}
	return library, nil
}

// Identify returns the library's version, or an error if it finds no Aries NIC.
func (l *Library) Identify() (string, error) {
	var version C.uint32_t
	var device C.gni_nic_device_t
	if err := check(C.ugni_identify(&l.calls, &version, &device)); err != nil {
		return "", err
	}
	if device != C.GNI_DEVICE_ARIES {
		return "", fmt.Errorf("the NIC is of type %d, which is not Aries", int32(device))
	}
	return fmt.Sprintf("%#x", uint32(version)), nil
}

// DescriptorLimit returns how many memory descriptors the job may hold on this node, or 0 if
// the library does not say.
func (l *Library) DescriptorLimit(job Credentials) int {
	return int(C.ugni_descriptor_limit(&l.calls, C.uint32_t(job.Device), C.uint32_t(job.Cookie), C.uint8_t(job.Ptag)))
}

// Credentials admit a process to a job's protection domain on one device.
type Credentials struct {
	Device, Cookie uint32
	Ptag           uint8
}

// FindPtag as a ptag leaves the choice to the driver.
const FindPtag = C.GNI_FIND_ALLOC_PTAG

// A Code is a result of the library other than success.
type Code uint32

// The codes that the provider tells apart.
const (
	ErrNotDone      Code = C.GNI_RC_NOT_DONE
	ErrResource     Code = C.GNI_RC_ERROR_RESOURCE
	ErrInvalidState Code = C.GNI_RC_INVALID_STATE
	ErrNoMemory     Code = C.GNI_RC_ERROR_NOMEM
)

var codeNames = [...]string{
	"SUCCESS", "NOT_DONE", "INVALID_PARAM", "ERROR_RESOURCE", "TIMEOUT", "PERMISSION_ERROR", "DESCRIPTOR_ERROR",
	"ALIGNMENT_ERROR", "INVALID_STATE", "NO_MATCH", "SIZE_ERROR", "TRANSACTION_ERROR", "ILLEGAL_OP", "ERROR_NOMEM",
}

func (c Code) Error() string {
	if int(c) < len(codeNames) {
		return "GNI_RC_" + codeNames[c]
	}
	return fmt.Sprintf("uGNI code %d", uint32(c))
}

// asError does not allocate: Go keeps small integers ready boxed.
func asError(rc C.gni_return_t) error {
	if rc == C.GNI_RC_SUCCESS {
		return nil
	}
	return Code(rc)
}

func check(outcome C.struct_outcome) error {
	if outcome.rc == C.GNI_RC_SUCCESS {
		return nil
	}
	return fmt.Errorf("%s: %w", C.GoString(outcome.call), Code(outcome.rc))
}
