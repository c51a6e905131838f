package report

import (
	"bufio"
	_ "embed"
	"encoding/base64"
	"errors"
	"html/template"
	"os"

	"fibench/results/figure"
)

//go:embed page.html
var pageSource string

func (d *document) writeHTML(path string) error {
	page, err := template.New("page").Funcs(template.FuncMap{"image": image}).Parse(pageSource)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	return errors.Join(page.Execute(out, d), out.Flush(), file.Close())
}

// image embeds a figure as an image and not inline, since each has its own subset of the font under one name.
func image(f *figure.Figure) (template.URL, error) {
	svg, err := f.Render(figure.SVG)
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg)), err
}
