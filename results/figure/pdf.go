package figure

import (
	"bytes"
	"image"
	"image/color"
	"io"
	"math"
	"strings"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// pdfCanvas stands in for gonum's vgpdf, which garbles µ and all else beyond ASCII, embeds the whole font, and stamps
// the time into the file. It draws straight lines and text.
type pdfCanvas struct {
	doc    *fpdf.Fpdf
	height float64
}

func newPDFCanvas(width, height vg.Length) *pdfCanvas {
	doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: width.Points(), Ht: height.Points()}})
	doc.SetCatalogSort(true)
	doc.SetCreationDate(time.Unix(0, 0).UTC())
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	doc.AddUTF8FontFromBytes("LiberationSans", "", fontData())
	doc.AddPage()
	doc.SetLineJoinStyle("round")
	return &pdfCanvas{doc, height.Points()}
}

// place converts to fpdf's coordinates, which run downwards.
func (c *pdfCanvas) place(p vg.Point) (x, y float64) { return p.X.Points(), c.height - p.Y.Points() }

func (c *pdfCanvas) SetLineWidth(width vg.Length) { c.doc.SetLineWidth(width.Points()) }

func (c *pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	dashes := make([]float64, len(pattern))
	for i, length := range pattern {
		dashes[i] = length.Points()
	}
	c.doc.SetDashPattern(dashes, offset.Points())
}

func (c *pdfCanvas) SetColor(ink color.Color) {
	n := color.NRGBAModel.Convert(ink).(color.NRGBA)
	c.doc.SetDrawColor(int(n.R), int(n.G), int(n.B))
	c.doc.SetFillColor(int(n.R), int(n.G), int(n.B))
	c.doc.SetTextColor(int(n.R), int(n.G), int(n.B))
	c.doc.SetAlpha(float64(n.A)/math.MaxUint8, "Normal")
}

func (c *pdfCanvas) Rotate(radians float64) { c.doc.TransformRotate(radians*180/math.Pi, 0, c.height) }
func (c *pdfCanvas) Translate(p vg.Point)   { c.doc.TransformTranslate(p.X.Points(), -p.Y.Points()) }
func (c *pdfCanvas) Scale(x, y float64)     { c.doc.TransformScale(100*x, 100*y, 0, c.height) }
func (c *pdfCanvas) Push()                  { c.doc.TransformBegin() }
func (c *pdfCanvas) Pop()                   { c.doc.TransformEnd() }
func (c *pdfCanvas) Stroke(path vg.Path)    { c.trace(path, "D") }
func (c *pdfCanvas) Fill(path vg.Path)      { c.trace(path, "F") }

func (c *pdfCanvas) trace(path vg.Path, operation string) {
	for _, part := range path {
		switch part.Type {
		case vg.MoveComp:
			c.doc.MoveTo(c.place(part.Pos))
		case vg.LineComp:
			c.doc.LineTo(c.place(part.Pos))
		case vg.CloseComp:
			c.doc.ClosePath()
		default:
			c.doc.SetErrorf("a PDF figure cannot hold curved paths")
		}
	}
	c.doc.DrawPath(operation)
}

func (c *pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	c.doc.SetFont("LiberationSans", "", face.Font.Size.Points())
	x, y := c.place(at)
	c.doc.Text(x, y, strings.Map(func(r rune) rune {
		if !inFont(face, r) {
			return '?'
		}
		return r
	}, text))
}

func (c *pdfCanvas) DrawImage(vg.Rectangle, image.Image) {
	c.doc.SetErrorf("a PDF figure cannot hold images")
}

func (c *pdfCanvas) WriteTo(w io.Writer) (int64, error) {
	var data bytes.Buffer
	if err := c.doc.Output(&data); err != nil {
		return 0, err
	}
	return data.WriteTo(w)
}
