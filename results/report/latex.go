package report

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fibench/results/figure"
	"fibench/results/internal/tex"
)

const latexDir = "latex"

const (
	floatRows = 36 // leaves room on a page for the caption and notes
	// maxFloats bounds the parts of one table.
	maxFloats = 12
	// maxLaTeXCaveats bounds each list in report.tex.
	maxLaTeXCaveats = 200
)

const preamble = `% Compile with pdflatex. To use a figure or table in another document, load booktabs and graphicx, add this
% directory to \graphicspath, and \input its file.
\documentclass[a4paper]{article}
\usepackage[margin=28mm]{geometry}
\usepackage{booktabs}
\usepackage{graphicx}
\sloppy
\ifdefined\pdfsuppresswarningpagegroup\pdfsuppresswarningpagegroup=1\fi
\begin{document}
`

// writeLaTeX writes a file to \input for each figure and table, and report.tex, which holds them all.
func (d *document) writeLaTeX(dir string) error {
	files := map[string]string{"method.tex": paragraphs(d.Method)}
	var main strings.Builder
	fmt.Fprintf(&main, "%s\\begin{center}\\LARGE %s\\end{center}\n%s\n\n", preamble, tex.Escape(d.Title), tex.Escape(d.Overview))
	main.WriteString("\\section{Method and testbed}\n\\input{method}\n")
	input := func(name, source string) {
		files[name+".tex"] = source
		fmt.Fprintf(&main, "\\input{%s}\n", name)
	}
	for _, t := range d.Testbeds {
		input("table-"+t.Name, t.latex())
		main.WriteString("\\clearpage\n")
	}
	for _, c := range d.Chapters {
		fmt.Fprintf(&main, "\\section{%s}\n", tex.Escape(c.Title))
		for _, f := range c.Figures {
			if _, err := f.Save(dir, figure.PDF); err != nil {
				return err
			}
			input("figure-"+f.Name, figureLaTeX(f))
		}
		for _, t := range c.Summaries {
			input("table-"+t.Name, t.latex())
		}
		for _, t := range c.Details {
			main.WriteString("\\clearpage\n") // LaTeX holds only so many floats
			input("table-"+t.Name, t.latex())
		}
		main.WriteString("\\clearpage\n")
	}
	main.WriteString(list("Warnings", append(slices.Clone(d.Warnings), caveatLines(d.Notes)...)))
	main.WriteString(list("Skipped and failed", caveatLines(d.Missing)))
	files["report.tex"] = main.String() + "\\end{document}\n"
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(files[name]), 0o666); err != nil {
			return err
		}
	}
	return nil
}

func paragraphs(texts []string) string {
	var b strings.Builder
	for _, text := range texts {
		b.WriteString(tex.Escape(text) + "\n\n")
	}
	return b.String()
}

func caveatLines(caveats []caveat) []string {
	var lines []string
	for _, c := range caveats {
		lines = append(lines, fmt.Sprintf("%s, %s (%s): %s", c.Benchmark, c.Count, c.Status, sentence(c.Note)))
	}
	return lines
}

func list(title string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	if more := len(items) - maxLaTeXCaveats; more > 0 {
		items = append(items[:maxLaTeXCaveats], fmt.Sprintf("report.html lists %d more.", more))
	}
	var b strings.Builder
	for _, item := range items {
		b.WriteString("\\item " + tex.Escape(item) + "\n")
	}
	return "\\section{" + title + "}\n\\begin{itemize}\n" + b.String() + "\\end{itemize}\n"
}

// fitted sets content at its own size, so that all type is equally large, unless it is wider than the line.
func fitted(content string) string {
	return "\\sbox0{" + content + "}%\n\\ifdim\\wd0>\\linewidth\\resizebox{\\linewidth}{!}{\\usebox0}\\else\\usebox0\\fi\n"
}

func caption(title, text, label string) string {
	return fmt.Sprintf("\\caption[{%s}]{%s}\n\\label{%s}\n", tex.Escape(title), tex.Escape(text), label)
}

func figureLaTeX(f *figure.Figure) string {
	return "\\begin{figure}[htbp]\n\\centering\n" + fitted("\\includegraphics{"+f.Name+".pdf}") +
		caption(f.Title, f.Caption, "fig:"+f.Name) + "\\end{figure}\n"
}

// latex returns as many floats as the rows need, each ending with a whole series if it can.
func (t *table) latex() string {
	var b strings.Builder
	rows, notes := t.Rows(), t.Notes
	for part, from := 1, 0; from < len(rows) && part <= maxFloats; part++ {
		to := min(from+floatRows, len(rows))
		for end := to; to < len(rows) && end > from+floatRows/2; end-- {
			if t.starts[end] {
				to = end
				break
			}
		}
		title, text, label := t.Title, t.Caption, "tab:"+t.Name
		if part > 1 {
			title, text, label = title+", continued", title+", continued.", fmt.Sprint(label, ":", part)
		}
		if part == maxFloats && to < len(rows) {
			notes = append(slices.Clone(notes), fmt.Sprintf("The lines after the first %d are left out: filter the rows.", to))
		}
		b.WriteString("\\begin{table}[htbp]\n\\centering\n" + caption(title, text, label) + "\\smallskip\\small\n" + fitted(t.tabular(rows, from, to)))
		if len(notes) > 0 {
			b.WriteString("\\par\\smallskip\\footnotesize\\raggedright\n" + paragraphs(notes))
		}
		b.WriteString("\\end{table}\n")
		from = to
	}
	return b.String()
}

// longCell is the number of characters past which a column wraps its text.
const longCell = 60

func (t *table) tabular(rows [][]cell, from, to int) string {
	var alignment string
	var titles, units []string
	for _, column := range t.Columns {
		switch {
		case slices.ContainsFunc(column.Cells, func(cell string) bool { return len(cell) > longCell }):
			alignment += `p{0.6\linewidth}`
		case column.Left:
			alignment += "l"
		default:
			alignment += "r"
		}
		if titles, units = append(titles, column.Title), append(units, ""); column.Unit != "" {
			units[len(units)-1] = "(" + column.Unit + ")"
		}
	}
	var b strings.Builder
	line := func(cells []string) {
		for i := range cells {
			cells[i] = tex.Escape(cells[i])
		}
		b.WriteString(strings.Join(cells, " & ") + " \\\\\n")
	}
	b.WriteString("\\begin{tabular}{" + alignment + "}\n\\toprule\n")
	if line(titles); strings.Join(units, "") != "" {
		line(units)
	}
	b.WriteString("\\midrule\n")
	for _, row := range rows[from:to] {
		cells := make([]string, len(row))
		for i, c := range row {
			cells[i] = c.Text
		}
		line(cells)
	}
	return b.String() + "\\bottomrule\n\\end{tabular}"
}
