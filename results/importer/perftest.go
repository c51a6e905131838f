package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"fibench/results"
)

// perftest's megabyte is 2^20 bytes under either label. Its JSON does not name the unit.
var perftest = format{
	programs: "ib_",
	header:   regexp.MustCompile(`^#bytes (?:#sl )?#iterations `),
	column:   regexp.MustCompile(`#[a-z]+|tps average|[a-z0-9][a-z0-9_.% ]*\[[^\]]*\]`),
	banner: []*regexp.Regexp{
		regexp.MustCompile(`(?:^|\btest ?: )(?P<title>send|rdma_write|rdma_read|atomic)(?P<manner>(?:[ _][a-z_ ]*)?)[ _](?:bw|latency)(?P<multicast>[ _]multicast)?[ _]test\b`),
		regexp.MustCompile(`\bdevice ?: (?P<device>\w+)(?:$| number_of_qps)`),
		regexp.MustCompile(`\bnumber[ _]of[ _]qps ?: (?P<qps>[0-9]+)`),
		regexp.MustCompile(`\bconnection[ _]type ?: (?P<connection>\w+)`),
		regexp.MustCompile(`\btx[ _]depth ?: (?P<depth>[0-9]+)`),
		regexp.MustCompile(`\btest with (?P<events>events)`),
	},
	keyed: map[string]string{
		"msgsize": "#bytes", "n_iterations": "#iterations", "bw_average": "bw average", "msgrate": "msgrate[mpps]",
		"t_min": "t_min[usec]", "t_max": "t_max[usec]", "t_typical": "t_typical[usec]", "t_avg": "t_avg[usec]",
		"percentile_99": "99% percentile[usec]", "percentile_99.9": "99.9% percentile[usec]",
	},
	size:  "#bytes",
	whole: []string{"#bytes", "#iterations"},
	rows:  perftestRows,
}

var perftestUnits = map[string][]float64{
	"bw average[mb/sec]": {mebibytes}, "bw average[mib/sec]": {mebibytes}, "bw average[gb/sec]": {gigabits},
	"bw average": {mebibytes, gigabits},
}

func perftestTest(t *table, benchmark string) test {
	of := test{tool: "perftest", benchmark: benchmark, op: strings.TrimPrefix(t.banner["title"], "rdma_")}
	manner := strings.Fields(strings.ReplaceAll(t.banner["manner"]+t.banner["multicast"], "_", " "))
	if i := slices.Index(manner, "bidirectional"); i >= 0 {
		of.bothWays, manner = true, slices.Delete(manner, i, i+1)
	}
	if c := t.command(func(c command) bool { return strings.HasSuffix(c.program, benchmark) }); of.op == "" && c.program != "" {
		of.op = strings.Split(c.program, "_")[1]
		of.bothWays = benchmark == "bw" && (slices.Contains(c.args, "-b") || slices.Contains(c.args, "--bidirectional"))
	}
	if of.op == "" {
		t.warn(t.line, "the banner is cut, so op is left empty: name the test, as in --command ib_write_"+benchmark)
	} else {
		of.tool = "ib_" + of.op + "_" + benchmark
	}
	var qps string
	if n := t.banner["qps"]; n != "" && n != "1" {
		qps = n + " QPs"
	}
	of.variant = joined(" ", strings.Join(manner, " "), strings.ToUpper(strings.TrimPrefix(t.banner["connection"], "rc")), qps, t.banner["events"])
	of.columns = map[string]string{"provider": "verbs"}
	if benchmark == "bw" {
		of.columns["window"] = t.banner["depth"]
	}
	of.facts = map[string]string{"device": t.banner["device"]}
	if strings.HasPrefix(t.banner["device"], "rxe") {
		of.note = "measured on Soft-RoCE"
	}
	return of
}

func perftestRows(t *table) ([]results.Row, error) {
	for column, units := range perftestUnits {
		if _, printed := t.records[0].figures[column]; printed {
			return perftestBandwidth(t, column, slices.Clone(units))
		}
	}
	of := perftestTest(t, "lat")
	var rows []results.Row
	for _, r := range t.records {
		p := t.point(of, r.figures["#bytes"].value, r.figures["#iterations"].value)
		median := r.figures["t_typical[usec]"]
		if median.measured() {
			p = p.note("perftest drops its two slowest samples; max is the second slowest")
		}
		rows = append(rows, p.latency(statistics{
			"mean": r.figures["t_avg[usec]"], "p50": median, "min": r.figures["t_min[usec]"], "max": r.figures["t_max[usec]"],
			"p99": r.figures["99% percentile[usec]"], "p99.9": r.figures["99.9% percentile[usec]"],
		}))
	}
	return rows, nil
}

// perftestBandwidth leaves out the peak, which is the best stretch of a run and no statistic of ours.
func perftestBandwidth(t *table, column string, units []float64) ([]results.Row, error) {
	derived := func(r record) figure { return r.figures["msgrate[mpps]"].times(r.figures["#bytes"].value) }
	unit, err := t.bandwidthUnit(column, derived, units...)
	if err != nil {
		return nil, err
	}
	of := perftestTest(t, "bw")
	var rows []results.Row
	for _, r := range t.records {
		size, printed := r.figures["#bytes"].value, r.figures[column].times(unit)
		p := t.point(of, size, r.figures["#iterations"].value)
		rows = append(rows,
			p.bandwidth(statistics{"mean": printed.or(derived(r))}),
			p.messageRate(r.figures["msgrate[mpps]"].times(1e6).or(printed.times(1e6/cmp.Or(size, 1)))))
	}
	return rows, nil
}
