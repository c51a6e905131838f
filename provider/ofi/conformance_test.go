//go:build ofi && linux && cgo

package ofi_test

import (
	"testing"

	"fibench/fabric"
	"fibench/fabric/fabrictest"
	_ "fibench/provider/ofi"
)

func TestConformance(t *testing.T) {
	for _, name := range []string{"shm", "tcp"} {
		t.Run(name, func(t *testing.T) { fabrictest.Run(t, fabric.Config{Provider: "ofi:" + name}) })
	}
}
