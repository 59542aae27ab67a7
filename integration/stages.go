package integration

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/dacewdm/dacewdm/internal/parallel"
	"github.com/dacewdm/dacewdm/nn"
)

// train fits each stage in turn, on the folds to choose its gain and then on all the queries.
//
// Where one fold is enough to choose by, training twice would double a long wait. That fold stops
// early by its held-out queries, and becomes the model after a short last run on all.
func (t *trainer) train(ctx context.Context, untrained *network) error {
	single := t.Paper || len(t.examples) >= fewestForOneFold
	folds := splitFolds(t.examples, single, t.Seed)
	final := fold{network: untrained, train: nn.Range(len(t.examples))}
	if len(folds) == 1 {
		folds[0].network = untrained
	} else if err := t.giveNetworks(folds); err != nil {
		return err
	}
	meter := t.newMeter(untrained, len(folds))
	for stage := range stages {
		if !final.has(stage) {
			continue
		}
		schedule := t.schedule(final.network, stage)
		schedule.Progress = meter.tick(stage)
		verdict, err := t.validate(ctx, folds, stage, &schedule)
		if err != nil {
			return err
		}
		if len(folds) == 1 {
			schedule.Epochs, schedule.Rate = lastEpochs(schedule.Epochs), schedule.Rate/3
		}
		if final.gains[stage] = fullGains; verdict.Seen > 0 {
			if err := t.fit(ctx, final, stage, schedule); err != nil {
				return err
			}
		}
		for _, f := range append(folds, final) {
			f.gains[stage] = verdict.Gains
		}
		t.config.Stages = append(t.config.Stages, verdict)
	}
	if !final.has(networkStage) {
		final.base = nil
	}
	return nil
}

// schedule gives fewer passes, in larger batches, the more queries there are.
func (t *trainer) schedule(n *network, stage int) nn.Schedule {
	queries := float64(len(t.examples))
	s := nn.Schedule{Seed: t.Seed, Threads: t.Threads, Batch: max(16, int(math.Sqrt(queries)))}
	epochs := func(atHundred, power float64) int { return int(math.Ceil(atHundred * math.Pow(queries/100, -power))) }
	switch {
	case stage == calibrationStage:
		s.Epochs, s.Rate, s.Prior = epochs(40, 0.3), 0.02, 1.5
		if t.Encoder == nil { // it starts far from the truth
			s.Prior /= 4
		}
		return s
	case t.config.Head == Direct:
		s.Epochs, s.Decay = epochs(50, 0.1), 0.5
	default:
		s.Epochs, s.Decay = epochs(30, 0.15), 0.5
	}
	s.Batch, s.Rate = min(s.Batch, n.recipe.Batch), n.recipe.Rate
	return s
}

func (t *trainer) fit(ctx context.Context, f fold, stage int, s nn.Schedule) error {
	_, err := nn.Train(ctx, f.params[stage].List(), t.objective(f, stage), f.train, s)
	return err
}

// strongerPrior is tried beside the usual one: it wins where the encoder is nearly right already.
const strongerPrior = 10

// validate fits the folds and judges the stage. It may strengthen the schedule's prior.
func (t *trainer) validate(ctx context.Context, folds []fold, stage int, s *nn.Schedule) (Stage, error) {
	if err := t.fitFolds(ctx, folds, stage, *s); err != nil {
		return Stage{}, err
	}
	verdict := t.judge(folds, stage)
	if stage != calibrationStage || len(folds) < 2 {
		return verdict, nil
	}
	rivals, strong := slices.Clone(folds), *s
	strong.Prior, strong.Progress = strongerPrior*s.Prior, nil
	if err := t.giveNetworks(rivals); err != nil {
		return verdict, err
	}
	if err := t.fitFolds(ctx, rivals, stage, strong); err != nil {
		return verdict, err
	}
	if rival := t.judge(rivals, stage); rival.After < verdict.After {
		verdict, s.Prior = rival, strong.Prior
		copy(folds, rivals)
	}
	return verdict, nil
}

func (t *trainer) giveNetworks(folds []fold) (err error) {
	for i := 0; i < len(folds) && err == nil; i++ {
		folds[i].network, err = t.newNetwork()
	}
	return err
}

func (t *trainer) fitFolds(ctx context.Context, folds []fold, stage int, s nn.Schedule) error {
	if len(folds) == 1 {
		s.Validation, s.Patience = folds[0].heldOut, max(s.Epochs/3, 5)
		return t.fit(ctx, folds[0], stage, s)
	}
	errs := make([]error, len(folds))
	s.Threads = 1 // whole folds side by side keep the cores busier than shards of a small batch
	parallel.Each(len(folds), t.Threads, func(i int) { errs[i] = t.fit(ctx, folds[i], stage, s) })
	return cmp.Or(errs...)
}

// meter reports the epochs of all folds and stages as one count.
type meter struct {
	mutex       sync.Mutex
	report      func(done, total int)
	done, total int
}

// stageWork is about how long an epoch of each stage takes.
var stageWork = [stages]int{1, 6}

func (t *trainer) newMeter(n *network, folds int) *meter {
	m := &meter{report: t.Progress}
	for stage := range stages {
		if epochs := t.schedule(n, stage).Epochs; n.has(stage) && folds == 1 {
			m.total += stageWork[stage] * (epochs + lastEpochs(epochs))
		} else if n.has(stage) {
			m.total += stageWork[stage] * epochs * (folds + 1)
		}
	}
	return m
}

func lastEpochs(epochs int) int { return (epochs + 7) / 8 }

func (m *meter) tick(stage int) func(int) {
	return func(int) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		if m.done += stageWork[stage]; m.report != nil {
			m.report(m.done, m.total)
		}
	}
}
