package tpool

import (
	"slices"
	"testing"

	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
)

func TestAndTakesTheLeastAndOrTheGreatest(t *testing.T) {
	q := wdm.NewQuery(&plan.Plan{Nodes: []plan.Node{
		{Kind: plan.Sort, Parent: -1, End: 2},
		{Kind: plan.SeqScan, End: 2, Relation: "t", IndexCond: "(a = 1)", Filter: "((b = 2) OR (t.b = u.x) OR ((c = 3) AND (NOT (d = 4))))"},
	}}, nil)
	var trees predicateTrees
	trees.set(wdm.NewSchema([]*wdm.Query{q}), q)
	out := nn.Matrix{Cols: 3}
	(&pooling{trees: &trees}).Forward(&out, []*nn.Matrix{{Rows: 4, Cols: 3, Data: []float32{
		1, 9, 9,
		5, 2, 1,
		6, 1, 4,
		7, 8, 3,
	}}})
	if want := []float32{0, 0, 0, 1, 2, 3}; trees.tests.Rows() != 4 || !slices.Equal(out.Data, want) {
		t.Errorf("%d tests pool to %v, want %v", trees.tests.Rows(), out.Data, want)
	}
}
