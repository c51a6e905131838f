package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"fibench/results"
)

// storeLatencies makes a run directory in which a latency grows with the size from start.
func storeLatencies(t *testing.T, path string, start float64, launches int) {
	t.Helper()
	dir, err := results.Create(path, results.Run{})
	random := rand.New(rand.NewPCG(uint64(len(path)), 0))
	for i := 0; err == nil && i < 3*launches; i++ {
		err = dir.Append(results.Measurement{
			Case:   results.Case{Benchmark: "lat", Columns: map[string]string{"provider": "shm", "size_bytes": strconv.Itoa(8 << (i % 3))}},
			Launch: i / 3, Status: results.OK,
			Series: []results.Series{results.Single("latency", "us", results.Cost, start*float64(1+i%3)*(1+0.01*random.Float64()))},
		})
	}
	if err != nil || dir.Close() != nil {
		t.Fatal(err)
	}
}

func TestCommandsThatReadResults(t *testing.T) {
	t.Chdir(t.TempDir())
	storeLatencies(t, "old", 1, 6)
	storeLatencies(t, "same", 1, 6)
	storeLatencies(t, "slower", 1.1, 6)
	storeLatencies(t, "once", 2, 1)
	for _, c := range []struct {
		line       string
		status     int
		says, file string
	}{
		{"plot old --format svg", 0, "lat-by-size.svg", "old/figures/lat-by-size.svg"},
		{"plot old slower/summary.csv --format TEX --width column --label run --rename old=Before -o both", 0, "both", "both/lat-by-size.tex"},
		{"report old", 0, "report.html", "old/latex/report.tex"},
		{"report old slower --filter size=8:16", 0, "report.html", "report/report.html"},
		{"compare old same --fail-above 5%", 0, "3 undecided", ""},
		{"compare old slower", 0, "3 slower", ""},
		{"compare old slower --fail-above 5%", 3, "regression in 3 of 3", ""},
		{"compare old slower --fail-above 15% --format csv", 0, ",slower\n", ""},
		{"compare slower old --fail-above 5%", 0, "3 faster", ""},
		{"compare old once --fail-above 5%", 1, "--repeat", ""},
		{"compare old", 2, "two runs", ""},
		{"compare old same --fail-above 0.05", 2, "ambiguous", ""},
		{"plot", 2, "name a run directory", ""},
		{"plot absent", 1, "does not exist", ""},
		{"plot old --format gif", 2, "choose from png", ""},
		{"plot old --group providr", 2, "no column", ""},
		{"plot old --filter provider=tcp", 2, `["shm"]`, ""},
		{"plot old slower --rename new=After", 1, `choose from ["old" "slower"]`, ""},
		{"run old", 2, "write -o old", ""},
		{"run --print --repeat 3", 2, "edit the file", ""},
		{"plot once --statistic p99", 1, "nothing to draw", ""},
		{"report old -o old/run.json", 1, "run.json", ""},
	} {
		var out strings.Builder
		if status := run(t.Context(), strings.Fields(c.line), nil, &out, &out); status != c.status || !strings.Contains(out.String(), c.says) {
			t.Errorf("%s: got status %d, want %d and %q in\n%s", c.line, status, c.status, c.says, out.String())
		}
		if _, err := os.Stat(filepath.FromSlash(c.file)); err != nil && c.file != "" {
			t.Errorf("%s: %v", c.line, err)
		}
	}
}
