//go:build ofi && linux && cgo

package ofi

// // Only the headers are wanted of pkg-config, so the linker is to drop the library that it names.
// #cgo pkg-config: libfabric
// #cgo LDFLAGS: -Wl,--as-needed -ldl
// #include "bridge.h"
import "C"

import (
	"fmt"
	"os"
	"sync"

	"fibench/fabric"
)

const cacheMonitor = "FI_MR_CACHE_MONITOR"

// defaults are put in the environment unless the user has set them.
var defaults = map[string]string{
	// libfabric's registration cache learns of freed memory by patching the C library, which Go
	// does not call. Left on, it would use registrations of pages that are gone.
	cacheMonitor: "disabled",
	// Or else the library of the psm provider takes Go's signals, and leaves .btr files.
	"IPATH_NO_BACKTRACE": "1",
}

// load opens libfabric at first use. Linked in, it would run its providers' start-up code in every
// process, which with Debian's build takes 0.2 s, installs signal handlers and moves the thread.
var load = sync.OnceValue(func() error {
	for name, value := range defaults {
		if os.Getenv(name) == "" {
			if err := os.Setenv(name, value); err != nil {
				return err
			}
		}
	}
	var text [1024]C.char
	if C.b_load(&text[0], C.size_t(len(text))) != 0 {
		return fmt.Errorf("%w: %s; load libfabric's module, add its directory to LD_LIBRARY_PATH, or install it (Debian: libfabric1)",
			fabric.ErrUnavailable, C.GoString(&text[0]))
	}
	return nil
})
