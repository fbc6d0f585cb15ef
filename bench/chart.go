package main

import (
	"errors"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// panel is one chart of bars: a table's ratios to one rival.
type panel struct{ table, rival, title string }

var panels = []panel{
	{"file", bestPeer, "File to file, against the fastest single-machine peer"},
	{"cluster", bestFramework, "Two workers, against the faster of Dask and Spark"},
}

// chartFormats are the endings that --chart takes.
var chartFormats = []string{".svg", ".png"}

const (
	panelWidth = 5 * vg.Inch
	barPitch   = 22 // Points from one bar to the next.
)

var (
	fasterColor = color.RGBA{0x2b, 0x7b, 0xba, 0xff}
	slowerColor = color.RGBA{0xd9, 0x6b, 0x27, 0xff}
	meanColor   = color.RGBA{0x17, 0x3f, 0x5f, 0xff}
)

// bar is a ratio, which is 0 if either side has no time.
type bar struct {
	name  string
	ratio float64
	color color.Color
}

// bars returns one bar for each workload and one for their mean, or none if the report has no such ratio.
func (p panel) bars(rep report) (bars []bar) {
	i := slices.IndexFunc(rep.Tables, func(t table) bool { return t.Name == p.table })
	if i < 0 {
		return nil
	}
	t := rep.Tables[i]
	m := t.mean(p.rival)
	if m.Workloads == 0 {
		return nil
	}
	for _, r := range t.Rows {
		b := bar{r.Workload.Name, r.Ratios[p.rival], fasterColor}
		if b.ratio < 1 {
			b.color = slowerColor
		}
		bars = append(bars, b)
	}
	name := "geometric mean"
	if m.Workloads < len(t.Rows) {
		name = fmt.Sprintf("mean of %d of %d", m.Workloads, len(t.Rows))
	}
	return append(bars, bar{name, m.Ratio, meanColor})
}

// writeChart draws the panels side by side, on one scale.
func writeChart(path string, rep report) error {
	if path == "" {
		return nil
	}
	var plots []*plot.Plot
	var longest float64
	var lines int
	for _, p := range panels {
		if bars := p.bars(rep); bars != nil {
			drawn, err := plotBars(p.title, bars)
			if err != nil {
				return err
			}
			plots, longest, lines = append(plots, drawn), max(longest, drawn.X.Max), max(lines, len(bars))
		}
	}
	if len(plots) == 0 {
		return errors.New("--chart: the report has no ratio from file/ or cluster/")
	}
	canvas, err := draw.NewFormattedCanvas(panelWidth*vg.Length(len(plots)), vg.Length(lines+4)*barPitch, strings.TrimPrefix(filepath.Ext(path), "."))
	if err != nil {
		return err
	}
	page := draw.New(canvas)
	// A page in a dark theme would hide black text.
	page.SetColor(color.White)
	page.Fill(page.Path())
	const margin = 10
	tiles := draw.Tiles{Rows: 1, Cols: len(plots), PadX: margin, PadLeft: margin, PadRight: margin, PadTop: margin, PadBottom: margin}
	for i, p := range plots {
		p.X.Max = longest * 1.1 // Room for the longest bar's figure.
		p.Draw(tiles.At(page, i, 0))
	}
	var image strings.Builder
	if _, err := canvas.WriteTo(&image); err != nil {
		return err
	}
	// An SVG only names its font, and few browsers have this one. Arial has the same widths.
	const family = "font-family:Liberation Sans"
	return os.WriteFile(path, []byte(strings.ReplaceAll(image.String(), family, family+",Arial,sans-serif")), 0o666)
}

func plotBars(title string, bars []bar) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.Title.Padding = title, 8
	p.X.Label.Text = "Times as fast (the peer's time over mapmm's)"
	p.X.Tick.Marker = plot.TickerFunc(ratioTicks)
	p.Title.TextStyle.Font = sans(13)
	p.X.Label.TextStyle.Font, p.X.Tick.Label.Font, p.Y.Tick.Label.Font = sans(11), sans(11), sans(11)

	level, err := plotter.NewLine(plotter.XYs{{X: 1, Y: -0.6}, {X: 1, Y: float64(len(bars)) - 0.4}})
	if err != nil {
		return nil, err
	}
	level.Color, level.Dashes = color.Gray{0x70}, []vg.Length{3, 3}
	p.Add(level)

	var names []string
	var figures plotter.XYLabels
	for _, b := range slices.Backward(bars) {
		y := float64(len(names))
		drawn, err := plotter.NewBarChart(plotter.Values{b.ratio}, barPitch*0.7)
		if err != nil {
			return nil, err
		}
		drawn.Horizontal, drawn.XMin, drawn.Color, drawn.LineStyle.Width = true, y, b.color, 0
		p.Add(drawn)
		names = append(names, b.name)
		// The figure of a short bar stands clear of the line at 1.
		figures.XYs, figures.Labels = append(figures.XYs, plotter.XY{X: max(b.ratio, 1), Y: y}), append(figures.Labels, ratioText(b.ratio))
	}
	labels, err := plotter.NewLabels(figures)
	if err != nil {
		return nil, err
	}
	labels.Offset.X = 4
	for i := range labels.TextStyle {
		labels.TextStyle[i].Font, labels.TextStyle[i].YAlign = sans(11), text.YCenter
	}
	p.Add(labels)
	p.NominalY(names...)
	return p, nil
}

func sans(points font.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: points}
}

// ratioTicks marks at most ten whole ratios.
func ratioTicks(_, longest float64) (ticks []plot.Tick) {
	for x := 0; float64(x) <= longest; x += 1 + int(longest/10) {
		ticks = append(ticks, plot.Tick{Value: float64(x), Label: fmt.Sprintf("%d×", x)})
	}
	return ticks
}
