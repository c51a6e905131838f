package figure

import (
	"fibench/results"
	"fibench/results/internal/sweep"
)

// catalogue holds the figures of each benchmark. A file for each benchmark adds to it, as lat.go does.
var catalogue = map[string][]spec{}

// A spec describes a figure. It is drawn if the rows have data for it; when a line's x has just one value, its cases
// go to a default figure instead. Columns that the spec does not name tell the series apart.
type spec struct {
	name    string // follows the benchmark in the file's name
	title   string
	caption string // sentences on how to read it, after those that every figure gets

	// x is the numeric column along which cases are joined into lines. With neither x, xMetric nor percentiles, each
	// case is a labelled dot.
	x string
	// xMetric places each case at its value of this metric; x then only orders the points of a line, and is optional.
	xMetric string
	// percentiles spreads each case along the axis, from its minimum to its maximum.
	percentiles bool
	xLabel      string // with its unit; by default made from the column or metric
	xScale      scale

	panels  []panel // those without data are left out
	crowded []panel // stand in for the panels if there are more than two series
	panelBy string  // repeats the panels for each value of this column

	where func(*results.Row) bool // keeps only some cases
	at    map[string]float64      // keeps, of each column here, only the value nearest to the given one
	// apart names the figure that a series goes to, if there are more than together.
	apart    func(*results.Row) string
	together int
	// asAsked is a column that a line may cross, where the value granted depends on x.
	asAsked string
}

// uncluttered is as many series as can be followed where they cross.
const uncluttered = 6

func byProvider(r *results.Row) string { return r.Get("provider") }

// A panel is one pair of axes.
type panel struct {
	y      []string    // metrics of one unit
	stats  []statistic // by default the median with its interval
	yLabel string      // without the unit; by default made from the first metric
	title  string
	scale  scale

	// Fits and marks read their metrics from the rows that agree with a series in all the columns that they have.
	fits  []fit
	marks []string // metrics whose value is a place on the x axis, such as a crossover size
}

// A fit is a model drawn behind the measured curve of a metric.
type fit struct {
	of         string   // one of the panel's metrics
	parameters []string // metrics, whose values y receives in this order
	formula    func(parameters []float64) string
	y          func(x float64, parameters []float64, of *results.Row) float64
}

// A scale is logarithmic only if the values allow it.
type scale int

const (
	automatic scale = iota // logarithmic for values that span a wide range
	linear
	logarithmic
)

// A statistic is one curve of a metric.
type statistic struct {
	name  string
	value func(*results.Row) results.Value
}

var (
	typical = statistic{"median", (*results.Row).Typical}
	median  = statistic{"median", func(r *results.Row) results.Value { return r.Median }}
	mean    = statistic{"mean", func(r *results.Row) results.Value { return r.Mean }}
	minimum = statistic{"min", func(r *results.Row) results.Value { return r.Min }}
	p99     = statistic{"p99", func(r *results.Row) results.Value { return r.P99 }}
	p999    = statistic{"p99.9", func(r *results.Row) results.Value { return r.P999 }}
)

// percentileSteps are evenly spaced on the axis, which stretches the tail.
var percentileSteps = []statistic{
	minimum,
	{"1", func(r *results.Row) results.Value { return r.P1 }},
	{"10", func(r *results.Row) results.Value { return r.P10 }},
	{"25", func(r *results.Row) results.Value { return r.P25 }},
	{"50", func(r *results.Row) results.Value {
		if r.P50.OK {
			return r.P50 // the median is across launches, and may lie outside the pooled quartiles
		}
		return r.Median
	}},
	{"75", func(r *results.Row) results.Value { return r.P75 }},
	{"90", func(r *results.Row) results.Value { return r.P90 }},
	{"99", p99.value},
	{"99.9", p999.value},
	{"99.99", func(r *results.Row) results.Value { return r.P9999 }},
	{"max", func(r *results.Row) results.Value { return r.Max }},
}

func (s spec) dots() bool { return s.x == "" && s.xMetric == "" && !s.percentiles }

// lines reports whether a case needs others beside it to be worth drawing.
func (s spec) lines() bool { return s.x != "" && s.xMetric == "" }

// shows reports whether a case has a value for one of the panels.
func (s spec) shows(c sweep.Case) bool {
	if _, ok := c.Number(s.x); s.lines() && !ok || s.where != nil && !s.where(c[0]) {
		return false
	}
	if s.xMetric != "" && !measured(c.Metric(s.xMetric)) {
		return false
	}
	for _, p := range s.panels {
		for _, metric := range p.y {
			if row := c.Metric(metric); measured(row) && (!s.percentiles || row.P99.OK || row.P75.OK) {
				return true
			}
		}
	}
	return false
}

func measured(row *results.Row) bool {
	return row != nil && row.Status == results.OK && row.Typical().OK
}
