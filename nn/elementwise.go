package nn

import "github.com/dacewdm/dacewdm/internal/kernel"

// Add returns the sum of two values of the same shape.
func (v Value) Add(other Value) Value {
	mustMatch("the addend's width", other.Cols(), v.Cols())
	return v.graph.apply(sum{}, v.Cols(), true, v, other)
}

type sum struct{}

func (sum) Forward(out *Matrix, in []*Matrix) {
	mustMatch("the addend's row count", in[1].Rows, in[0].Rows)
	out.Resize(in[0].Rows)
	kernel.Sum(out.Data, in[0].Data, in[1].Data, 1)
}

// Backward shares the gradient's memory, unless the optimiser is going to write to it.
func (sum) Backward(grads []*Matrix, outGrad, _ *Matrix, in []*Matrix) {
	for i, grad := range grads {
		if grad != nil && in[i].weights == nil {
			grad.Data = outGrad.Data
		} else if grad != nil {
			copy(grad.Data, outGrad.Data)
		}
	}
}

// Times returns the product of two values of the same shape, element by element.
func (v Value) Times(other Value) Value {
	mustMatch("the factor's width", other.Cols(), v.Cols())
	return v.graph.apply(times{}, v.Cols(), true, v, other)
}

type times struct{}

func (times) Forward(out *Matrix, in []*Matrix) {
	mustMatch("the factor's row count", in[1].Rows, in[0].Rows)
	out.Resize(in[0].Rows)
	kernel.Times(out.Data, in[0].Data, in[1].Data)
}

func (times) Backward(grads []*Matrix, outGrad, _ *Matrix, in []*Matrix) {
	for i, grad := range grads {
		if grad != nil {
			kernel.Times(grad.Data, outGrad.Data, in[1-i].Data)
		}
	}
}

// Scale returns v times a constant.
func (v Value) Scale(factor float32) Value { return v.graph.apply(scale(factor), v.Cols(), true, v) }

type scale float32

func (s scale) Forward(out *Matrix, in []*Matrix) {
	out.Zero(in[0].Rows)
	kernel.AddScaled(out.Data, in[0].Data, float32(s))
}

func (s scale) Backward(grads []*Matrix, outGrad, _ *Matrix, _ []*Matrix) {
	clear(grads[0].Data)
	kernel.AddScaled(grads[0].Data, outGrad.Data, float32(s))
}

// Columns returns those of v from start up to end.
func (v Value) Columns(start, end int) Value {
	return v.graph.apply(columns(start), end-start, true, v)
}

type columns int

func (c columns) Forward(out *Matrix, in []*Matrix) {
	out.Resize(in[0].Rows)
	for i := range out.Rows {
		copy(out.Row(i), in[0].Row(i)[c:][:out.Cols])
	}
}

func (c columns) Backward(grads []*Matrix, outGrad, _ *Matrix, _ []*Matrix) {
	clear(grads[0].Data)
	for i := range outGrad.Rows {
		copy(grads[0].Row(i)[c:], outGrad.Row(i))
	}
}

// Concat returns the values side by side.
func Concat(values ...Value) Value {
	if len(values) == 1 {
		return values[0]
	}
	cols := 0
	for _, v := range values {
		cols += v.Cols()
	}
	return values[0].graph.apply(concat{}, cols, true, values...)
}

type concat struct{}

func (concat) Forward(out *Matrix, in []*Matrix) {
	out.Resize(in[0].Rows)
	at := 0
	for _, part := range in {
		mustMatch("a part's row count", part.Rows, out.Rows)
		for i := range out.Rows {
			copy(out.Row(i)[at:], part.Row(i))
		}
		at += part.Cols
	}
}

func (concat) Backward(grads []*Matrix, outGrad, _ *Matrix, in []*Matrix) {
	at := 0
	for p, grad := range grads {
		for i := 0; grad != nil && i < grad.Rows; i++ {
			copy(grad.Row(i), outGrad.Row(i)[at:])
		}
		at += in[p].Cols
	}
}
