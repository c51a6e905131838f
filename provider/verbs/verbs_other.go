//go:build !linux || !cgo

package verbs

import "fibench/fabric"

var notBuilt = &fault{"this build cannot load libibverbs", "build on Linux with a C compiler and CGO_ENABLED=1"}

func (provider) Open(fabric.Config) (fabric.Domain, error) { return nil, unavailable(notBuilt) }

func (provider) Diagnose(fabric.Config) []fabric.Finding {
	return []fabric.Finding{notBuilt.finding("libibverbs")}
}
