//go:build !ofi || !linux || !cgo

package ofi

import (
	"fmt"

	"fibench/fabric"
)

func (provider) Open(fabric.Config) (fabric.Domain, error) {
	return nil, fmt.Errorf("%w: this build has no bridge to libfabric; install or load libfabric with its headers (Debian: libfabric-dev), "+
		"then run make, or go build -tags ofi ./cmd/fibench", fabric.ErrUnavailable)
}
