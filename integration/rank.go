package integration

import (
	"cmp"
	"math"
	"slices"

	"github.com/dacewdm/dacewdm/plan"
)

// Ranked is one of several plans for a query.
type Ranked struct {
	Index int // among those that were given
	Prediction
}

// Rank orders the plans of one query, with the one to run first and the others by their latency.
//
// The first that it is given must be the planner's choice. That keeps its place unless another is faster by more
// than the model's errors explain. Plans of one query err together, so that takes far less than intervals that do not overlap.
func (m *Model) Rank(level float64, plans ...*plan.Plan) ([]Ranked, error) {
	predictions, err := m.Intervals(level, plans...)
	if err != nil || len(plans) == 0 {
		return nil, err
	}
	ranked := make([]Ranked, len(plans))
	for i, prediction := range predictions {
		ranked[i] = Ranked{i, prediction}
	}
	// A rival counts as slower than predicted, by a share of how far its interval reaches.
	const caution = 0.2
	cautious := func(r Ranked) float64 {
		if r.Index == 0 {
			return r.Millis
		}
		return r.Millis * math.Pow(r.High/r.Millis, caution)
	}
	slices.SortStableFunc(ranked, func(a, b Ranked) int { return cmp.Compare(cautious(a), cautious(b)) })
	slices.SortStableFunc(ranked[1:], func(a, b Ranked) int { return cmp.Compare(a.Millis, b.Millis) })
	return ranked, nil
}
