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

// network is the trained part of a model. Each stage corrects what comes before it, and either may be nil:
//
//	outputs = encoder's + calibration(terms, h2) + gain · MLP_out([base features, h2])
type network struct {
	calibration *calibration
	joined      *joined
}

// forward returns the head's outputs, with a row for each sub-plan in its scope.
func (n network) forward(g *nn.Graph, b *batch) nn.Value {
	outputs, h2 := g.Input(&b.prior), g.Input(&b.h2)
	if n.calibration != nil {
		outputs = outputs.Add(n.calibration.forward(g, b, h2))
	}
	if n.joined != nil {
		outputs = outputs.Add(n.joined.forward(g, b, h2).Times(g.Input(&b.gains)))
	}
	return outputs
}

// base returns nil unless the network reads one.
func (n network) base() wdm.Model {
	if n.joined == nil {
		return nil
	}
	return n.joined.base
}

var bearingNames = [bearings]string{"rows", "costs"}

// calibration is linear, in the terms and in h2.
type calibration struct {
	params   *nn.Params
	head     Head
	whiteBox bool
	terms    [bearings]nn.Linear
	fromH2   [bearings]*nn.Param
}

// h2Values are to h2 what its value is to a term. Rows that are corrected by a plan's looks go wrong on larger plans.
var h2Values = [bearings]float32{onRows: 0.1, onCosts: 2}

func newCalibration(c *config, p *nn.Params) *calibration {
	n, outputs := &calibration{params: p, head: c.Head, whiteBox: c.WhiteBox}, [bearings]int{1, 1}
	if c.Head == Fitted {
		outputs = [bearings]int{fitted.Setup, fitted.Outputs - fitted.Setup}
	}
	for bearing, name := range bearingNames {
		n.terms[bearing] = nn.NewLookup(p, "calibration."+name, c.Terms[bearing].width(), outputs[bearing], 0)
		if c.EncoderWidth > 0 {
			n.fromH2[bearing] = p.New("calibration."+name+".h2", c.EncoderWidth, outputs[bearing], 0)
		}
	}
	return n
}

func (n *calibration) forward(g *nn.Graph, b *batch, h2 nn.Value) nn.Value {
	merge := func(rows, costs nn.Value) nn.Value { return nn.Concat(rows, costs) }
	if n.head == Direct {
		merge = nn.Value.Add
	}
	rows := n.terms[onRows].Lookup(g, &b.terms[onRows])
	if n.whiteBox { // it takes the rows as they are given
		rows = rows.Scale(0)
	}
	correction := merge(rows, n.terms[onCosts].Lookup(g, &b.terms[onCosts]))
	if h2.Cols() == 0 {
		return correction
	}
	return correction.Add(h2.Mul(merge(g.Param(n.fromH2[onRows]).Scale(h2Values[onRows]), g.Param(n.fromH2[onCosts]).Scale(h2Values[onCosts]))))
}

// joined is the paper's equation 9.
type joined struct {
	params *nn.Params
	base   wdm.Model // may be nil
	recipe wdm.Recipe
	first  nn.Linear
	terms  []nn.Linear // by bearing, if there are any
	rest   nn.MLP
	last   nn.Linear
}

const dropout = 0.2

func newJoined(c *config, base wdm.Base, p *nn.Params) (n *joined, err error) {
	n = &joined{params: p, recipe: wdm.Recipe{Hidden: []int{128}, Batch: 128, Rate: 3e-3}}
	if base != nil {
		if n.base, err = base.Build(func(config any) error { return json.Unmarshal(c.BaseConfig, config) }, p); err != nil {
			return nil, fmt.Errorf("building %s: %w", base.Name(), err)
		}
		n.recipe = n.base.Recipe()
	}
	hidden := n.recipe.Hidden
	n.first = nn.NewLinear(p, "out.first", n.recipe.Width+c.EncoderWidth, hidden[0])
	for bearing := 0; c.Head == Fitted && bearing < bearings; bearing++ {
		n.terms = append(n.terms, nn.NewLookup(p, "out."+bearingNames[bearing], c.Terms[bearing].width(), hidden[0], 0.05))
	}
	n.rest = nn.NewMLP(p, "out.rest", hidden...)
	n.last = nn.NewScaledLinear(p, "out.last", hidden[len(hidden)-1], c.Head.outputs(), 0)
	return n, nil
}

func (n *joined) forward(g *nn.Graph, b *batch, h2 nn.Value) nn.Value {
	var features []nn.Value
	if n.base != nil {
		b.base = n.base.NewBatch()
		features = append(features, b.base.Features(g))
	}
	if h2.Cols() > 0 {
		features = append(features, h2)
	}
	hidden := n.first.Forward(nn.Concat(features...))
	for bearing, terms := range n.terms { // pooling hides which of a sub-plan's parts is the node itself
		hidden = hidden.Add(terms.Lookup(g, &b.terms[bearing]))
	}
	return n.last.Forward(n.rest.Forward(hidden.ReLU().Dropout(dropout)))
}
