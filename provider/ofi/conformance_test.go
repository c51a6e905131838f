//go:build ofi && linux && cgo

package ofi

import (
	"slices"
	"testing"

	"fibench/fabric"
	"fibench/fabric/fabrictest"
)

func gaps(reason string, checks ...string) (all []fabrictest.Gap) {
	for _, check := range checks {
		all = append(all, fabrictest.Gap{Check: check, Reason: reason})
	}
	return all
}

var (
	denials = []string{"access/wrong-key", "access/bounds", "access/permission", "access/closed", "access/atomic"}

	shmGaps = slices.Concat(
		gaps("a denied access is not reported as failed", denials...),
		gaps("a truncated receive does not say how much was dropped", "send/truncated"),
		gaps("a truncated receive is not counted as a failure", "counter/failure"),
		gaps("an empty delivery-complete write never ends", "rma/empty"),
		gaps("a send to a closed endpoint of the same process crashes", "close/pending"),
		gaps("a peer that has gone is not noticed", "close/peer"),
	)
	tcpGaps = slices.Concat(
		gaps("a denied access ends as canceled, or without its context", denials...),
		gaps("queues have no yielding wait", "wait/yield"),
	)

	// knownGaps has what was seen in libfabric 1.17.0 and 2.6.0, by major version and provider.
	knownGaps = map[string][]fabrictest.Gap{
		"1 shm": slices.Concat(shmGaps,
			gaps("a receive's ignore bits are not applied to unexpected messages",
				"match/ignore", "match/oldest-message", "model/one-sender", "model/small-queues", "model/directed"),
			gaps("an empty delivery-complete send never ends", "level/empty"),
			gaps("an unknown sender is reported as address 0", "send/unknown-source"),
		),
		"2 shm": slices.Concat(shmGaps,
			gaps("within one process, a long message never arrives if it is the first on the way back", "cq/shared", "close/leaks"),
		),
		"1 tcp": slices.Concat(tcpGaps,
			gaps("automatic progress is granted, but nothing moves without calls",
				"progress/idle-receiver", "progress/idle-sender", "rma/idle-target"),
			gaps("a truncated receive does not say how much was dropped", "send/truncated"),
			gaps("the entry of a remote write has no length", "rma/remote-data"),
			gaps("a send to a peer that has gone is told to try again for ever", "close/peer"),
		),
		"2 tcp": slices.Concat(tcpGaps,
			gaps("an unexpected untagged message holds up those behind it", "match/kinds-apart"),
			gaps("untagged receives ignore their source", "match/directed", "model/directed"),
			gaps("messages stop after a truncated one", "send/truncated"),
			gaps("atomics stall when an endpoint is among the initiators of its own word", "atomic/contended"),
			gaps("remote counters and atomics do not come together", "counter/remote"),
			gaps("operations that are cut off end as canceled", "close/pending", "close/peer"),
		),
	}
)

func TestConformance(t *testing.T) {
	if err := load(); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"shm", "tcp"} {
		t.Run(name, func(t *testing.T) {
			fabrictest.Run(t, fabric.Config{Provider: "ofi:" + name}, knownGaps[version()[:1]+" "+name]...)
		})
	}
}
