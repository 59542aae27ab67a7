package integration

import (
	"fmt"

	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
)

// example is a query as the network reads it. The frozen encoder's part is computed here, once.
// Matrices have a row for each sub-plan in the head's scope.
type example struct {
	plan      *plan.Plan
	template  int32
	h2, prior []float32
	terms     [bearings]nn.Sparse
	formula   fitted.Formula
	input     wdm.Input
}

// preparer makes examples. It is not safe for concurrent use.
type preparer struct {
	model    *Model
	base     wdm.Model // may be nil
	plans    []*plan.Plan
	encoding encoder.Encoding
	solution fitted.Solution
	writer   termWriter
}

func (m *Model) newPreparer(base wdm.Model) *preparer {
	return &preparer{model: m, base: base, writer: termWriter{config: &m.config}}
}

// readsConditions reports whether fill needs more of a query than its Plan.
func (p *preparer) readsConditions() bool { return p.base != nil || p.model.config.Schema != nil }

// fill makes an example of each query, and reuses their memory.
func (p *preparer) fill(examples []example, queries []*wdm.Query) error {
	c := &p.model.config
	// The direct head reads only the root, but the estimate that it corrects takes every node.
	scope := plan.Scope(!c.Paper || c.Head == Fitted)
	if err := p.encode(queries, scope); err != nil {
		return err
	}
	row := 0
	for i, q := range queries {
		e, rows := &examples[i], len(q.Plan.In(c.Head.scope()))
		e.plan, e.template = q.Plan, templateOf(q.Plan)
		e.h2 = append(e.h2[:0], p.encoding.H2.Data[row*c.EncoderWidth:][:rows*c.EncoderWidth]...)
		e.prior = append(e.prior[:0], make([]float32, rows*c.Head.outputs())...)
		if c.Head == Fitted || scope == plan.AllNodes {
			p.fillPrior(e, q, i, row)
		}
		if c.Schema != nil {
			p.fillTerms(e, q)
		}
		if p.base != nil {
			e.input = p.base.Prepare(q, e.input)
		}
		row += len(q.Plan.In(scope))
	}
	return nil
}

func (p *preparer) encode(queries []*wdm.Query, scope plan.Scope) error {
	if p.model.encoder == nil {
		return nil
	}
	rows, width, e := 0, p.model.config.EncoderWidth, &p.encoding
	p.plans = p.plans[:0]
	for _, q := range queries {
		p.plans, rows = append(p.plans, q.Plan), rows+len(q.Plan.In(scope))
	}
	if err := p.model.encoder.Encode(p.plans, scope, e); err != nil {
		return err
	}
	allOrNone := func(got, want int) bool { return got == 0 || got == want }
	if len(e.H2.Data) != rows*width || !allOrNone(len(e.Fitted.Data), rows*fitted.Outputs) || !allOrNone(len(e.LogMillis), len(queries)) {
		return fmt.Errorf("%w: %d numbers for %d sub-plans of width %d", encoder.ErrBadEncoding, len(e.H2.Data), rows, width)
	}
	return nil
}

// fillPrior sets the encoder's own estimate of query i, whose nodes start at that row of the encoding.
func (p *preparer) fillPrior(e *example, q *wdm.Query, i, row int) {
	hasOutputs := len(p.encoding.Fitted.Data) > 0
	switch {
	case p.model.config.Head == Fitted:
		if e.formula.Set(q.Plan); hasOutputs {
			copy(e.prior, p.encoding.Fitted.Data[row*fitted.Outputs:])
		}
		level := p.model.config.JIT.levelOf(q.Plan)
		e.formula.Compile(level)
		for i := 0; level > plan.Interpreted && i < len(q.Plan.Nodes); i++ { // the encoder could only guess at JIT
			e.prior[i*fitted.Outputs+fitted.Setup] = 0
		}
		for i := 0; q.Estimates != nil && i < len(q.Plan.Nodes); i++ {
			if rows := q.Estimates.Nodes[i]; rows.Known { // the catalog's estimate replaces the encoder's guess
				e.formula.Anchor(q.Plan, i, rows.Correction)
				e.prior[i*fitted.Outputs+fitted.RowCorrection] = 0
			}
		}
	case hasOutputs:
		e.formula.Set(q.Plan)
		e.prior[0] = p.solution.Solve(&e.formula, p.encoding.Fitted.Data[row*fitted.Outputs:])
	case len(p.encoding.LogMillis) > 0:
		e.prior[0] = p.encoding.LogMillis[i]
	}
}

// fillTerms gives the direct head one row, with the terms of all the nodes.
func (p *preparer) fillTerms(e *example, q *wdm.Query) {
	c := &p.model.config
	for bearing := range e.terms {
		e.terms[bearing].Reset()
	}
	p.writer.each(q, func(terms *nodeTerms) {
		for bearing, entries := range terms {
			e.terms[bearing].AddRow(c.Terms[bearing].known(entries)...)
		}
	})
	for bearing := 0; c.Head == Direct && bearing < bearings; bearing++ {
		e.terms[bearing].Flatten()
	}
}
