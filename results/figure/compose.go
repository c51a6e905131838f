package figure

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"fibench/results"
	"fibench/results/internal/sweep"
)

// A chart is a panel with its data.
type chart struct {
	panel        panel
	title        string
	x, y         axis
	curves       []*curve
	models       []*curve
	marks        []mark
	protocolBars bool // in place of marks, when those would be too many
	dots         bool // values run along x, and y counts the cases
}

// A curve is one statistic of one metric of one series.
type curve struct {
	series int
	aspect string // which metric or statistic, if the panel has several
	style  style
	points []point
}

type point struct {
	x, y, low, high float64
	bounded         bool // by low and high
	flagged         bool // a note applies to it and not to its whole series
	row             *results.Row
}

// A mark is a vertical line. It has no label if an earlier panel has the same.
type mark struct {
	x     float64
	label string
}

type entry struct {
	label string
	style style
}

// A composer builds one figure.
type composer struct {
	*planner
	spec     spec
	series   [][]sweep.Case
	labels   []string
	telling  []string // the columns that the labels show
	charts   []*chart
	findings []finding
}

// compose returns nil if the series lack the statistics to be drawn.
func (p *planner) compose(s spec, series [][]sweep.Case, columns []string) *Figure {
	c := &composer{planner: p, spec: s, series: series}
	heads := sweep.Heads(series)
	c.label(heads, columns)
	facets := sweep.Series(slices.Concat(series...), []string{s.panelBy})
	if len(series) > 2 && s.crowded != nil {
		s.panels = s.crowded
	}
	for _, facet := range facets[:min(len(facets), maxPanels)] {
		for _, pn := range s.panels {
			if ch := c.chart(pn, facet[0][0].Get(s.panelBy)); len(ch.curves) > 0 {
				c.charts = append(c.charts, ch)
			}
		}
	}
	labelled := map[mark]bool{}
	for _, ch := range c.charts {
		c.chooseAxes(ch)
		for i, m := range ch.marks {
			if labelled[m] {
				ch.marks[i].label = ""
			}
			labelled[m] = true
		}
	}
	if len(c.charts) == 0 {
		return nil
	}
	f := &Figure{
		Benchmark: p.Name, Name: p.Name + "-" + s.name, Title: s.title,
		heading: s.title, subheading: sweep.Label(heads[0], sweep.Shared(heads, columns)),
		charts: c.charts, narrow: p.options.Narrow, noTitle: p.options.NoTitle,
	}
	if f.subheading != "" {
		f.Title += " (" + f.subheading + ")"
	}
	f.legend, f.Notes = c.dress(), c.notes(columns)
	if len(facets) > maxPanels {
		f.Notes = append(f.Notes, "Only the first "+strconv.Itoa(maxPanels)+" values of "+s.panelBy+" have panels.")
	}
	f.Caption = strings.Join(sweep.Without([]string{f.Title + ".", c.method(), s.caption}, ""), " ")
	return f
}

func (c *composer) label(heads []*results.Row, columns []string) {
	// What changes along a curve, such as its size, cannot name it.
	chosen := sweep.Filter(c.options.Label, func(column string) bool {
		return !slices.ContainsFunc(c.series, func(cases []sweep.Case) bool { return len(sweep.Series(cases, []string{column})) > 1 })
	})
	c.telling = sweep.Telling(heads, columns, chosen)
	for i, head := range heads {
		label := sweep.Label(head, c.telling)
		if len(heads) > 1 || c.spec.dots() {
			label = cmp.Or(label, head.Get("provider"), head.Tool)
		}
		c.entries[label] = true
		label = cmp.Or(c.options.Rename[label], label)
		if c.options.Statistic == "" && slices.ContainsFunc(c.series[i][0], c.drawnAsMean) {
			label = cmp.Or(label, head.Tool) + " (mean)"
		}
		c.labels = append(c.labels, label)
	}
}

// drawnAsMean reports whether a panel shows the row's mean for want of a median.
func (c *composer) drawnAsMean(r *results.Row) bool {
	return r.Mean.OK && !r.Median.OK && slices.ContainsFunc(c.spec.panels, func(pn panel) bool { return slices.Contains(pn.y, r.Metric) })
}

// chosen returns the statistic of the panels that name none.
func (c *composer) chosen() statistic {
	for _, s := range []statistic{median, mean, minimum, p99} {
		if s.name == c.options.Statistic {
			return s
		}
	}
	return typical
}

// chart fills a panel with the cases that have the given value of the spec's panelBy.
func (c *composer) chart(pn panel, facet string) *chart {
	ch := &chart{panel: pn, title: pn.title, dots: c.spec.dots()}
	if facet != "" {
		ch.title = strings.TrimPrefix(pn.title+", "+sweep.Phrase(c.spec.panelBy, facet), ", ")
	}
	stats := pn.stats
	if stats == nil {
		stats = []statistic{c.chosen()}
	}
	for i, cases := range c.series {
		cases = sweep.Filter(cases, func(one sweep.Case) bool { return one[0].Get(c.spec.panelBy) == facet })
		slices.SortStableFunc(cases, func(a, b sweep.Case) int {
			x, _ := a.Number(c.spec.x)
			y, _ := b.Number(c.spec.x)
			return cmp.Compare(x, y)
		})
		for _, metric := range pn.y {
			for _, stat := range stats {
				if points := c.points(cases, metric, stat); len(points) > 0 {
					ch.curves = append(ch.curves, &curve{series: i, aspect: aspect(pn, metric, stat), points: points})
				}
			}
		}
	}
	if len(ch.curves) > 0 {
		c.annotate(ch, pn)
	}
	return ch
}

func aspect(pn panel, metric string, stat statistic) string {
	var words []string
	if len(pn.y) > 1 {
		name, _ := sweep.Split(metric)
		words = append(words, name)
	}
	if len(pn.stats) > 1 {
		words = append(words, stat.name)
	}
	return strings.Join(words, " ")
}

func (c *composer) points(cases []sweep.Case, metric string, stat statistic) []point {
	var points []point
	for _, one := range cases {
		row := one.Metric(metric)
		if !measured(row) {
			continue
		}
		if c.spec.percentiles {
			for i, step := range percentileSteps {
				if v := step.value(row); v.OK {
					points = append(points, point{x: float64(i), y: v.V, row: row})
				}
			}
			continue
		}
		v := stat.value(row)
		if !v.OK {
			continue
		}
		pt := point{y: v.V, low: row.CILow.V, high: row.CIHigh.V, row: row}
		pt.bounded = stat.name == median.name && row.CILow.OK && row.CIHigh.OK
		if pt.x, _ = one.Number(c.spec.x); c.spec.xMetric != "" {
			pt.x = one.Metric(c.spec.xMetric).Typical().V
		}
		points = append(points, pt)
	}
	return points
}

// comparable reports whether two panels show the same quantity.
func (ch *chart) comparable(other *chart) bool {
	a, b := ch.panel, other.panel
	sameUnit := ch.curves[0].points[0].row.Unit == other.curves[0].points[0].row.Unit
	return slices.Equal(a.y, b.y) || sameUnit && a.yLabel != "" && a.yLabel == b.yLabel
}

// chooseAxes gives comparable panels the same range, so that the eye can compare them.
func (c *composer) chooseAxes(ch *chart) {
	pn := ch.panel
	var xs, ys []float64
	for _, like := range sweep.Filter(c.charts, ch.comparable) {
		for _, cv := range like.curves {
			for _, pt := range cv.points {
				xs, ys = append(xs, pt.x), append(ys, pt.y)
				if pt.bounded {
					ys = append(ys, pt.low, pt.high)
				}
			}
		}
	}
	first := ch.curves[0].points[0].row
	name := cmp.Or(pn.yLabel, sweep.Capitalized(first.Metric))
	if stat := c.chosen(); pn.stats == nil && stat.name != median.name && !c.spec.percentiles {
		name += ", " + stat.name
	} else if len(pn.stats) == 1 {
		name += ", " + pn.stats[0].name
	}
	ch.y = valueAxis(name, first.Unit, ys, pn.scale)
	switch s := c.spec; {
	case s.dots():
		ch.x, ch.y = ch.y, c.caseAxis(ch)
	case s.percentiles:
		ch.x = percentileAxis()
	case s.xMetric != "":
		ch.x = valueAxis(sweep.Capitalized(s.xMetric), c.series[0][0].Metric(s.xMetric).Unit, xs, s.xScale)
	default:
		ch.x = columnAxis(s.x, xs, s.xScale)
	}
	ch.x.label = cmp.Or(c.spec.xLabel, ch.x.label)
}

// caseAxis names the cases of a chart of dots, from the top down.
func (c *composer) caseAxis(ch *chart) axis {
	var names []string
	for _, cv := range slices.Backward(ch.curves) {
		cv.points = cv.points[:1]
		cv.points[0].x = float64(len(names))
		names = append(names, strings.Trim(c.labels[cv.series]+", "+cv.aspect, ", "))
	}
	return namedAxis("", names)
}

// dress gives each curve its style, and returns the legend. With one series the styles tell metrics and statistics
// apart; with several they tell the series apart, and only the dashes are left for that.
func (c *composer) dress() []entry {
	var legend, aspects []entry
	own := c.wardrobe.choose(c.labels)
	for _, ch := range c.charts {
		for _, cv := range ch.curves {
			cv.style = styles[0]
			if ch.dots {
				continue
			}
			i := slices.IndexFunc(aspects, func(e entry) bool { return e.label == cv.aspect })
			if i < 0 && cv.aspect != "" {
				i = len(aspects)
				aspects = append(aspects, entry{cv.aspect, styles[i%maxSeries]})
			}
			switch {
			case len(c.series) > 1 && i >= 0:
				aspects[i].style = style{ink: grey, dashes: aspects[i].style.dashes}
				cv.style = own[cv.series]
				cv.style.dashes = aspects[i].style.dashes
			case i >= 0:
				cv.style = aspects[i].style
			default:
				cv.style = own[cv.series]
			}
		}
	}
	for i, label := range c.labels {
		if label != "" && c.draws(i) && !c.spec.dots() {
			legend = append(legend, entry{label, own[i]})
			if len(aspects) > 0 {
				legend[len(legend)-1].style.dashes = nil
			}
		}
	}
	if slices.ContainsFunc(c.charts, func(ch *chart) bool { return len(ch.models) > 0 }) {
		aspects = append(aspects, entry{"fit", style{ink: grey, model: true}})
	}
	return append(legend, aspects...)
}

func (c *composer) draws(series int) bool {
	return slices.ContainsFunc(c.charts, func(ch *chart) bool {
		return slices.ContainsFunc(ch.curves, func(cv *curve) bool { return cv.series == series })
	})
}
