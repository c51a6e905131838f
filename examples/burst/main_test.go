//go:build linux

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fibench/results"
)

// The example is built as another module, where it could not import what is internal.
func TestRunsFromAnotherModule(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, name := range []string{"main.go", "../../go.mod", "../../go.sum"} {
		text, err := os.ReadFile(name)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(name)), text, 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	run := func(program string, args ...string) []byte {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Stderr = dir, &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
		}
		return out
	}
	run("go", "mod", "edit", "-module=burst", "-require=fibench@v0.0.0", "-replace=fibench="+root)
	run("go", "build", "-buildvcs=false", ".")
	out := run("./burst", "--length=1:4", "--verify", "--iters=5", "--warmup=1", "--repeat=2", "--format=csv", "-o", "run")

	rows, err := results.ReadCSV(bytes.NewReader(out), "stdout")
	if err != nil || len(rows) != 3 {
		t.Fatalf("got %d rows and %v from:\n%s", len(rows), err, out)
	}
	for _, row := range rows {
		if row.Status != results.OK || row.Metric != "burst_time" || row.Samples != 10 || row.Median.V <= 0 {
			t.Errorf("unexpected row %+v", row)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "run", "burst-by-length.png")); err != nil {
		t.Error(err)
	}
}
