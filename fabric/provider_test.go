//go:build linux

package fabric_test

import (
	"slices"
	"testing"

	"fibench/fabric"
	"fibench/fabric/fabrictest"
)

func TestDiscoverLeavesOutWhatMustBeNamed(t *testing.T) {
	fabric.Register(fabrictest.NewNetwork("memory", fabrictest.Faults{}))
	for name, want := range map[string][]string{"": {"shm"}, "memory": {"memory"}, "none": nil} {
		var got []string
		for _, info := range fabric.Discover(fabric.Config{Provider: name}) {
			got = append(got, info.Provider)
		}
		if !slices.Equal(got, want) {
			t.Errorf("provider %q: found %v, want %v", name, got, want)
		}
	}
}
