// Package pretrain trains DACE on plans from many databases, adapts it to one
// more with LoRA, and measures it on databases that it has not seen.
package pretrain

import (
	"cmp"
	"context"

	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/internal/parallel"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/workload"
)

// Options control training. The zero value makes the default encoder.
type Options struct {
	Form     encoder.Form // of a new encoder; "" means [encoder.Default]
	Epochs   int          // 0 means as many as suit the number of queries
	Seed     uint64
	Threads  int                   // 0 means all cores; the result is the same for any number
	Progress func(done, total int) // may be nil
}

func (o Options) report(total int) func(int) {
	if o.Progress == nil {
		return nil
	}
	return func(done int) { o.Progress(done, total) }
}

const (
	batchSize = 112
	minEpochs = 24
	minSteps  = 2000
	// One node of every so many plans has its type hidden.
	hiddenEvery = 16
)

// Train returns an encoder pre-trained on executed queries.
func Train(ctx context.Context, queries []workload.Query, o Options) (*encoder.DACE, error) {
	if err := workload.CheckExecuted(queries); err != nil {
		return nil, err
	}
	config := encoder.NewConfig(cmp.Or(o.Form, encoder.Default), workload.Plans(queries))
	params := nn.NewParams(o.Seed)
	network := encoder.NewNetwork(config.Form, params)
	epochs := cmp.Or(o.Epochs, max(minEpochs, minSteps/(1+len(queries)/batchSize)))
	_, err := nn.Train(ctx, params.List(), objective(&config, network, prepare(&config, queries, importance)), nn.Range(len(queries)), nn.Schedule{
		Epochs: epochs, Batch: batchSize, Rate: 6e-3, Decay: 0.1, Seed: o.Seed, Threads: o.Threads, Progress: o.report(epochs),
	})
	if err != nil {
		return nil, err
	}
	return encoder.New(config, params.Tensors())
}

// example is a query with a target for each of the heads' results.
type example struct {
	input          encoder.Input
	direct, fitted []nn.Target
}

func prepare(config *encoder.Config, queries []workload.Query, weigh func(*workload.Query) float32) []example {
	share := float32(1)
	if config.Form == encoder.Default {
		share = float32(0.1)
	}
	examples := make([]example, len(queries))
	parallel.Chunks(len(queries), 256, func(start, end int) {
		featurizer := config.NewFeaturizer()
		for i := start; i < end; i++ {
			q, e := &queries[i], &examples[i]
			featurizer.Fill(&e.input, q.Plan)
			weight := weigh(q)
			if i%hiddenEvery == 0 {
				e.input.HideKind(i / hiddenEvery % len(q.Plan.Nodes))
			}
			e.fitted = fitted.Targets(q.Plan, q.Measured, fitted.Weights{Time: 0.6, Decay: 0.8, Rows: 0.2})
			e.direct = fitted.TimeTargets(q.Plan, q.Measured, share)
			for j := range e.fitted {
				e.fitted[j].Weight *= weight
			}
		}
	})
	return examples
}

// importance makes up for how a generated corpus differs from people's queries. Costly queries are few in it,
// as they take long to collect. And random predicates often leave a join empty, which people's seldom do.
func importance(q *workload.Query) float32 {
	const costly = 3e4
	weight := float32(1)
	if q.Plan.Root().TotalCost > costly {
		weight = 3
	}
	for i, actual := range q.Measured.Nodes {
		if q.Plan.Nodes[i].Kind.IsJoin() && actual.Rows == 0 {
			return 0.35 * weight
		}
	}
	return weight
}

// objective trains through every head that the form has, so that h2 serves them all.
func objective(config *encoder.Config, network *encoder.Network, examples []example) nn.Objective {
	return func(g *nn.Graph) (nn.Value, func([]int)) {
		batch := network.NewBatch()
		var directTargets, fittedTargets []nn.Target
		h2 := network.H2(g, batch)
		loss := network.Direct(h2).Loss(&directTargets)
		if config.Form == encoder.Default {
			loss = loss.Add(fitted.Apply(network.Fitted(h2), &batch.Formulas).Loss(&fittedTargets))
		}
		return loss, func(chosen []int) {
			batch.Reset()
			directTargets, fittedTargets = directTargets[:0], fittedTargets[:0]
			for _, i := range chosen {
				batch.Add(&examples[i].input, plan.AllNodes)
				directTargets = append(directTargets, examples[i].direct...)
				fittedTargets = append(fittedTargets, examples[i].fitted...)
			}
		}
	}
}
