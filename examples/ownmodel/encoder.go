package main

import (
	"math"

	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
)

// estimates is an encoder of your own: a sub-plan is the planner's cost and rows.
type estimates struct{}

func (estimates) Identity() string { return "estimates-1" }

func (estimates) Width() int { return 2 }

func (e estimates) Encode(plans []*plan.Plan, scope plan.Scope, into *encoder.Encoding) error {
	*into = encoder.Encoding{H2: nn.Matrix{Cols: e.Width()}}
	for _, p := range plans {
		for _, node := range p.In(scope) {
			into.H2.Append(float32(math.Log1p(node.TotalCost)/5), float32(math.Log1p(node.Rows)/5))
		}
	}
	return nil
}
