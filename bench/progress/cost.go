package progress

import (
	"time"

	"fibench/bench"
)

// An iteration is an idleSleep. Up to idleRun of them are slept at once, so that waking is a
// small part of what is measured.
const idleSleep, idleRun = 20 * time.Millisecond, 10

// idle leaves a connected domain alone.
func idle(r *bench.Rank) error {
	if _, err := connect(r, bench.PairConfig{}); err != nil {
		return err
	}
	usage, err := r.Loop(func(n int) error {
		for ; n > 0 && r.Err() == nil; n -= idleRun {
			time.Sleep(time.Duration(min(n, idleRun)) * idleSleep)
		}
		return r.Err()
	})
	recordCost(r, usage)
	return err
}

// pingPong measures manual progress and then the mode under test in the same processes, because
// the difference may be less than that between two launches.
func pingPong(r *bench.Rank) error {
	baseline, err := bench.Connect(r, bench.PairConfig{Domain: manual})
	if err != nil {
		return err
	}
	before, _, err := latency(r, baseline, "manual_latency")
	if err != nil {
		return err
	}
	pair, err := connect(r, bench.PairConfig{})
	if err != nil {
		return err
	}
	after, usage, err := latency(r, pair, "latency")
	if tested(r) {
		r.Record("added_latency", after-before)
	}
	recordCost(r, usage)
	return err
}

func latency(r *bench.Rank, pair *bench.Pair, metric string) (median float64, usage bench.Usage, err error) {
	timer := r.Timer(metric, pair.Legs())
	usage, err = r.Loop(func(trips int) error { return pair.PingPong(trips, timer) })
	return timer.Median(), usage, err
}
