package integration

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/plan"
)

// DefaultLevel is the usual share of latencies that their intervals should hold.
const DefaultLevel = 0.9

// Prediction is a latency with how far to trust it.
type Prediction struct {
	Millis   float64 `json:"ms"`
	Low      float64 `json:"low_ms"`
	High     float64 `json:"high_ms"`
	Familiar bool    `json:"familiar"` // training saw its tables and operators, and sizes near its own
}

// CheckLevel returns [ErrOptions] unless level lies between 0 and 1.
func CheckLevel(level float64) error {
	if level > 0 && level < 1 {
		return nil
	}
	return fmt.Errorf("%w: the level must lie between 0 and 1, as 0.9 does for 90%%", ErrOptions)
}

// Intervals is [Model.Predict] with an interval around each latency. Of queries like
// those of training, that share of the latencies falls within its interval.
func (m *Model) Intervals(level float64, plans ...*plan.Plan) ([]Prediction, error) {
	if err := CheckLevel(level); err != nil {
		return nil, err
	}
	predictions, reach := make([]Prediction, len(plans)), m.reference.reach(level)
	return predictions, m.each(plans, func(i int, r *runner, e estimate) {
		predictions[i] = e.within(reach * m.config.Spread.of(r.doubtsAbout(e)))
	})
}

// within takes a margin in the logarithm.
func (e estimate) within(margin float32) Prediction {
	return Prediction{encoder.Millis(e.logMillis), encoder.Millis(e.logMillis - margin), encoder.Millis(e.logMillis + margin), e.familiar}
}

// doubts are the signs that a prediction may be far off.
type doubts [latency + 1]float64

const (
	always = iota
	joinExposure
	filterExposure
	newTemplate
	unfamiliar
	latency
)

// doubtsAbout must be called while e is visited.
func (r *runner) doubtsAbout(e estimate) doubts {
	var exposure fitted.Exposure
	if r.head == Fitted {
		exposure = r.solution.Exposure(e.plan)
	} else {
		joins := 0.0
		for i := range e.plan.Nodes {
			joins += indicator(e.plan.Nodes[i].Kind.IsJoin())
		}
		exposure = fitted.Exposure{Joins: math.Sqrt(joins) / 4, Filters: 0.5}
	}
	return doubts{
		always: 1, joinExposure: math.Log(0.3 + exposure.Joins), filterExposure: math.Log(0.3 + exposure.Filters),
		newTemplate: indicator(!e.seen), unfamiliar: indicator(!e.familiar), latency: min(max(float64(e.logMillis), -5), 12) / 5,
	}
}

func indicator(flag bool) float64 {
	if flag {
		return 1
	}
	return 0
}

// spread weighs the doubts into the logarithm of a prediction's typical miss.
type spread doubts

// usualSpread is what a model with few queries starts from: about what the corpus's databases give.
var usualSpread = spread{-1, 0.3, 0.3, 0.1, 0.3, -0.25}

func (s *spread) of(d doubts) float32 {
	sum := 0.0
	for i, weight := range s {
		sum += weight * d[i]
	}
	return float32(math.Exp(min(max(sum, -6), 3)))
}

// fitSpread is ridge regression towards the usual spread. Where a model knows less, it is never narrower.
func fitSpread(trials []trial) spread {
	const least = 0.05 // a smaller miss is the clock's noise
	n := len(spread{})
	gram, sums := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for i, weight := range usualSpread {
		pull := 10.0
		if i == always {
			pull = 0.1
		}
		gram.SetSym(i, i, pull)
		sums.SetVec(i, pull*weight)
	}
	for _, t := range trials {
		signs := mat.NewVecDense(n, t.doubts[:])
		gram.SymRankOne(gram, 1, signs)
		sums.AddScaledVec(sums, math.Log(least+math.Abs(float64(t.miss))), signs)
	}
	var fit spread
	if mat.NewVecDense(n, fit[:]).SolveVec(gram, sums) != nil {
		return usualSpread
	}
	fit[newTemplate], fit[unfamiliar] = max(fit[newTemplate], 0), max(fit[unfamiliar], usualSpread[unfamiliar]/2)
	return fit
}

// reach returns how many times its spread an interval extends each way. It is the split-conformal
// quantile of the held-out scores. Past those, it follows the tail that the corpus's scores have.
func (r *reference) reach(level float64) float32 {
	const median, tail = 0.8, 0.6
	odds, n := level/(1-level), len(r.scores)
	switch rank := int(math.Ceil(float64(n+1) * level)); {
	case n == 0:
		return float32(median * math.Pow(odds, tail))
	case rank > n:
		return r.scores[n-1] * float32(math.Pow(odds/float64(n), tail))
	default:
		return r.scores[rank-1]
	}
}

// sortedScores returns the size of each held-out miss, in spreads.
func (r *reference) sortedScores() []float32 {
	scores := make([]float32, r.misses.Rows)
	for i := range scores {
		row := r.misses.Row(i)
		scores[i] = max(row[missColumn], -row[missColumn]) / max(row[spreadColumn], 1e-3)
	}
	slices.Sort(scores)
	return scores
}
