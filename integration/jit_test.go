package integration_test

import (
	"math"
	"slices"
	"testing"

	"github.com/dacewdm/dacewdm/integration"
	"github.com/dacewdm/dacewdm/internal/testkit"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/workload"
)

// compiling returns the queries as a server would run them that takes 5 ms a node to compile those above a cost.
func compiling(queries []workload.Query, above float64) []workload.Query {
	queries = slices.Clone(queries)
	for i, q := range queries {
		measured := *q.Measured
		if measured.JIT = plan.Interpreted; q.Plan.Root().TotalCost > above {
			measured.JIT, measured.Millis = plan.Compiled, measured.Millis+5*float64(len(q.Plan.Nodes))
		}
		queries[i].Measured = &measured
	}
	return queries
}

func TestJITIsLearnedFromExecutions(t *testing.T) {
	train := func(queries []workload.Query) *integration.Model {
		return testkit.Must(integration.Train(t.Context(), queries, integration.Options{Encoder: dace}))
	}
	never := train(compiling(training[:200], math.Inf(1)))
	if got := never.Describe().JIT; got != (integration.JITCosts{}) {
		t.Errorf("without JIT: %v", got)
	}
	if got := train(training[:600]).Describe().JIT; got != (integration.JITCosts{1e5, 5e5}) {
		t.Errorf("on a server with the default settings: %v", got)
	}

	updated := testkit.Must(never.Update(t.Context(), compiling(training[200:400], 300), integration.UpdateOptions{})).Model
	for name, model := range map[string]*integration.Model{"trained": train(compiling(training[:200], 300)), "updated": updated} {
		if got := model.Describe().JIT; got[0] < 250 || got[0] > 350 {
			t.Errorf("%s: JIT is %v", name, got)
		}
		if got, without := medianOf(model, compiling(heldOut, 300)), medianOf(never, heldOut); got > without {
			t.Errorf("%s: the median is %g, and %g without JIT", name, got, without)
		}
		cheap := &plan.Plan{Nodes: []plan.Node{{Kind: plan.SeqScan, Parent: -1, End: 1, Relation: "food", TotalCost: 10, Rows: 100}}}
		if millis := testkit.Must(model.Predict(cheap, &plan.Plan{Nodes: cheap.Nodes, Penalized: true})); millis[0] > 1 || millis[1] < 2 {
			t.Errorf("%s: a cheap plan takes %g ms, and %g with a disabled node", name, millis[0], millis[1])
		}
	}
}
