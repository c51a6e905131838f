// Package figure draws the figures of an evaluation from summary rows alone.
//
// Each benchmark has its figures in a catalogue, and any other gets a default. Series are told apart by whichever
// columns vary, and differ in colour, marker and dashes. The same rows always give the same bytes.
package figure

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"fibench/results"
	"fibench/results/internal/sweep"
)

// A Format is a kind of file, named as its extension.
type Format string

// PDF and SVG embed their font. TeX is a pgf picture to \input, set in the document's own sans-serif font.
const (
	PNG Format = "png"
	PDF Format = "pdf"
	SVG Format = "svg"
	TeX Format = "tex"
)

// Options change what is drawn and how. The zero value suits a run directory.
type Options struct {
	Formats []Format // that Draw writes; PNG and PDF if empty
	Narrow  bool     // as wide as one column of two (85 mm), not the text of a page (150 mm)
	NoTitle bool     // for a figure that gets a caption

	// Statistic is "median", "mean", "min" or "p99". If empty it is the median, or the mean of a row that has none.
	Statistic string
	// Group names the columns that may differ within one figure. Each value of any other gets a figure of its own.
	Group []string
	// Label names the columns that the legend shows. More are added if it takes more to tell the series apart.
	Label []string
	// Rename replaces whole entries of the legend, each of which some figure must have.
	Rename map[string]string
}

// A Figure is ready to be rendered. All its text is plain.
type Figure struct {
	Benchmark string
	Name      string   // unique among the figures of a Plan, and safe in a path or a LaTeX label
	Title     string   // what is shown, and for which constant columns
	Caption   string   // a few sentences, starting with the title
	Notes     []string // caveats, which are also printed on the figure

	heading, subheading string
	charts              []*chart
	legend              []entry
	narrow, noTitle     bool
}

// Draw writes the figures of the rows into dir, which is made if need be, and returns the paths of the files.
func Draw(dir string, rows []results.Row, options Options) ([]string, error) {
	figures, err := Plan(rows, options)
	if err != nil {
		return nil, err
	}
	if len(options.Formats) == 0 {
		options.Formats = []Format{PNG, PDF}
	}
	var paths []string
	for _, f := range figures {
		for _, format := range options.Formats {
			path, err := f.Save(dir, format)
			if err != nil {
				return paths, err
			}
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// Save renders the figure into dir, which is made if need be, and returns the path of the file.
func (f *Figure) Save(dir string, format Format) (string, error) {
	data, err := f.Render(format)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	path := filepath.Join(dir, f.Name+"."+string(format))
	return path, os.WriteFile(path, data, 0o666)
}

// maxBenchmarks bounds the work that a file can ask for.
const maxBenchmarks = 100

// Plan returns the figures that the rows have data for.
func Plan(rows []results.Row, options Options) ([]*Figure, error) {
	if !slices.Contains([]string{"", "median", "mean", "min", "p99"}, options.Statistic) {
		return nil, fmt.Errorf("cannot draw the statistic %q: choose median, mean, min or p99", options.Statistic)
	}
	benchmarks := sweep.Benchmarks(rows)
	if len(benchmarks) > maxBenchmarks {
		return nil, fmt.Errorf("the rows name %d benchmarks, and at most %d can be drawn: filter them", len(benchmarks), maxBenchmarks)
	}
	var figures []*Figure
	in := studio{options, wardrobe{}, map[string]bool{}}
	for _, b := range benchmarks {
		if err := checkUnits(b); err != nil {
			return nil, err
		}
		figures = append(figures, planBenchmark(b, in)...)
	}
	for _, old := range slices.Sorted(maps.Keys(options.Rename)) {
		if !in.entries[old] {
			const mostNamed = 30
			entries := slices.Sorted(maps.Keys(in.entries))
			return nil, fmt.Errorf("no legend has the entry %q to rename: choose from %q", old, entries[:min(len(entries), mostNamed)])
		}
	}
	names := sweep.Names{}
	for _, f := range figures {
		f.Name = names.Unique(f.Name)
	}
	return figures, nil
}

func checkUnits(b sweep.Benchmark) error {
	unitOf := map[string]string{}
	for _, c := range b.Cases {
		for _, row := range c {
			if !row.Typical().OK {
				continue
			}
			if unit, seen := unitOf[row.Metric]; seen && unit != row.Unit {
				return fmt.Errorf("%q of %q comes in both %q and %q, which cannot share an axis: convert one, or filter by unit",
					row.Metric, b.Name, unit, row.Unit)
			}
			unitOf[row.Metric] = row.Unit
		}
	}
	return nil
}
