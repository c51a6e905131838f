//go:build linux

// Package engine is the native core.
package engine

import (
	"fibench/fabric"
	"fibench/fabric/transport"
)

// Open opens a domain over the transport that dial makes for the engine's handler. A
// provider's Open is one call of it.
func Open(config fabric.Config, dial func(transport.Handler) (transport.Transport, error)) (fabric.Domain, error) {
	return nil, fabric.ErrUnsupported
}
