package integration

import (
	"cmp"
	"math"
	"slices"

	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/plan"
)

// Ranked is one of several plans for a query.
type Ranked struct {
	Index int // among those that were given
	Prediction
}

// Rank orders the plans of one query, with the one to run first and the others by their latency. With the fitted head,
// a join of the same tables gets the same rows in all of them, so the latencies may differ from those of [Model.Intervals].
//
// The first that it is given must be the planner's choice. That keeps its place unless another is faster by a margin that
// grows with the level: a tenth at 0.9. The intervals are no guide to it, as most of their width is rows that the plans share.
func (m *Model) Rank(level float64, plans ...*plan.Plan) ([]Ranked, error) {
	if err := CheckLevel(level); err != nil || len(plans) == 0 {
		return nil, err
	}
	estimates, spreads, err := m.agreed(plans)
	if err != nil {
		return nil, err
	}
	ranked, reach := make([]Ranked, len(plans)), m.reference.reach(level)
	for i, e := range estimates {
		ranked[i] = Ranked{i, e.within(reach * spreads[i])}
	}
	const caution = 0.05
	sorted, toBeat := ranked[1:], ranked[0].Millis/math.Pow(max(level/(1-level), 1), caution)
	if slices.ContainsFunc(sorted, func(r Ranked) bool { return r.Millis < toBeat }) {
		sorted = ranked
	}
	slices.SortStableFunc(sorted, func(a, b Ranked) int { return cmp.Compare(a.Millis, b.Millis) })
	return ranked, nil
}

// agreed returns each plan's estimate and its spread, once the plans agree on their rows.
func (m *Model) agreed(plans []*plan.Plan) (estimates []estimate, spreads []float32, err error) {
	estimates, spreads = make([]estimate, len(plans)), make([]float32, len(plans))
	candidates := make([]fitted.Candidate, len(plans))
	err = m.each(plans, func(i int, r *runner, e estimate) {
		if estimates[i], spreads[i] = e, m.config.Spread.of(r.doubtsAbout(e)); r.head == Fitted {
			outputs := r.outputsOf(e.at)[:len(e.plan.Nodes)*fitted.Outputs]
			candidates[i] = fitted.Candidate{Plan: e.plan, Formula: r.formulas[e.at].Clone(), Outputs: slices.Clone(outputs)}
		}
	})
	if err != nil || m.config.Head != Fitted {
		return estimates, spreads, err
	}
	fitted.Agree(candidates)
	var solution fitted.Solution
	for i, c := range candidates {
		m.estimator.scale(&estimates[i], solution.Solve(c.Formula, c.Outputs))
	}
	return estimates, spreads, nil
}
