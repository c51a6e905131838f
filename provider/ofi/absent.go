//go:build !ofi || !linux || !cgo

package ofi

import (
	"fmt"

	"fibench/fabric"
)

func (provider) Open(fabric.Config) (fabric.Domain, error) {
	return nil, fmt.Errorf("%w: this build is not linked to libfabric; install or load it (Debian: libfabric-dev), "+
		"then run make, or go build -tags ofi ./cmd/fibench", fabric.ErrUnavailable)
}
