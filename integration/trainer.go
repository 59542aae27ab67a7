package integration

import (
	"cmp"
	"context"
	"slices"

	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/internal/parallel"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

// trainer holds the examples that all folds and stages share.
type trainer struct {
	Options
	model    *Model
	config   *config
	recipe   wdm.Recipe
	start    network // what an update starts from
	examples []example
	kin      []uint64
	labels   []nn.Target      // each query's log latency
	targets  [][2][]nn.Target // for the head's results and the base's own, less the model's scale
}

func (t *trainer) prepare(ctx context.Context, executed []workload.Query, queries []*wdm.Query, base wdm.Model) error {
	t.examples = make([]example, len(queries))
	for i := range executed {
		t.kin = append(t.kin, kinOf(&executed[i]))
	}
	preparers := parallel.Pool[*preparer]{New: func() *preparer { return t.model.newPreparer(base) }}
	return inBatches(len(queries), usualBatch, func(start, end int) error {
		p := preparers.Get()
		defer preparers.Put(p)
		return cmp.Or(ctx.Err(), p.fill(t.examples[start:end], queries[start:end]))
	})
}

// label sets the model's scale to the one factor that best fits the start to the queries, and then the targets.
func (t *trainer) label(queries []workload.Query) {
	start := estimator{network: network{calibration: t.start.calibration}, logScale: t.config.LogScale}
	var misses []float32
	for i, e := range t.estimates(&start, nn.Range(len(queries))) {
		t.labels = append(t.labels, fitted.Latency(queries[i].Measured))
		misses = append(misses, t.labels[i].Low-e.logMillis)
	}
	slices.Sort(misses)
	middle := misses[len(misses)/5 : len(misses)-len(misses)/5] // a median would jump from one template to the next
	for _, miss := range middle {
		t.config.LogScale += miss / float32(len(middle))
	}

	for i, q := range queries {
		targets := [2][]nn.Target{{t.labels[i]}}
		if t.config.Head == Fitted {
			targets[0] = fitted.Targets(q.Plan, q.Measured, fitted.Weights{Time: 0.3, Decay: 0.8, Rows: 0.3})
		}
		if t.recipe.NodeLabels != (fitted.Weights{}) {
			targets[1] = fitted.Targets(q.Plan, q.Measured, t.recipe.NodeLabels)
		}
		for _, results := range targets {
			for i := fitted.LogMillis; i < len(results); i += fitted.Results {
				results[i].Low -= t.config.LogScale
				results[i].High -= t.config.LogScale
			}
		}
		t.targets = append(t.targets, targets)
	}
}

func (t *trainer) objective(n network) nn.Objective {
	return func(g *nn.Graph) (nn.Value, func([]int)) {
		b := newBatch(t.config)
		results := n.forward(g, b)
		if t.config.Head == Fitted {
			results = fitted.Apply(results, &b.formulas)
		}
		var targets [2][]nn.Target
		loss := results.Loss(&targets[0])
		if base, is := b.base.(wdm.Supervised); is {
			loss = loss.Add(base.NodeResults().Loss(&targets[1]))
		}
		return loss, func(examples []int) {
			b.reset()
			targets = [2][]nn.Target{targets[0][:0], targets[1][:0]}
			for _, i := range examples {
				b.add(&t.examples[i], 1)
				targets = [2][]nn.Target{append(targets[0], t.targets[i][0]...), append(targets[1], t.targets[i][1]...)}
			}
		}
	}
}

// each calls visit with the estimate of each chosen example, on all cores.
func (t *trainer) each(m *estimator, chosen []int, visit func(at int, r *runner, e estimate)) {
	runners := parallel.Pool[*runner]{New: func() *runner { return m.newRunner(t.config) }}
	parallel.Chunks(len(chosen), 8*usualBatch, func(start, end int) {
		r, loaded := runners.Get(), []*example{}
		defer runners.Put(r)
		for ; start < end; start += usualBatch {
			loaded = loaded[:0]
			for _, i := range chosen[start:min(start+usualBatch, end)] {
				loaded = append(loaded, &t.examples[i])
			}
			m.estimate(r, loaded, func(e estimate) { visit(start+e.at, r, e) })
		}
	})
}

func (t *trainer) estimates(m *estimator, chosen []int) []estimate {
	estimates := make([]estimate, len(chosen))
	t.each(m, chosen, func(at int, _ *runner, e estimate) { estimates[at] = e })
	return estimates
}
