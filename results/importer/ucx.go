package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fibench/results"
)

// ucx_perftest measures one size, which its table does not show. A line a second leads up to the result, and its
// megabyte is 2^20 bytes.
var ucx = format{
	programs: "ucx_perftest",
	header:   regexp.MustCompile(`iterations (?:typical|[0-9.]+%ile|[0-9.]+_percentile)(?:_lat avg_lat| average) overall`),
	column:   regexp.MustCompile(`iterations|typical|[0-9.]+(?:%ile|_percentile)|average|avg|overall`),
	banner: []*regexp.Regexp{
		regexp.MustCompile(`^api: (?P<title>protocol|transport) layer`),
		regexp.MustCompile(`^test: (?P<test>[a-z/ -]+(?:latency|bandwidth|rate))$`),
		regexp.MustCompile(`^message size: (?P<size>[0-9]+)`),
		regexp.MustCompile(`^window size: (?P<window>[0-9]+)`),
		regexp.MustCompile(`^send memory: (?P<memory>\S+)`),
	},
	whole: []string{"iterations", "last rate", "rate"},
	rename: func(printed []string) []string {
		rank := strings.TrimSuffix(strings.TrimRight(strings.Replace(printed[1], "typical", "50", 1), "%_percntil"), ".0")
		return []string{"iterations", "p" + rank, "last mean", "mean", "last bandwidth", "bandwidth", "last rate", "rate"}
	},
	rows: ucxRows,
}

// A ucxTest is named by -t, and described in the server's banner.
type ucxTest struct {
	name        *regexp.Regexp
	description string // how it begins
	op, variant string
	fetches     bool // so that with one in flight its time is a latency
}

var ucxTests = []ucxTest{
	{regexp.MustCompile(`^tag_(?:lat|bw)$`), "tag match", "tagged", "", false},
	{regexp.MustCompile(`^tag_sync_(?:lat|bw)$`), "tag sync", "tagged", "sync", false},
	{regexp.MustCompile(`^stream_(?:lat|bw)$`), "stream", "send", "stream", false},
	{regexp.MustCompile(`^ucp_am_(?:lat|bw)$`), "am ", "send", "", false},
	{regexp.MustCompile(`^am_(?:lat|bw)$`), "active message", "send", "", false},
	{regexp.MustCompile(`^(?:ucp_)?put_(?:lat|bw)$`), "put", "write", "", false},
	{regexp.MustCompile(`^(?:ucp_)?get$`), "get", "read", "", true},
	{regexp.MustCompile(`^(?:ucp_add|add_lat|add_mr)$`), "atomic add", "atomic", "add", false},
	{regexp.MustCompile(`^(?:ucp_)?fadd$`), "atomic fetch", "atomic", "", true},
	{regexp.MustCompile(`^(?:ucp_)?swap$`), "atomic swap", "atomic", "swap", true},
	{regexp.MustCompile(`^(?:ucp_)?cswap$`), "atomic compare", "atomic", "compare-and-swap", true},
}

var transportLayer = regexp.MustCompile(`^(?:am|put|get|add|fadd|swap|cswap)`)

func ucxIdentify(t *table, c command) (test, error) {
	name, description := c.option("-t"), t.banner["test"]
	if name == "" && description == "" {
		return test{}, t.unnamed("ucx_perftest -t tag_lat -s 8")
	}
	i := slices.IndexFunc(ucxTests, func(u ucxTest) bool {
		return u.name.MatchString(name) || name == "" && strings.HasPrefix(description, u.description)
	})
	if i < 0 {
		return test{}, unmatched("ucx_perftest's", cmp.Or(name, description))
	}
	of := test{tool: "ucx_perftest", benchmark: "bw", op: ucxTests[i].op, variant: ucxTests[i].variant}
	window := cmp.Or(c.option("-O"), t.banner["window"])
	inFlight, _ := strconv.Atoi(window)
	switch {
	case strings.HasSuffix(name, "_lat"), name == "" && strings.HasSuffix(description, "latency"), ucxTests[i].fetches && inFlight <= 1:
		of.benchmark = "lat"
	case inFlight > 0:
		of.columns = map[string]string{"window": window}
	}
	if transportLayer.MatchString(name) || name == "" && t.banner["title"] == "transport" {
		of.variant = joined(" ", "UCT", of.variant)
	}
	of.variant = joined(" ", of.variant, strings.TrimPrefix(cmp.Or(c.option("-m"), t.banner["memory"]), "host"))
	return of, nil
}

func ucxRows(t *table) ([]results.Row, error) {
	c := t.command(func(c command) bool { return c.option("-t") != "" || c.option("-b") != "" })
	if c.program != "" && t.banner["test"] != "" && !slices.Equal(c.args, t.commands[0].args) {
		c = command{} // the banner comes before --command
	}
	last := t.records[len(t.records)-1]
	for i, r := range t.records {
		if c.option("-b") != "" || i > 0 && (t.records[i-1].stage == "final" || r.figures["iterations"].value < t.records[i-1].figures["iterations"].value) {
			return nil, foreign("a batch of ucx_perftest does not say which test each line is: run the tests one by one")
		}
	}
	if threads, _ := strconv.Atoi(c.option("-T")); threads > 1 || last.stage == "thread" {
		return nil, foreign("this run of ucx_perftest has no final line for a single thread: it was stopped, or used -T")
	}
	of, err := ucxIdentify(t, c)
	if err != nil {
		return nil, err
	}
	bandwidth, rate := last.figures["bandwidth"].times(mebibytes), last.figures["rate"]
	if !rate.agrees(last.figures["mean"].into(1e6)) {
		return nil, disagreement(last)
	}
	printed := cmp.Or(c.option("-s"), t.banner["size"])
	if printed == "" && c.program != "" {
		printed = "8" // the default
	}
	size, err := t.size(last, printed, bandwidth, rate.times(1e-6), func(int64) bool { return true })
	if err != nil {
		return nil, err
	}
	p := t.point(of, size, last.figures["iterations"].value)
	bandwidth = bandwidth.or(rate.times(size / 1e6))
	if of.benchmark == "bw" {
		return []results.Row{p.bandwidth(statistics{"mean": bandwidth}), p.messageRate(rate.or(last.figures["mean"].into(1e6)))}, nil
	}
	p = p.note("percentiles of ucx_perftest cover only its last 2048 iterations")
	return []results.Row{
		p.latency(statistics{"mean": last.figures["mean"], t.columns[1]: last.figures[t.columns[1]]}),
		p.bandwidth(statistics{"mean": bandwidth}),
	}, nil
}
