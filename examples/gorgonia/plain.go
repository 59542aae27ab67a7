package main

import (
	G "gorgonia.org/gorgonia"

	"github.com/dacewdm/dacewdm/plan"
)

// plain is an ordinary estimator: an MLP on a plan's totals. joined.go is the same with DACE.
func plain(g *G.ExprGraph, weights *weights, plans []*plan.Plan) *G.Node {
	x := totals(g, plans)
	hidden := G.Must(G.Rectify(weights.dense(x, "hidden", 64)))
	return weights.dense(hidden, "output", 1)
}
