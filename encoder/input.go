package encoder

import (
	"math"
	"slices"

	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
)

// Form is a choice of inputs and heads.
type Form string

// The forms of DACE.
const (
	// Default reads most of what plain EXPLAIN says, and has the direct and the fitted head.
	Default Form = "default"
	// Paper reads a node's type, cost and rows, and has the direct head.
	Paper Form = "paper"
)

// Features returns the number of inputs for each node.
func (f Form) Features() int {
	if f == Paper {
		return len(paperKinds) + 2
	}
	return defaultFeatures
}

// Input is a plan as the network reads it.
type Input struct {
	plan     *plan.Plan
	features nn.Matrix
}

// Featurizer computes Inputs. It is not safe for concurrent use.
type Featurizer struct {
	config *Config
	facts  planFacts
}

// NewFeaturizer returns the featurizer for an encoder of this configuration.
func (c *Config) NewFeaturizer() *Featurizer { return &Featurizer{config: c} }

// Fill makes in the input for p, and reuses its memory.
func (f *Featurizer) Fill(in *Input, p *plan.Plan) {
	in.plan, in.features.Cols = p, f.config.Form.Features()
	in.features.Zero(len(p.Nodes))
	if f.config.Form == Paper {
		for i := range p.Nodes {
			f.config.paperFeatures(in.features.Row(i), &p.Nodes[i])
		}
		return
	}
	f.facts.gather(p)
	for i := range p.Nodes {
		row, slot := in.features.Row(i), plan.Unknown
		if kind := p.Nodes[i].Kind; f.config.Kinds>>kind&1 == 1 {
			slot = kind
		}
		row[slot] = 1
		f.facts.features(row, i)
	}
}

// HideKind makes a node's type unknown. Pre-training does it now and then, to learn what to make of one that really is.
func (in *Input) HideKind(node int) {
	if row := in.features.Row(node); len(row) == defaultFeatures {
		clear(row[:kindSlots])
		row[plan.Unknown] = 1
	}
}

// paperKinds are the sixteen commonest node types. The paper does not list its own.
var paperKinds = []plan.Kind{
	plan.SeqScan, plan.IndexScan, plan.IndexOnlyScan, plan.BitmapHeapScan, plan.BitmapIndexScan,
	plan.NestedLoop, plan.HashJoin, plan.MergeJoin, plan.Hash, plan.Sort, plan.Aggregate,
	plan.Gather, plan.GatherMerge, plan.Materialize, plan.Memoize, plan.Limit,
}

func (c *Config) paperFeatures(row []float32, node *plan.Node) {
	if at := slices.Index(paperKinds, node.Kind); at >= 0 {
		row[at] = 1
	}
	row[len(paperKinds)], row[len(paperKinds)+1] = c.Cost.apply(node.TotalCost), c.Rows.apply(node.Rows)
}

// Scaler is a robust scaler of log(1 + x).
type Scaler struct {
	Median float64 `json:"median"`
	Spread float64 `json:"spread"` // between the quartiles
}

func (s Scaler) apply(x float64) float32 { return float32((math.Log1p(x) - s.Median) / s.Spread) }

func fitScaler(plans []*plan.Plan, of func(*plan.Node) float64) Scaler {
	var values []float64
	for _, p := range plans {
		for i := range p.Nodes {
			values = append(values, math.Log1p(of(&p.Nodes[i])))
		}
	}
	slices.Sort(values)
	n := len(values)
	return Scaler{values[n/2], max(values[3*n/4]-values[n/4], 0.1)}
}

// commonKinds returns a bit for each node type that occurs often enough to learn.
func commonKinds(plans []*plan.Plan) (kinds uint64) {
	const enough = 10
	counts := map[plan.Kind]int{}
	for _, p := range plans {
		for i := range p.Nodes {
			kind := p.Nodes[i].Kind
			if counts[kind]++; counts[kind] == enough && int(kind) < kindSlots {
				kinds |= 1 << kind
			}
		}
	}
	return kinds
}

// NewConfig returns the configuration of an encoder that will be trained on these plans.
func NewConfig(form Form, plans []*plan.Plan) Config {
	c := Config{Form: form, Plans: len(plans)}
	if form == Default {
		c.Kinds = commonKinds(plans)
	} else {
		c.Cost = fitScaler(plans, func(n *plan.Node) float64 { return n.TotalCost })
		c.Rows = fitScaler(plans, func(n *plan.Node) float64 { return n.Rows })
	}
	return c
}
