package integration

import (
	"math"
	"slices"

	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/plan"
)

// NodeEstimate is what a model expects of one node, in one process.
type NodeEstimate struct {
	fitted.Node
	OwnMillis float64 // the sum of its terms
	Millis    float64 // with its sub-plan's; at the root, the query's latency
}

// Explain returns an estimate for each of the plan's nodes. Only the fitted head has them: any other gives [ErrNoFormulas].
func (m *Model) Explain(p *plan.Plan) ([]NodeEstimate, error) {
	if m.config.Head != Fitted {
		return nil, ErrNoFormulas
	}
	nodes := make([]NodeEstimate, len(p.Nodes))
	return nodes, m.each([]*plan.Plan{p}, func(_ int, r *runner, e estimate) {
		scale := math.Exp(float64(e.logMillis - e.unscaled))
		for i := range slices.Backward(nodes) {
			node := &nodes[i]
			node.Node = r.solution.Node(i)
			for k := range node.Terms {
				node.Terms[k].Millis *= scale
				node.OwnMillis += node.Terms[k].Millis
			}
			if node.Millis += node.OwnMillis; i > 0 {
				nodes[p.Nodes[i].Parent].Millis += node.Millis
			}
		}
	})
}
