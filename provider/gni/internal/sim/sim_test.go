//go:build linux && cgo

package sim

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fibench/provider/gni/internal/simlib"
)

func TestRules(t *testing.T) {
	dir := simlib.Build(t)
	caller := filepath.Join(dir, "rules")
	simlib.Compile(t, "testdata/rules.c", filepath.Join(dir, "libugni.so.0"), "-Wl,-rpath,"+dir, "-pthread", "-o", caller)
	run := func(t *testing.T, arguments ...string) string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		command := exec.CommandContext(ctx, caller, arguments...)
		command.Env = []string{} // or LD_LIBRARY_PATH could lead to a real library
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	cases := run(t)
	for rule := 1; rule <= 19; rule++ {
		if !strings.Contains(cases, fmt.Sprintf("rule_%02d_", rule)) {
			t.Errorf("rule %d has no case", rule)
		}
	}
	for _, name := range strings.Fields(cases) {
		t.Run(name, func(t *testing.T) { run(t, name) })
	}
}

func TestAccepts(t *testing.T) {
	for _, c := range []struct {
		seed, faults string
		want         bool
	}{
		{"", "", true},
		{"18446744073709551615", "Reorder, errors+CREDITS", true},
		{"18446744073709551616", "", false},
		{"-1", "", false},
		{"1", "error", false},
		{"1", "errorsx", false},
	} {
		if got := Accepts(c.seed, c.faults); got != c.want {
			t.Errorf("seed %q and faults %q: accepted is %v", c.seed, c.faults, got)
		}
	}
}
