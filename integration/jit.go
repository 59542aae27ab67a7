package integration

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/workload"
)

// JITCosts are the server's jit_above_cost and jit_optimize_above_cost, as its executions showed them. 0 means never.
// Past each, a query takes a step up in time that no smooth function of its plan follows. A prediction goes by
// the cost, and not by the plan's JIT section, which many tools and pastes leave out.
type JITCosts [plan.Optimized]float64

var defaultJITCosts = JITCosts{1e5, 5e5}

// String says in words when the server compiles.
func (j JITCosts) String() string {
	switch {
	case j[0] == 0:
		return "not seen"
	case j[1] == 0:
		return fmt.Sprintf("above a cost of %.0f", j[0])
	default:
		return fmt.Sprintf("above a cost of %.0f, and optimized above %.0f", j[0], j[1])
	}
}

func (j JITCosts) levelOf(p *plan.Plan) (level plan.JIT) {
	for level < plan.Optimized && j[level] > 0 && (p.Penalized || p.Root().TotalCost > j[level]) {
		level++
	}
	return level
}

// refit returns the costs that tell the most queries' levels. It keeps j's, or the defaults once any query was compiled, unless others do better.
func (j JITCosts) refit(executed []workload.Query) JITCosts {
	runs := slices.DeleteFunc(slices.Clone(executed), func(q workload.Query) bool { return q.Measured.TimedOut || q.Plan.Penalized })
	slices.SortFunc(runs, func(a, b workload.Query) int { return cmp.Compare(a.Plan.Root().TotalCost, b.Plan.Root().TotalCost) })
	anyCompiled := slices.ContainsFunc(executed, func(q workload.Query) bool { return q.Measured.JIT > plan.Interpreted })
	for level, cost := range j {
		if anyCompiled {
			cost = cmp.Or(cost, defaultJITCosts[level])
		}
		j[level] = bestCut(runs, plan.JIT(level), cost)
	}
	return j
}

// bestCut takes runs in the order of their costs, and returns the cost above which they went past the level.
func bestCut(runs []workload.Query, level plan.JIT, favoured float64) (cut float64) {
	gain, best, ofFavoured := 0, 0, 0 // the runs that a cut tells rightly, less those that no cut would
	for i, q := range slices.Backward(runs) {
		cost, below := q.Plan.Root().TotalCost, 0.0
		if i > 0 {
			below = runs[i-1].Plan.Root().TotalCost
		}
		if gain--; q.Measured.JIT > level {
			gain += 2
		}
		if favoured > 0 && cost > favoured {
			ofFavoured = gain
		}
		if below < cost && gain > best {
			cut, best = below/2+cost/2, gain
		}
	}
	if ofFavoured == best {
		return favoured
	}
	return cut
}
