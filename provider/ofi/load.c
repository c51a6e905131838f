//go:build ofi && linux && cgo

#include <dlfcn.h>
#include <stdio.h>

#include "bridge.h"

struct library libfabric;

// dlerror belongs to the thread, so its text is copied before Go can move to another.
int b_load(char *text, size_t size) {
	// Global, because a provider in a file of its own looks for libfabric's symbols.
	void *file = dlopen("libfabric.so.1", RTLD_NOW | RTLD_GLOBAL);
#define FIND(name) &&(libfabric.name = dlsym(file, "fi_" #name))
	if (file LIBRARY_CALLS(FIND))
		return 0;
	snprintf(text, size, "%s", dlerror());
	return -1;
}
