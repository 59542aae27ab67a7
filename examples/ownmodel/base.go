package main

import (
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
)

// tableBag is a base of your own: a sub-plan is the mean of an embedding of its tables.
type tableBag struct{}

const width = 32

func (tableBag) Name() string { return "tables" }

func (tableBag) Configure(queries []*wdm.Query, _ bool) any { return wdm.NewSchema(queries) }

type model struct {
	schema    wdm.Schema
	embedding wdm.Embedding
}

func (tableBag) Build(decode func(any) error, params *nn.Params) (wdm.Model, error) {
	m := &model{}
	err := decode(&m.schema)
	m.embedding = wdm.NewEmbedding(params, "tables.embedding", m.schema.TableWidth(), width, false)
	return m, err
}

func (*model) Recipe() wdm.Recipe {
	return wdm.Recipe{Width: width, Hidden: []int{64}, Batch: 64, Rate: 3e-3}
}

type input struct {
	plan   *plan.Plan
	tables wdm.Set
}

func (m *model) Prepare(q *wdm.Query, _ wdm.Input) wdm.Input {
	in := &input{plan: q.Plan}
	for i, table := range q.Tables {
		in.tables.Add(table.Node, m.schema.AppendTable(nil, q, i), nil)
	}
	return in
}

type batch struct {
	*model
	wdm.SetBatch
}

func (m *model) NewBatch() wdm.Batch { return &batch{model: m} }

func (b *batch) Add(prepared wdm.Input, scope plan.Scope) {
	in := prepared.(*input)
	b.AddSubplans(&in.tables, in.plan, scope)
}

func (b *batch) Features(g *nn.Graph) nn.Value {
	return b.embedding.Forward(g, &b.SetBatch).ReLU().MeanBy(&b.Sets) // [sub-plans, width]
}
