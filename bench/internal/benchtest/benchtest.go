// Package benchtest runs a benchmark from its tests, in real ranks.
package benchtest

import (
	"errors"
	"maps"
	"testing"

	"fibench/bench"
	"fibench/results"
)

// Rows measures one short launch of each case, and fails the test if a case does. TestMain must serve ranks.
func Rows(t *testing.T, benchmark string, settings map[string]string) (rows []results.Row) {
	t.Helper()
	all := map[string]string{"repeat": "1", "iters": "5", "warmup": "1"}
	maps.Copy(all, settings)
	err := bench.Lead(t.Context(), bench.Options{}, func(runner *bench.Runner) error {
		jobs, err := runner.Jobs(bench.Experiment{Benchmark: benchmark, Settings: all})
		if err != nil {
			return err
		}
		dir, err := results.Create(t.TempDir(), results.Run{})
		if err != nil {
			return err
		}
		measureErr := runner.Measure(t.Context(), dir, jobs)
		rows, err = dir.Flush()
		return errors.Join(measureErr, err, dir.Close())
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		if row.Status == results.Failed {
			t.Fatalf("%v failed: %q", row.Case, row.Notes)
		}
	}
	return rows
}
