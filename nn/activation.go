package nn

import (
	"math/rand/v2"

	"github.com/dacewdm/dacewdm/internal/kernel"
)

// ReLU returns v with its negative elements set to zero.
func (v Value) ReLU() Value { return v.graph.apply(relu{}, v.Cols(), true, v) }

type relu struct{}

func (relu) Forward(out *Matrix, in []*Matrix) {
	out.Resize(in[0].Rows)
	kernel.ReLU(out.Data, in[0].Data, in[0].Data)
}

func (relu) Backward(grads []*Matrix, outGrad, out *Matrix, _ []*Matrix) {
	kernel.ReLU(grads[0].Data, outGrad.Data, out.Data)
}

// GELU returns x·Φ(x) for each element, to within 0.003.
func (v Value) GELU() Value { return v.graph.Apply(&gelu{}, v.Cols(), v) }

// masked is the part of an op whose gradient is its output's times a factor for each element.
type masked struct{ slopes Matrix }

func (m *masked) resize(out, in *Matrix) {
	m.slopes.Cols = in.Cols
	m.slopes.Resize(in.Rows)
	out.Resize(in.Rows)
}

func (m *masked) Backward(grads []*Matrix, outGrad, _ *Matrix, _ []*Matrix) {
	clear(grads[0].Data)
	kernel.AddProduct(grads[0].Data, outGrad.Data, m.slopes.Data)
}

type gelu struct{ masked }

func (g *gelu) Forward(out *Matrix, in []*Matrix) {
	g.resize(out, in[0])
	kernel.GELU(out.Data, g.slopes.Data, in[0].Data)
}

// Dropout zeroes that share of v's elements in training, and scales up the rest.
func (v Value) Dropout(share float64) Value {
	if share == 0 {
		return v
	}
	return v.graph.Apply(&dropout{graph: v.graph, stream: uint64(v.graph.nextID), share: share}, v.Cols(), v)
}

type dropout struct {
	masked
	graph  *Graph
	stream uint64
	share  float64
}

func (d *dropout) Forward(out *Matrix, in []*Matrix) {
	if d.resize(out, in[0]); d.graph.Noise == 0 {
		copy(out.Data, in[0].Data)
		return
	}
	random := rand.NewPCG(d.graph.Noise, d.stream)
	factors, threshold := [2]float32{float32(1 / (1 - d.share)), 0}, uint64(d.share*(1<<16))
	var bits uint64
	for i := range d.slopes.Data {
		if bits >>= 16; i%4 == 0 {
			bits = random.Uint64()
		}
		d.slopes.Data[i] = factors[(bits&0xffff-threshold)>>63]
	}
	clear(out.Data)
	kernel.AddProduct(out.Data, in[0].Data, d.slopes.Data)
}
