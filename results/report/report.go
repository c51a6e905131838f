// Package report turns results into one self-contained web page, and into figures and tables for LaTeX.
package report

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"fibench/results"
	"fibench/results/figure"
	"fibench/results/internal/sweep"
)

// Options change what a report shows.
type Options struct {
	Title   string
	Figures figure.Options // its Formats and NoTitle are not used
}

// Write writes report.html and the directory latex into dir, which is made if need be, and returns the page's path.
// The same set always gives the same bytes.
func Write(dir string, set results.Set, options Options) (string, error) {
	doc, err := compose(set, options)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Join(dir, latexDir), 0o777); err != nil {
		return "", err
	}
	if err := doc.writeLaTeX(filepath.Join(dir, latexDir)); err != nil {
		return "", err
	}
	page := filepath.Join(dir, "report.html")
	return page, doc.writeHTML(page)
}

// A document is the content of a report in plain text.
type document struct {
	Title    string
	Overview string
	Warnings []string
	Notes    []caveat // on cases that ran
	Missing  []caveat // why cases were skipped or failed
	Chapters []chapter
	Runs     []runFacts
	Testbeds []*table
	Method   []string
}

// A chapter is one benchmark.
type chapter struct {
	Benchmark, Title string
	Figures          []*figure.Figure
	Summaries        []*table
	Details          []*table
	LeftOut          int // tables
}

var chapterTitles = map[string]string{
	"lat": "Latency", "bw": "Bandwidth", "rate": "Message rate", "reg": "Memory registration",
	"progress": "Data progress", "wait": "Wait sets and poll sets", "control": "Control progress", "mcast": "Multicast",
}

// maxDetails bounds the tables of one benchmark.
const maxDetails = 24

func compose(set results.Set, options Options) (*document, error) {
	options.Figures.NoTitle = true
	figures, err := figure.Plan(set.Rows, options.Figures)
	if err != nil {
		return nil, err
	}
	benchmarks := sweep.Benchmarks(set.Rows)
	doc := &document{
		Title: cmp.Or(options.Title, "Fabric benchmark report"), Overview: overview(benchmarks), Warnings: set.Warnings(),
		Runs: runs(set.Sources), Testbeds: testbeds(set.Sources), Method: method(set.Rows),
	}
	tables := slices.Clone(doc.Testbeds)
	for _, b := range benchmarks {
		notes, missing := caveats(b)
		doc.Notes, doc.Missing = append(doc.Notes, notes...), append(doc.Missing, missing...)
		c := chapter{Benchmark: b.Name, Title: cmp.Or(chapterTitles[b.Name], b.Name), Summaries: summaries(b)}
		c.Figures = sweep.Filter(figures, func(f *figure.Figure) bool { return f.Benchmark == b.Name })
		c.Details, c.LeftOut = details(b)
		doc.Chapters, tables = append(doc.Chapters, c), slices.Concat(tables, c.Summaries, c.Details)
	}
	names := sweep.Names{}
	for _, t := range tables {
		t.Name = names.Unique(t.Name)
	}
	return doc, nil
}
