package nn

import (
	"math"
	"slices"

	"github.com/dacewdm/dacewdm/internal/kernel"
)

// LayerNorm scales each row to mean 0 and variance 1, and then by a learned gain and bias.
type LayerNorm struct{ Gain, Bias *Param }

// NewLayerNorm makes the parameters name.gain, which is held less 1, and name.bias.
func NewLayerNorm(p *Params, name string, width int) LayerNorm {
	return LayerNorm{p.New(name+".gain", 1, width, 0), p.New(name+".bias", 1, width, 0)}
}

// Forward applies the layer.
func (l LayerNorm) Forward(x Value) Value {
	return x.graph.Apply(&layerNorm{}, x.Cols(), x, x.graph.Param(l.Gain), x.graph.Param(l.Bias))
}

type layerNorm struct {
	normal  Matrix
	scales  []float32
	ones    []float32
	scratch []float32
}

func (l *layerNorm) Forward(out *Matrix, in []*Matrix) {
	x, gain, bias := in[0], in[1].Data, in[2].Data
	if l.ones == nil {
		l.ones, l.scratch, l.normal.Cols = slices.Repeat([]float32{1}, x.Cols), make([]float32, x.Cols), x.Cols
	}
	out.Resize(x.Rows)
	l.normal.Zero(x.Rows)
	l.scales = l.scales[:0]
	width := float32(x.Cols)
	for i := range x.Rows {
		centred, normal, row := l.scratch, l.normal.Row(i), out.Row(i)
		copy(centred, x.Row(i))
		kernel.AddScaled(centred, l.ones, -kernel.Dot(centred, l.ones)/width)
		scale := float32(1 / math.Sqrt(float64(kernel.Dot(centred, centred)/width)+1e-5))
		l.scales = append(l.scales, scale)
		kernel.AddScaled(normal, centred, scale)
		copy(row, bias)
		kernel.AddScaled(row, normal, 1)
		kernel.AddProduct(row, normal, gain)
	}
}

func (l *layerNorm) Backward(grads []*Matrix, outGrad, _ *Matrix, in []*Matrix) {
	if gain := grads[1]; gain != nil {
		clear(gain.Data)
		for i := range outGrad.Rows {
			kernel.AddProduct(gain.Data, outGrad.Row(i), l.normal.Row(i))
		}
	}
	if grads[2] != nil {
		sumRows(grads[2].Data, outGrad)
	}
	if grads[0] == nil {
		return
	}
	clear(grads[0].Data)
	width := float32(outGrad.Cols)
	for i, scale := range l.scales {
		d, normal, row := l.scratch, l.normal.Row(i), grads[0].Row(i)
		copy(d, outGrad.Row(i))
		kernel.AddProduct(d, outGrad.Row(i), in[1].Data)
		kernel.AddScaled(row, d, scale)
		kernel.AddScaled(row, l.ones, -scale*kernel.Dot(d, l.ones)/width)
		kernel.AddScaled(row, normal, -scale*kernel.Dot(d, normal)/width)
	}
}
