package integration

import (
	"fmt"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
)

// Head is how a network's outputs become a latency.
type Head string

// The heads.
const (
	// Fitted feeds the outputs for each node to the cost formulas of package fitted.
	Fitted Head = "fitted"
	// Direct takes the one output for the root as the log latency.
	Direct Head = "direct"
)

func (h Head) scope() plan.Scope { return h == Fitted }

func (h Head) outputs() int {
	if h == Fitted {
		return fitted.Outputs
	}
	return 1
}

// The stages of a model. Each corrects the one before, and the first corrects the encoder's own estimate.
const (
	calibrationStage = iota
	networkStage
	stages
)

var stageNames = [stages]string{"calibration", "network"}

// network is the trained part of a model:
//
//	outputs = encoder's + gain₀ · calibration(terms, h2) + gain₁ · MLP_out([base features, h2])
type network struct {
	head   Head
	gains  [stages]Gains
	params [stages]*nn.Params

	calibration nn.Linear
	fromH2      *nn.Param

	base   wdm.Model
	recipe wdm.Recipe
	first  nn.Linear
	terms  nn.Linear
	rest   nn.MLP
	last   nn.Linear
}

const dropout = 0.2

// newNetwork makes the stages that have a gain, each from the weights that source returns.
func newNetwork(c *config, base wdm.Base, gains [stages]Gains, source func() *nn.Params) (*network, error) {
	n := &network{head: c.Head, gains: gains}
	terms, outputs := len(c.Terms)+1, c.Head.outputs()
	if n.has(calibrationStage) {
		p := source()
		n.params[calibrationStage], n.calibration = p, nn.NewLookup(p, "calibration", terms, outputs, 0)
		if c.EncoderWidth > 0 {
			n.fromH2 = p.New("calibration.h2", c.EncoderWidth, outputs, 0)
		}
	}
	if n.has(networkStage) {
		p := source()
		n.params[networkStage], n.recipe = p, wdm.Recipe{Hidden: []int{128}, Batch: 128, Rate: 3e-3}
		if base != nil {
			var err error
			if n.base, err = base.Build(func(config any) error { return json.Unmarshal(c.BaseConfig, config) }, p); err != nil {
				return nil, fmt.Errorf("building %s: %w", base.Name(), err)
			}
			n.recipe = n.base.Recipe()
		}
		hidden := n.recipe.Hidden
		n.first = nn.NewLinear(p, "out.first", n.recipe.Width+c.EncoderWidth, hidden[0])
		if base != nil && c.Head == Fitted {
			n.terms = nn.NewLookup(p, "out.terms", terms, hidden[0], 0.05)
		}
		n.rest = nn.NewMLP(p, "out.rest", hidden...)
		n.last = nn.NewScaledLinear(p, "out.last", hidden[len(hidden)-1], outputs, 0)
	}
	return n, nil
}

func (n *network) has(stage int) bool { return n.gains[stage].Seen > 0 }

// forward returns a row for each sub-plan in the head's scope, with the log latency first.
// It leaves out the stages after upTo.
func (n *network) forward(g *nn.Graph, b *batch, upTo int) nn.Value {
	outputs, h2 := g.Input(&b.prior), g.Input(&b.h2)
	if n.has(calibrationStage) {
		correction := n.calibration.Lookup(g, &b.terms)
		if n.fromH2 != nil {
			correction = correction.Add(h2.Mul(g.Param(n.fromH2)))
		}
		outputs = outputs.Add(correction.Times(g.Input(&b.gains[calibrationStage])))
	}
	if n.has(networkStage) && upTo >= networkStage {
		outputs = outputs.Add(n.joined(g, b, h2).Times(g.Input(&b.gains[networkStage])))
	}
	if n.head == Direct {
		return outputs
	}
	return fitted.Apply(outputs, &b.formulas)
}

// joined is the paper's equation 9.
func (n *network) joined(g *nn.Graph, b *batch, h2 nn.Value) nn.Value {
	var features []nn.Value
	if n.base != nil {
		b.base = n.base.NewBatch()
		features = append(features, b.base.Features(g))
	}
	if h2.Cols() > 0 {
		features = append(features, h2)
	}
	hidden := n.first.Forward(nn.Concat(features...))
	if n.terms.Weight != nil { // pooling hides which of a sub-plan's parts is the node itself
		hidden = hidden.Add(n.terms.Lookup(g, &b.terms))
	}
	return n.last.Forward(n.rest.Forward(hidden.ReLU().Dropout(dropout)))
}

// runner is a network's forward pass over one batch.
type runner struct {
	batch   *batch
	results nn.Value
	program *nn.Program
}

func (n *network) newRunner(c *config, upTo int) runner {
	g, b := nn.NewGraph(), newBatch(c)
	results := n.forward(g, b, upTo)
	return runner{b, results, g.Compile(results)}
}

// appendLogMillis runs the batch, and appends each example's log latency to logs.
func (r runner) appendLogMillis(logs []float32) []float32 {
	r.program.Run()
	for _, root := range r.batch.roots {
		logs = append(logs, r.results.Matrix().Row(root)[0])
	}
	return logs
}

// batch is the inputs of one graph.
type batch struct {
	scope     plan.Scope
	roots     []int // each example's first row
	prior, h2 nn.Matrix
	gains     [stages]nn.Matrix // for each element of prior
	terms     nn.Sparse
	formulas  []*fitted.Formula
	base      wdm.Batch // nil unless the graph reads it
}

func newBatch(c *config) *batch {
	outputs := nn.Matrix{Cols: c.Head.outputs()}
	return &batch{scope: c.Head.scope(), prior: outputs, gains: [stages]nn.Matrix{outputs, outputs}, h2: nn.Matrix{Cols: c.EncoderWidth}}
}

func (b *batch) reset() {
	b.roots = b.roots[:0]
	b.prior.Resize(0)
	b.h2.Resize(0)
	for stage := range b.gains {
		b.gains[stage].Resize(0)
	}
	b.terms.Reset()
	if b.formulas = b.formulas[:0]; b.base != nil {
		b.base.Reset()
	}
}

func (b *batch) add(e *example, gains *[stages]Gains, seen bool) {
	b.roots = append(b.roots, b.prior.Rows)
	for stage := range gains {
		b.gains[stage].Repeat(gains[stage].of(seen), e.rows)
	}
	if b.prior.Append(e.prior...); b.h2.Cols > 0 {
		b.h2.Append(e.h2...)
	}
	b.terms.Append(&e.terms)
	if b.formulas = append(b.formulas, &e.formula); b.base != nil {
		b.base.Add(e.input, b.scope)
	}
}
