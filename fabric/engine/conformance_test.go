//go:build linux

package engine_test

import (
	"testing"
	"time"

	"fibench/fabric"
	"fibench/fabric/fabrictest"
)

func TestConformance(t *testing.T) {
	const delay = 30 * time.Microsecond
	for name, faults := range map[string]fabrictest.Faults{
		"frames":   {Frames: 3, Refusals: 0.1, JoinDelay: time.Millisecond, Blackout: 5 * time.Millisecond},
		"streamed": {Streamed: true, Delay: delay},
		"copy":     {RDMA: fabrictest.CopyRDMA, Frames: 8, Refusals: 0.1},
		"device":   {RDMA: fabrictest.DeviceRDMA, Frames: 16, Refusals: 0.1, Delay: delay},
	} {
		t.Run(name, func(t *testing.T) {
			fabric.Register(fabrictest.NewNetwork(name, faults))
			fabrictest.Run(t, fabric.Config{Provider: name})
		})
	}
}
