//go:build linux

package bench_test

import (
	"slices"
	"testing"

	"fibench/results"
)

// metric returns the row of a metric among those of the cases with a value in a column.
func metric(t *testing.T, rows []results.Row, name, column, value string) results.Row {
	t.Helper()
	i := slices.IndexFunc(rows, func(r results.Row) bool { return r.Metric == name && r.Get(column) == value })
	if i < 0 {
		t.Fatalf("no %s with %s=%s", name, column, value)
	}
	return rows[i]
}

func TestEveryScenarioOfProgressRuns(t *testing.T) {
	rows := rowsOf(t, "progress", brief+"provider=shm,tcp;sizes=100K;interval=10us;absence=1ms")
	expect(t, rows, results.OK, "")
	for scenario, names := range map[string][]string{
		"idle":     {"cpu_use", "context_switches"},
		"pingpong": {"latency", "manual_latency", "added_latency", "cpu_use"},
		"overlap":  {"overlap", "slowdown", "pure_time", "compute_time", "total_time"},
		"absent":   {"delivery_time"},
		"polling":  {"delivery_time", "polls"},
	} {
		for _, name := range names {
			if row := metric(t, rows, name, "scenario", scenario); !row.Median.OK {
				t.Errorf("%v has no %s", row.Case, name)
			}
		}
	}
	expect(t, rowsOf(t, "progress", brief+"scenario=overlap,absent,polling;side=sender;op=write,read;sizes=8;progress=auto;interval=1us"), results.OK, "")
}

func TestOnlyAutomaticProgressDeliversToAnAbsentTarget(t *testing.T) {
	const absence = 400000.0
	rows := rowsOf(t, "progress", "scenario=absent;absence=400ms;sizes=100K;iters=2;warmup=0;repeat=1")
	manual, auto := metric(t, rows, "delivery_time", "progress", "manual"), metric(t, rows, "delivery_time", "progress", "auto")
	if manual.Max.V < absence/2 || auto.Min.V > absence/2 {
		t.Errorf("with the target away for %v us, delivery took %v us under manual progress and %v under auto", absence, manual.Max.V, auto.Min.V)
	}
}

func TestEveryStrategyFindsTheRightQueue(t *testing.T) {
	expect(t, rowsOf(t, "wait", "iters=20;warmup=0;repeat=1;queues=17;gap=10us;provider=shm,tcp"), results.OK, "")
	expect(t, rowsOf(t, "wait", "iters=20;warmup=0;repeat=1;queues=3;gap=10us;progress=auto;timing=round-trip"), results.OK, "")
}

func TestSleepersSleepAndSpinnersDoNot(t *testing.T) {
	rows := rowsOf(t, "wait", "iters=10;warmup=1;repeat=1;queues=2;gap=20ms;strategy=pollset,waitset,fd,adaptive")
	spinning := metric(t, rows, "cpu_use", "strategy", "pollset").Median.V
	for _, strategy := range []string{"waitset", "fd", "adaptive"} {
		sleeps, cpu := metric(t, rows, "sleeps", "strategy", strategy).Median.V, metric(t, rows, "cpu_use", "strategy", strategy).Median.V
		if sleeps < 0.5 || cpu >= spinning {
			t.Errorf("%s slept %v times an event and used %v%% of a core, where pollset used %v%%", strategy, sleeps, cpu, spinning)
		}
	}
}
