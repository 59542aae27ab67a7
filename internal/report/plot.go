package report

import (
	"bytes"
	"cmp"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/dacewdm/dacewdm/integration"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

// The colours are Okabe and Ito's, which stay apart for colour-blind readers.
var (
	grey    = color.NRGBA{0x66, 0x66, 0x66, 0xff}
	faint   = color.NRGBA{0xe6, 0xe6, 0xe6, 0xff}
	palette = []color.NRGBA{grey, {0x00, 0x9e, 0x73, 0xff}, {0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0xe6, 0x9f, 0x00, 0xff}}
	dashes  = []vg.Length{5, 3}
)

func newLogPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	p.X.Scale, p.Y.Scale, p.X.Tick.Marker, p.Y.Tick.Marker = plot.LogScale{}, plot.LogScale{}, logTicks{}, logTicks{}
	for _, f := range []*font.Font{
		&p.Title.TextStyle.Font, &p.Legend.TextStyle.Font,
		&p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font, &p.X.Tick.Label.Font, &p.Y.Tick.Label.Font,
	} {
		f.Variant = "Sans"
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = faint, faint
	p.Add(grid)
	return p
}

// logTicks labels more steps of a decade, the fewer decades there are.
type logTicks struct{}

func (logTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	steps := []float64{1}
	if high/low < 9 {
		steps = []float64{1, 1.2, 1.5, 2, 3, 4, 5, 7}
	} else if high/low < 200 {
		steps = []float64{1, 2, 5}
	}
	for decade := int(math.Floor(math.Log10(low))); math.Pow10(decade) <= high; decade++ {
		for _, step := range steps {
			if at := step * math.Pow10(decade); low <= at && at <= high {
				ticks = append(ticks, plot.Tick{Value: at, Label: strconv.FormatFloat(at, 'f', -1, 32)})
			}
		}
	}
	return ticks
}

// render draws the plot, with its legend in a margin of that width on the right.
func render(p *plot.Plot, legend *plot.Legend, width, height, margin vg.Length) ([]byte, error) {
	canvas := vgsvg.New(width+margin, height)
	area := draw.New(canvas)
	area.FillPolygon(color.White, []vg.Point{{}, {X: width + margin}, {X: width + margin, Y: height}, {Y: height}})
	p.Draw(draw.Crop(area, 4, -margin-8, 4, -4))
	if legend != nil {
		legend.Draw(draw.Crop(area, width, 0, 0, -24))
	}
	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	return svg.Bytes(), err
}

// series is a contender's points, grouped by size.
type series struct {
	name  string
	sizes [][]integration.Point
}

func groupPoints(points []integration.Point) (all []series) {
	for _, point := range points {
		at := slices.IndexFunc(all, func(s series) bool { return s.name == point.Contender })
		if at < 0 {
			at, all = len(all), append(all, series{name: point.Contender})
		}
		s := &all[at]
		if len(s.sizes) == 0 || s.sizes[len(s.sizes)-1][0].Size != point.Size {
			s.sizes = append(s.sizes, nil)
		}
		s.sizes[len(s.sizes)-1] = append(s.sizes[len(s.sizes)-1], point)
	}
	return all
}

type statistic struct {
	name string
	of   func(integration.Point) float64
}

var statistics = []statistic{
	{"median", func(p integration.Point) float64 { return p.Median }},
	{"p95", func(p integration.Point) float64 { return p.P95 }},
}

// overSeeds returns the statistic's least, median and greatest value.
func (s statistic) overSeeds(seeds []integration.Point) (low, middle, high float64) {
	values := make([]float64, len(seeds))
	for i, point := range seeds {
		values[i] = max(s.of(point), 1)
	}
	slices.Sort(values)
	return values[0], wdm.Quantile(values, 0.5), values[len(values)-1]
}

// curvePlot gives a base the same colour plain and joined to the first encoder: dashed without the encoder, solid with it.
func curvePlot(all []series, stat statistic) ([]byte, error) {
	p := newLogPlot("", "training queries", stat.name+" q-error")
	legend := p.Legend
	legend.Top, legend.Left, legend.Padding = true, true, 4
	var families []string
	var first string
	width := vg.Length(3.4) // each joined line is thinner than the last, so that it does not hide one that it lies on
	for _, s := range all {
		family, encoder, joined := strings.Cut(s.name, "+")
		if first = cmp.Or(first, encoder); joined && encoder != first {
			family = s.name
		}
		if !slices.Contains(families, family) {
			families = append(families, family)
		}
		shade := palette[slices.Index(families, family)%len(palette)]
		var middles, outline plotter.XYs
		for _, seeds := range s.sizes {
			size := float64(seeds[0].Size)
			low, middle, high := stat.overSeeds(seeds)
			middles = append(middles, plotter.XY{X: size, Y: middle})
			outline = slices.Concat(plotter.XYs{{X: size, Y: low}}, outline, plotter.XYs{{X: size, Y: high}})
		}
		band := &plotter.Polygon{XYs: []plotter.XYs{outline}, Color: color.NRGBA{shade.R, shade.G, shade.B, 0x28}}
		line := &plotter.Line{XYs: middles, LineStyle: draw.LineStyle{Color: shade, Width: 1.3, Dashes: dashes}}
		if joined {
			line.Dashes, line.Width, width = nil, width, max(width/2, 1.2)
		}
		p.Add(band, line, &plotter.Scatter{XYs: middles, GlyphStyle: draw.GlyphStyle{Color: shade, Radius: 2, Shape: draw.CircleGlyph{}}})
		legend.Add(s.name, line)
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = p.X.Min/1.1, p.X.Max*1.1, 1, p.Y.Max*1.05
	return render(p, &legend, 380, 260, 130)
}

// mostDots keeps a scatter plot's file small. Beyond it, every n-th query is drawn.
const mostDots = 1500

func scatterPlot(point integration.Point, test []workload.Query) ([]byte, error) {
	p := newLogPlot(point.Contender, "actual ms", "predicted ms")
	var dots plotter.XYs
	for i := 0; i < len(test); i += 1 + (len(test)-1)/mostDots {
		dots = append(dots, plotter.XY{X: test[i].Measured.Millis, Y: point.Predicted[i]})
	}
	left, right, bottom, top := plotter.XYRange(dots)
	low, high := min(left, bottom)/1.5, max(right, top)*1.5
	p.Add(&plotter.Line{XYs: plotter.XYs{{X: low, Y: low}, {X: high, Y: high}}, LineStyle: draw.LineStyle{Color: grey, Width: 0.7}},
		&plotter.Scatter{XYs: dots, GlyphStyle: draw.GlyphStyle{Color: color.NRGBA{0x00, 0x72, 0xb2, 0x50}, Radius: 1.3, Shape: draw.CircleGlyph{}}})
	return render(p, nil, 240, 240, 0)
}
