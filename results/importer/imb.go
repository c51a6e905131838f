package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fibench/results"
)

// IMB's megabyte was 2^20 bytes and became 10^6 under the same label, so each table's is found from its figures.
var imb = format{
	programs: "imb-",
	header:   regexp.MustCompile(`^(?:#bytes )?#repetitions `),
	column:   regexp.MustCompile(`\S*[#/[]\S+|defects`),
	banner: []*regexp.Regexp{
		regexp.MustCompile(`^# ?intel ?\(r\) mpi benchmarks?(?: suite)? v?(?P<release>.+) (?P<part>\S+) part`),
		regexp.MustCompile(`^# ?benchmarking (?P<title>\S+)`),
		regexp.MustCompile(`^# ?#processes = (?P<processes>[0-9]{1,9})`),
	},
	whole: []string{"#bytes", "#repetitions", "msg/sec"},
	rows:  imbRows,
}

var imbTests = map[string]test{
	"pingpong":               {benchmark: "lat"},
	"pingpongspecificsource": {benchmark: "lat", variant: "specific source"},
	"pingponganysource":      {benchmark: "lat", variant: "any source"},
	"uniband":                {benchmark: "bw"},
	"biband":                 {benchmark: "bw", bothWays: true},
}

func imbTest(t *table) (test, error) {
	title := t.banner["title"]
	for _, c := range t.commands {
		named := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return imbTests[strings.ToLower(arg)].benchmark == "" })
		if title == "" && len(named) == 1 {
			title = strings.ToLower(named[0])
		}
	}
	of, known := imbTests[title]
	if title == "" {
		return of, t.unnamed("IMB-MPI1 PingPong")
	} else if !known {
		return of, unmatched("IMB's", title)
	}
	of.tool, of.op = "IMB-"+strings.ToUpper(strings.ReplaceAll(cmp.Or(t.banner["part"], "mpi1"), "-", "")), "tagged"
	of.facts = map[string]string{"tool_version": t.banner["release"]}
	if processes, _ := strconv.Atoi(t.banner["processes"]); processes > 2 && of.benchmark == "bw" {
		of.benchmark, of.columns = "rate", map[string]string{"ranks": strconv.Itoa(processes)}
	}
	return of, nil
}

func imbRows(t *table) ([]results.Row, error) {
	of, err := imbTest(t)
	if err != nil {
		return nil, err
	}
	needed, derived := "msg/sec", func(r record) figure { return r.figures["msg/sec"].times(r.figures["#bytes"].value / 1e6) }
	if of.benchmark == "lat" {
		needed, derived = "t[usec]", func(r record) figure { return r.figures["t[usec]"].into(r.figures["#bytes"].value) }
	}
	if !slices.Contains(t.columns, needed) || t.columns[0] != "#bytes" {
		return nil, fmt.Errorf("%d: the test that is named prints #bytes and %s, and this table does not: name the right one with --command", t.line, needed)
	}
	unit, err := t.bandwidthUnit("mbytes/sec", derived, megabytes, mebibytes)
	if err != nil {
		return nil, err
	}
	var rows []results.Row
	for _, r := range t.records {
		p := t.point(of, r.figures["#bytes"].value, r.figures["#repetitions"].value)
		bandwidth := p.bandwidth(statistics{"mean": r.figures["mbytes/sec"].times(unit).or(derived(r))})
		switch of.benchmark {
		case "lat":
			rows = append(rows, p.latency(statistics{"mean": r.figures[needed]}), bandwidth)
		case "bw":
			rows = append(rows, bandwidth, p.messageRate(r.figures[needed]))
		default:
			rows = append(rows, p.messageRate(r.figures[needed]), bandwidth)
		}
	}
	return rows, nil
}
