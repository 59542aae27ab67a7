package main

import (
	"context"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/checkpoints"
	"github.com/dacewdm/dacewdm/datasets"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/integration"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

type realPlans struct {
	queries []workload.Query
	bitmaps *catalog.Catalog
}

func loadPlans() (r realPlans, err error) {
	if r.queries, err = datasets.Workload(datasets.Synthetic); err != nil {
		return r, err
	}
	r.queries = append(r.queries, r.queries[:12]...) // 500 fall short of the largest batch
	r.bitmaps, err = datasets.Catalog(datasets.IMDBBitmaps)
	return r, err
}

// measure times training on prepared inputs, as the peer does. Predictions start
// from parsed plans, so they include the features, which the peer's do not.
func (r realPlans) measure(ctx context.Context, model string, batch int) (s speeds, err error) {
	params := nn.NewParams(0)
	var objective nn.Objective
	var predictor integration.Predictor
	if at := slices.IndexFunc(integration.Bases(), func(b wdm.Base) bool { return b.Name() == model }); at >= 0 {
		objective, predictor, err = r.base(ctx, integration.Bases()[at], params)
	} else {
		objective, predictor, err = r.dace(params)
	}
	if err != nil {
		return s, err
	}
	if s.Train, err = r.trainingSpeed(ctx, params, objective, batch); err != nil {
		return s, err
	}
	plans := workload.Plans(r.queries)
	predict := func(size int) float64 {
		return medianSeconds(func() {
			for some := range slices.Chunk(plans, size) {
				_, err = predictor.Predict(some...)
			}
		}) / float64(len(plans))
	}
	s.Predict, s.SingleMicros = 1/predict(batch), 1e6*predict(1)
	return s, err
}

func (r realPlans) dace(params *nn.Params) (nn.Objective, integration.Predictor, error) {
	config := encoder.NewConfig(encoder.Paper, workload.Plans(r.queries))
	network := encoder.NewNetwork(config.Form, params)
	inputs, labels := make([]encoder.Input, len(r.queries)), make([][]nn.Target, len(r.queries))
	for i, q := range r.queries {
		config.NewFeaturizer().Fill(&inputs[i], q.Plan)
		labels[i] = fitted.TimeTargets(q.Plan, q.Measured, 1)
	}
	shipped, err := encoder.Load(checkpoints.DACEPaper)
	return func(g *nn.Graph) (nn.Value, func([]int)) {
		batch, targets := network.NewBatch(), new([]nn.Target)
		return network.Direct(network.H2(g, batch)).Loss(targets), func(examples []int) {
			batch.Reset()
			*targets = (*targets)[:0]
			for _, i := range examples {
				batch.Add(&inputs[i], plan.AllNodes)
				*targets = append(*targets, labels[i]...)
			}
		}
	}, integration.Pretrained(shipped), err
}

func (r realPlans) base(ctx context.Context, base wdm.Base, params *nn.Params) (nn.Objective, integration.Predictor, error) {
	var queries []*wdm.Query
	for _, q := range r.queries {
		queries = append(queries, wdm.NewQuery(q.Plan, r.bitmaps))
	}
	config, err := json.Marshal(base.Configure(queries, true))
	if err != nil {
		return nil, nil, err
	}
	model, err := base.Build(func(into any) error { return json.Unmarshal(config, into) }, params)
	if err != nil {
		return nil, nil, err
	}
	var inputs []wdm.Input
	for _, q := range queries {
		inputs = append(inputs, model.Prepare(q, nil))
	}
	widths := append([]int{model.Recipe().Width}, model.Recipe().Hidden...)
	hidden, last := nn.NewMLP(params, "hidden", widths...), nn.NewLinear(params, "last", widths[len(widths)-1], 1)
	// The weights do not affect a prediction's time, so a few queries will do.
	trained, err := integration.Train(ctx, r.queries[:16], integration.Options{Base: base, Paper: true, Catalog: r.bitmaps})
	return func(g *nn.Graph) (nn.Value, func([]int)) {
		batch, targets := model.NewBatch(), new([]nn.Target)
		return last.Forward(hidden.Forward(batch.Features(g))).Loss(targets), func(examples []int) {
			batch.Reset()
			*targets = (*targets)[:0]
			for _, i := range examples {
				batch.Add(inputs[i], plan.RootOnly)
				*targets = append(*targets, fitted.Latency(r.queries[i].Measured))
			}
		}
	}, trained, err
}

const budget = 3 * time.Second

func (r realPlans) trainingSpeed(ctx context.Context, params *nn.Params, objective nn.Objective, batch int) (float64, error) {
	limited, stop := context.WithCancel(ctx)
	defer stop()
	var epochs []float64
	start, last := time.Now(), time.Now()
	_, err := nn.Train(limited, params.List(), objective, nn.Range(len(r.queries)), nn.Schedule{Epochs: 10_000, Batch: batch, Progress: func(int) {
		if epochs, last = append(epochs, time.Since(last).Seconds()), time.Now(); time.Since(start) > budget && len(epochs) > 3 {
			stop()
		}
	}})
	if err != nil && limited.Err() == nil {
		return 0, err
	}
	return float64(len(r.queries)) / median(epochs), nil
}

func medianSeconds(work func()) float64 {
	var times []float64
	for start := time.Now(); time.Since(start) < budget/3 || len(times) < 3; {
		before := time.Now()
		work()
		times = append(times, time.Since(before).Seconds())
	}
	return median(times)
}

func median(values []float64) float64 { return wdm.Quantile(slices.Sorted(slices.Values(values)), 0.5) }
