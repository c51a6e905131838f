//go:build rig

package report

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fibench/results/figure"
	"fibench/results/internal/synthetic"
)

// Needs pdflatex with booktabs and pgf, and pdftotext.
func TestLaTeXCompilesAndPrintsLabels(t *testing.T) {
	set := fixture(t)
	set.Rows = append(set.Rows, synthetic.Labelled()...)
	dir, _ := write(t, set)
	dir = filepath.Join(dir, latexDir)
	if _, err := figure.Draw(dir, set.Rows, figure.Options{Formats: []figure.Format{figure.TeX}}); err != nil {
		t.Fatal(err)
	}
	const picture = `\documentclass{article}\usepackage{pgf}\begin{document}\input{lat-by-size.tex}\end{document}`
	if err := os.WriteFile(filepath.Join(dir, "picture.tex"), []byte(picture), 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	run := func(name string, args ...string) string {
		command := exec.CommandContext(ctx, name, args...)
		command.Dir = dir
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, out)
		}
		return string(out)
	}
	for _, name := range []string{"report", "picture"} {
		run("pdflatex", "-halt-on-error", "-interaction=nonstopmode", name)
		text := run("pdftotext", name+".pdf", "-")
		for _, label := range []string{"=1+1", "<b>", "(x)", "input{x}"} {
			if !strings.Contains(text, label) {
				t.Errorf("%s.pdf lacks %q", name, label)
			}
		}
	}
}
