package nn

import (
	"math"
	"slices"

	"github.com/dacewdm/dacewdm/internal/kernel"
)

// Attention is attention over a tree in pre-order: row i of the queries sees only span i of
// the keys and values. It costs the sum of the spans' lengths: there is no mask to pay for.
type Attention struct {
	Spans *[]Span
	Scale float32 // of the scores
	Heads int     // each takes an equal part of the columns; 0 means 1

	// If Depths is set, it has each key's depth, and Bias is added to the scores. Bias has a column
	// for each head, and a row for each distance below a span's first key. Its last row is for all farther.
	Depths *[]int
	Bias   Value
}

// Apply returns softmax(scale · query·keyᵀ + bias) · value.
func (a Attention) Apply(query, key, value Value) Value {
	mustMatch("the key's width", key.Cols(), query.Cols())
	a.Heads = max(a.Heads, 1)
	inputs := []Value{query, key, value}
	if a.Depths != nil {
		inputs = append(inputs, a.Bias)
	}
	return query.graph.Apply(&attention{Attention: a}, value.Cols(), inputs...)
}

type attention struct {
	Attention
	weights []float32
}

func (a *attention) part(m *Matrix, row, head int) []float32 {
	width := m.Cols / a.Heads
	return m.Data[row*m.Cols+head*width:][:width]
}

func (a *attention) bias(table *Matrix, span Span, key, head int) *float32 {
	return &table.Row(min((*a.Depths)[key]-(*a.Depths)[span.Start], table.Rows-1))[head]
}

// weigh is run again for the gradient: keeping every weight would take memory quadratic in a deep plan's size.
func (a *attention) weigh(in []*Matrix, i, head int) []float32 {
	span, query := (*a.Spans)[i], a.part(in[0], i, head)
	if a.weights = a.weights[:0]; span.End-span.Start == 1 {
		a.weights = append(a.weights, 1)
		return a.weights
	}
	for j := span.Start; j < span.End; j++ {
		score := a.Scale * kernel.Dot(query, a.part(in[1], j, head))
		if a.Depths != nil {
			score += *a.bias(in[3], span, j, head)
		}
		a.weights = append(a.weights, score)
	}
	softmax(a.weights)
	return a.weights
}

func (a *attention) Forward(out *Matrix, in []*Matrix) {
	mustMatch("the query's row count", in[0].Rows, len(*a.Spans))
	out.Zero(in[0].Rows)
	for i, span := range *a.Spans {
		for head := range a.Heads {
			sum := a.part(out, i, head)
			for j, weight := range a.weigh(in, i, head) {
				kernel.AddScaled(sum, a.part(in[2], span.Start+j, head), weight)
			}
		}
	}
}

func (a *attention) Backward(grads []*Matrix, outGrad, out *Matrix, in []*Matrix) {
	for _, grad := range grads {
		if grad != nil {
			clear(grad.Data)
		}
	}
	for i := range *a.Spans {
		for head := range a.Heads {
			a.backHead(grads, a.part(outGrad, i, head), a.part(out, i, head), in, i, head)
		}
	}
}

func (a *attention) backHead(grads []*Matrix, outGrad, out []float32, in []*Matrix, i, head int) {
	span, average := (*a.Spans)[i], kernel.Dot(outGrad, out)
	for j, weight := range a.weigh(in, i, head) {
		j += span.Start
		if grads[2] != nil {
			kernel.AddScaled(a.part(grads[2], j, head), outGrad, weight)
		}
		if weight == 1 { // a lone key's score has no effect
			continue
		}
		score := weight * (kernel.Dot(outGrad, a.part(in[2], j, head)) - average)
		if grads[0] != nil {
			kernel.AddScaled(a.part(grads[0], i, head), a.part(in[1], j, head), a.Scale*score)
		}
		if grads[1] != nil {
			kernel.AddScaled(a.part(grads[1], j, head), a.part(in[0], i, head), a.Scale*score)
		}
		if a.Depths != nil && grads[3] != nil {
			*a.bias(grads[3], span, j, head) += score
		}
	}
}

func softmax(scores []float32) {
	const negligible = -30 // below it, a weight would turn gradients denormal, which is slow
	highest, total := slices.Max(scores), float32(0)
	for i, score := range scores {
		scores[i] = float32(math.Exp(float64(max(score-highest, negligible))))
		total += scores[i]
	}
	for i := range scores {
		scores[i] /= total
	}
}
