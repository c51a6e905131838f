package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"fibench/results"
)

// OSU prints means, in microseconds and millions of bytes.
var osu = format{
	programs: "osu_",
	header:   regexp.MustCompile(`^# ?size .*(?:\(us\)|mb/s)`),
	column:   regexp.MustCompile(`size|messages/s|validation|[a-z][a-z0-9. ]*?\([^)]*\)|mb/s|[a-z]\S*`),
	banner: []*regexp.Regexp{
		regexp.MustCompile(`^# ?osu (?:mpi(?:-(?P<device>[a-z]+))?[ _])?(?P<title>.+?) test(?: v(?P<version>[0-9][0-9.]*))?`),
		regexp.MustCompile(`^# ?\[ pairs: (?P<pairs>[0-9]{1,9}) \] \[ window size: (?P<window>[0-9]+|varied) \]`),
		regexp.MustCompile(`^# ?datatype: (?P<datatype>\w+)`),
		regexp.MustCompile(`^# ?synchronization: (?P<sync>\S+)`),
		regexp.MustCompile(`^# ?send buffer on (?P<from>[a-z]+) \(\w+\) and receive buffer on (?P<to>[a-z]+)`),
	},
	whole: []string{"size", "iterations"},
	rows:  osuRows,
}

const wholeOperation = "OSU times the whole operation and its synchronisation"

// osuTests are keyed by title.
var osuTests = map[string]test{
	"latency":                           {tool: "osu_latency", benchmark: "lat", op: "tagged"},
	"multi latency":                     {tool: "osu_multi_lat", benchmark: "lat", op: "tagged"},
	"multi-threaded latency":            {tool: "osu_latency_mt", benchmark: "lat", op: "tagged"},
	"multi-process latency":             {tool: "osu_latency_mp", benchmark: "lat", op: "tagged"},
	"bandwidth":                         {tool: "osu_bw", benchmark: "bw", op: "tagged"},
	"bi-directional bandwidth":          {tool: "osu_bibw", benchmark: "bw", op: "tagged", bothWays: true},
	"multiple bandwidth / message rate": {tool: "osu_mbw_mr", benchmark: "rate", op: "tagged"},
	"put latency":                       {tool: "osu_put_latency", benchmark: "lat", op: "write", note: wholeOperation},
	"get latency":                       {tool: "osu_get_latency", benchmark: "lat", op: "read", note: wholeOperation},
	"fetch_and_op latency":              {tool: "osu_fop_latency", benchmark: "lat", op: "atomic", note: wholeOperation},
	"compare_and_swap latency":          {tool: "osu_cas_latency", benchmark: "lat", op: "atomic", note: wholeOperation},
	"put bandwidth":                     {tool: "osu_put_bw", benchmark: "bw", op: "write"},
	"get bandwidth":                     {tool: "osu_get_bw", benchmark: "bw", op: "read"},
	"put bi-directional bandwidth":      {tool: "osu_put_bibw", benchmark: "bw", op: "write", bothWays: true},
}

var collectives = regexp.MustCompile(`reduce|gather|scatter|all-?to-?all|b(?:road)?cast|barrier`)

// unmatched explains why a test is not imported.
func unmatched(suite, name string) foreign {
	if collectives.MatchString(name) {
		return foreign(fmt.Sprintf("%s %q is a collective, and fibench has only point-to-point benchmarks to set beside it", suite, name))
	}
	return foreign(fmt.Sprintf("%s %q measures something that no benchmark of fibench does", suite, name))
}

func osuTest(t *table) (test, error) {
	title, program := t.banner["title"], t.program()
	of, known := osuTests[title]
	for _, other := range osuTests {
		if title == "" && other.tool == program {
			of, known = other, true
		}
	}
	switch {
	case title == "" && program == "":
		return of, t.unnamed("osu_latency")
	case !known:
		return of, unmatched("OSU's", cmp.Or(title, program))
	case t.banner["window"] == "varied":
		return of, foreign("osu_mbw_mr -V prints a matrix of windows: run it once for each window, with -W")
	}
	memory := t.banner["device"]
	if t.banner["from"] != "" {
		memory = joined(" ", memory, t.banner["from"], "to", t.banner["to"])
	}
	datatype := strings.TrimPrefix(t.banner["datatype"], "mpi_char")
	of.variant = joined(" ", of.variant, memory, datatype, strings.TrimPrefix(t.banner["sync"], "mpi_win_"))
	of.columns = map[string]string{"window": t.banner["window"]}
	if pairs, err := strconv.Atoi(t.banner["pairs"]); err == nil {
		of.columns["ranks"] = strconv.Itoa(2 * pairs)
	}
	of.facts = map[string]string{"tool_version": t.banner["version"]}
	return of, nil
}

var (
	osuMeans = map[string]*regexp.Regexp{
		"lat":  regexp.MustCompile(`^(?:avg )?latency ?\(us\)`),
		"bw":   regexp.MustCompile(`bandwidth ?\(mb/s\)`),
		"rate": regexp.MustCompile(`^mb/s`),
	}
	osuPercentile = regexp.MustCompile(`^(p[0-9.]+) tail`)
)

func osuRows(t *table) ([]results.Row, error) {
	of, err := osuTest(t)
	if err != nil {
		return nil, err
	}
	if !osuMeans[of.benchmark].MatchString(t.columns[1]) {
		return nil, fmt.Errorf("%d: %s does not print a column %q: name the right test with --command", t.line, of.tool, t.columns[1])
	}
	var rows []results.Row
	for _, r := range t.records {
		size, s := r.figures["size"].value, statistics{"mean": r.figures[t.columns[1]]}
		for column, value := range r.figures {
			if match := osuPercentile.FindStringSubmatch(column); match != nil {
				s[match[1]] = value
			}
		}
		p := t.point(of, size, r.figures["iterations"].value)
		if strings.HasPrefix(r.words["validation"], "fail") {
			p = p.fail("the tool's check of the data failed")
		}
		switch rate := r.figures["messages/s"]; {
		case of.benchmark == "lat":
			rows = append(rows, p.latency(s))
		case of.benchmark == "bw":
			rows = append(rows, p.bandwidth(s))
		case !s["mean"].agrees(rate.times(size / 1e6)):
			return nil, disagreement(r)
		default:
			rows = append(rows, p.messageRate(rate), p.bandwidth(statistics{"mean": s["mean"].or(rate.times(size / 1e6))}))
		}
	}
	return rows, nil
}
