//go:build linux

// Burst is a benchmark of one's own: the time to deliver a burst of messages to a peer.
package main

import (
	"fibench/bench"
	"fibench/bench/standalone"
	_ "fibench/provider/shm"
	_ "fibench/provider/tcp"
)

type burst struct{}

func (burst) Describe() bench.Description {
	return bench.Description{
		Name:    "burst",
		Summary: "time until a burst of messages is confirmed",
		Params:  []bench.Param{bench.Sizes("8"), bench.Count("length", "messages in a burst", "1:64", 1, 1024), bench.Verify()},
		Metrics: []bench.Metric{bench.Latency("burst_time")},
	}
}

func (burst) Run(r *bench.Rank) error {
	pair, err := bench.Connect(r, bench.PairConfig{Window: r.Int("length")})
	if err != nil {
		return err
	}
	timer := r.Timer("burst_time", 1)
	_, err = r.Loop(func(bursts int) error { return pair.Stream(bursts, false, timer) })
	return err
}

func main() { standalone.Main(burst{}) }
