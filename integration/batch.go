package integration

import (
	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/wdm"
)

// batch is the inputs of one graph.
type batch struct {
	head      Head
	roots     []int // each example's first row
	prior, h2 nn.Matrix
	gains     nn.Matrix // for each element of prior
	terms     [bearings]nn.Sparse
	formulas  []*fitted.Formula
	base      wdm.Batch // nil unless the graph reads it
}

func newBatch(c *config) *batch {
	outputs := nn.Matrix{Cols: c.Head.outputs()}
	return &batch{head: c.Head, prior: outputs, gains: outputs, h2: nn.Matrix{Cols: c.EncoderWidth}}
}

func (b *batch) reset() {
	b.roots, b.formulas = b.roots[:0], b.formulas[:0]
	b.prior.Resize(0)
	b.gains.Resize(0)
	b.h2.Resize(0)
	for bearing := range b.terms {
		b.terms[bearing].Reset()
	}
	if b.base != nil {
		b.base.Reset()
	}
}

func (b *batch) add(e *example, gain float32) {
	b.roots, b.formulas = append(b.roots, b.prior.Rows), append(b.formulas, &e.formula)
	b.prior.Append(e.prior...)
	b.gains.Repeat(gain, b.prior.Rows-b.gains.Rows)
	if b.h2.Cols > 0 {
		b.h2.Append(e.h2...)
	}
	for bearing := range b.terms {
		b.terms[bearing].Append(&e.terms[bearing])
	}
	if b.base != nil {
		b.base.Add(e.input, b.head.scope())
	}
}

// runner is a network's forward pass over one batch.
type runner struct {
	*batch
	*nn.Program
	outputs  nn.Value
	solution fitted.Solution // of the last call to logMillis
}

func (n network) newRunner(c *config) *runner {
	g, b := nn.NewGraph(), newBatch(c)
	outputs := n.forward(g, b)
	return &runner{batch: b, Program: g.Compile(outputs), outputs: outputs}
}

// outputsOf returns those of example i and all after it, in the last run.
func (r *runner) outputsOf(i int) []float32 {
	return r.outputs.Matrix().Data[r.roots[i]*r.head.outputs():]
}

// logMillis returns the log latency of example i in the last run, before the model's scale.
func (r *runner) logMillis(i int) float32 {
	if r.head == Direct {
		return r.outputsOf(i)[0]
	}
	return r.solution.Solve(r.formulas[i], r.outputsOf(i))
}
