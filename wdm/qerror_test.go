package wdm_test

import (
	"math"
	"testing"

	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

func query(cost, millis float64, timedOut bool) workload.Query {
	return workload.Query{Plan: &plan.Plan{Nodes: []plan.Node{{TotalCost: cost}}}, Measured: &plan.Measured{Millis: millis, TimedOut: timedOut}}
}

func TestEvaluateKeepsTimeoutsApart(t *testing.T) {
	queries := []workload.Query{query(0, 10, false), query(0, 20, false), query(0, 2.5, false), query(0, 5, true), query(0, 50, true)}
	got := wdm.Evaluate([]float64{10, 10, 10, 10, 10}, queries)
	want := wdm.Evaluation{Summary: wdm.Summary{Count: 3, Median: 2, P90: 3.6, P95: 3.8, P99: 3.96, Max: 4, Mean: 7.0 / 3}, Timeouts: 2, TimeoutsMissed: 1}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCostLine(t *testing.T) {
	for want, queries := range map[float64][]workload.Query{
		300:    {query(1, 3, false), query(100, 30, false)},
		30_000: {query(1, 3, false)}, // one point gives no slope
	} {
		if got := wdm.FitCostLine(queries).Predict(query(10_000, 0, false).Plan)[0]; math.Abs(got/want-1) > 1e-5 {
			t.Errorf("got %g, want %g", got, want)
		}
	}
}
