package wdm

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/workload"
)

// CostLine is PostgreSQL's own estimate as a latency: a straight line from log cost to log time.
// It is the baseline that every model has to beat.
type CostLine struct{ intercept, slope float64 }

// FitCostLine fits the line to executed queries by least squares.
func FitCostLine(queries []workload.Query) CostLine {
	costs, times := make([]float64, len(queries)), make([]float64, len(queries))
	for i, q := range queries {
		costs[i], times[i] = logCost(q.Plan), math.Log(q.Measured.Millis)
	}
	if spread := stat.Variance(costs, nil); math.IsNaN(spread) || spread < 1e-9 {
		return CostLine{stat.Mean(times, nil) - stat.Mean(costs, nil), 1}
	}
	intercept, slope := stat.LinearRegression(costs, times, nil, false)
	return CostLine{intercept, slope}
}

// Predict returns each plan's latency in ms.
func (c CostLine) Predict(plans ...*plan.Plan) []float64 {
	millis := make([]float64, len(plans))
	for i, p := range plans {
		millis[i] = encoder.Millis(float32(c.intercept + c.slope*logCost(p)))
	}
	return millis
}

func logCost(p *plan.Plan) float64 { return math.Log(max(p.Root().TotalCost, 0.01)) }
