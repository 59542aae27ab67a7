package integration

import (
	"fmt"
	"slices"

	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
)

// example is a query as the network reads it. The frozen encoder's part is computed here, once.
// Matrices have a row for each sub-plan in the head's scope.
type example struct {
	rows      int
	template  int32
	h2, prior []float32
	terms     nn.Sparse
	formula   fitted.Formula
	input     wdm.Input
}

// preparer makes examples. It is not safe for concurrent use.
type preparer struct {
	*Model
	base     wdm.Model
	plans    []*plan.Plan
	encoding encoder.Encoding
	expected []fitted.Expectation
	writer   termWriter
}

func (m *Model) newPreparer(base wdm.Model) *preparer {
	return &preparer{Model: m, base: base, writer: termWriter{schema: m.config.Schema}}
}

// fill makes an example of each query, and reuses their memory.
func (p *preparer) fill(examples []example, queries []*wdm.Query) error {
	// The direct head reads only the root, but the encoder's own estimate takes every node.
	scope := plan.Scope(!p.config.Paper || p.config.Head == Fitted)
	if err := p.encode(queries, scope); err != nil {
		return err
	}
	row := 0
	for i, q := range queries {
		e, rows := &examples[i], len(q.Plan.In(p.config.Head.scope()))
		e.rows, e.template = rows, templateOf(q.Plan)
		if width := p.config.EncoderWidth; width > 0 {
			e.h2 = append(e.h2[:0], p.encoding.H2.Data[row*width:][:rows*width]...)
		}
		e.prior = append(e.prior[:0], make([]float32, rows*p.config.Head.outputs())...)
		switch {
		case p.config.Head == Fitted:
			if p.encoding.Fitted.Rows > 0 {
				copy(e.prior, p.encoding.Fitted.Data[row*fitted.Outputs:])
			}
			p.fillFitted(e, q)
		case len(p.encoding.LogMillis) > 0:
			e.prior[0] = p.encoding.LogMillis[i]
		}
		if p.base != nil {
			e.input = p.base.Prepare(q)
		}
		row += len(q.Plan.In(scope))
	}
	return nil
}

func (p *preparer) encode(queries []*wdm.Query, scope plan.Scope) error {
	if p.encoder == nil {
		return nil
	}
	rows := 0
	p.plans = p.plans[:0]
	for _, q := range queries {
		p.plans, rows = append(p.plans, q.Plan), rows+len(q.Plan.In(scope))
	}
	if err := p.encoder.Encode(p.plans, scope, &p.encoding); err != nil {
		return err
	}
	if got := len(p.encoding.H2.Data); got != rows*p.config.EncoderWidth {
		return fmt.Errorf("the encoder gave %d numbers for %d sub-plans of width %d", got, rows, p.config.EncoderWidth)
	}
	return nil
}

func (p *preparer) fillFitted(e *example, q *wdm.Query) {
	p.expected = fitted.Expect(q.Plan, p.expected)
	e.formula.Set(q.Plan, p.expected)
	for i := 0; q.Estimates != nil && i < len(q.Plan.Nodes); i++ {
		if rows := q.Estimates.Nodes[i]; rows.Known { // the catalog's estimate replaces the encoder's guess
			e.formula.Anchor(q.Plan, i, rows.Correction)
			e.prior[i*fitted.Outputs+fitted.RowCorrection] = 0
		}
	}
	e.terms.Reset()
	p.writer.each(q, func(entries []nn.Entry) {
		known := entries[:0]
		for _, entry := range entries {
			if at, found := slices.BinarySearch(p.config.Terms, entry.Col); found {
				known = append(known, nn.Entry{Col: int32(at + 1), Value: entry.Value})
			}
		}
		e.terms.AddRow(known...)
	})
}
