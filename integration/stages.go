package integration

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/dacewdm/dacewdm/internal/parallel"
	"github.com/dacewdm/dacewdm/nn"
)

// stage is a step up in capacity: how to add it to an estimator, train it, and scale what it learned.
type stage struct {
	name     string
	schedule nn.Schedule
	work     int     // about how long an epoch takes
	usual    float32 // the gain to use unless the held-out queries speak against it
	split    bool    // new templates get a gain of their own

	// begin gives m the stage unless it has it. It returns the network to train, and the weights in it that are the stage's.
	begin func(m *estimator) (network, []*nn.Param, error)
	// dial returns the function that sets the gains of a stage that is about to be trained.
	dial func(m *estimator) func(Gains)
}

func (t *trainer) stages() (stages []stage) {
	if t.config.Head == Fitted {
		stages = append(stages, t.calibration())
	}
	if t.Base != nil || t.config.Head == Direct {
		stages = append(stages, t.network())
	}
	return stages
}

// schedule has so many epochs at 100 queries, falling by a power of their number, and batches that grow with it.
func (t *trainer) schedule(epochs, power float64) nn.Schedule {
	queries := float64(len(t.examples))
	return nn.Schedule{
		Seed: t.Seed, Threads: t.Threads, Batch: max(16, int(math.Sqrt(queries))), Epochs: int(math.Ceil(epochs * math.Pow(queries/100, -power))),
	}
}

func (t *trainer) calibration() stage {
	s := stage{name: calibrationStage, schedule: t.schedule(40, 0.3), work: 1, usual: 1}
	// Queries err together, so many of them prove less than their number says.
	s.schedule.Rate, s.schedule.Prior = 0.02, 2*math.Pow(float64(max(len(t.examples), 100))/100, 0.5)
	if t.Encoder == nil { // it starts far from the truth
		s.schedule.Prior /= 4
	}
	s.begin = func(m *estimator) (network, []*nn.Param, error) {
		if m.calibration == nil {
			m.calibration = newCalibration(t.config, nn.NewParams(t.Seed))
			for i := 0; t.start.calibration != nil && i < len(m.calibration.params.List()); i++ {
				copy(m.calibration.params.List()[i].Data, t.start.calibration.params.List()[i].Data)
			}
		}
		return network{calibration: m.calibration}, m.calibration.params.List(), nil
	}
	s.dial = func(m *estimator) func(Gains) { return dialWeights(m.calibration.params.List()) }
	return s
}

// dialWeights suits a linear stage: a gain moves the weights that share of the way that training took them.
func dialWeights(params []*nn.Param) func(Gains) {
	snapshot := func() (weights [][]float32) {
		for _, param := range params {
			weights = append(weights, slices.Clone(param.Data))
		}
		return weights
	}
	start, trained := snapshot(), [][]float32(nil)
	return func(gains Gains) {
		if trained == nil {
			trained = snapshot()
		}
		for p, param := range params {
			for i, from := range start[p] {
				param.Data[i] = from + gains.Seen*(trained[p][i]-from)
			}
			param.Changed()
		}
	}
}

func (t *trainer) network() stage {
	s := stage{name: networkStage, schedule: t.schedule(60, 0.25), work: 6, usual: 1, split: true}
	if t.config.Head == Direct {
		s.schedule = t.schedule(50, 0.1)
	}
	if t.Encoder != nil || t.config.Head == Fitted { // there is a good estimate to fall back on
		s.usual = 0.5
	}
	s.schedule.Batch, s.schedule.Rate, s.schedule.Decay = min(s.schedule.Batch, t.recipe.Batch), t.recipe.Rate, 0.5
	s.begin = func(m *estimator) (n network, params []*nn.Param, err error) {
		if m.joined == nil {
			if m.joined, err = newJoined(t.config, t.Base, nn.NewParams(t.Seed)); err != nil {
				return n, nil, err
			}
		}
		return m.network, m.joined.params.List(), nil
	}
	s.dial = func(m *estimator) func(Gains) { return func(gains Gains) { m.gains = gains } }
	return s
}

// fit trains the stage on the fold's queries, and returns what sets its gains.
func (t *trainer) fit(ctx context.Context, f *fold, s stage) (func(Gains), error) {
	n, params, err := s.begin(&f.estimator)
	if err != nil {
		return nil, err
	}
	dial := s.dial(&f.estimator)
	_, err = nn.Train(ctx, params, t.objective(n), f.train, s.schedule)
	return dial, err
}

// train fits each stage on the folds to choose its gains, and then on all the queries.
//
// Where one fold is enough to choose by, training twice would double a long wait. That fold stops
// early by its held-out queries, and becomes the model after a short last run on all.
func (t *trainer) train(ctx context.Context) ([]trial, error) {
	stages, folds := t.stages(), t.splitFolds(t.Paper || len(t.examples) >= fewestForOneFold)
	t.meter(stages, len(folds))
	for _, s := range stages {
		verdict, err := t.validate(ctx, folds, s)
		if err != nil {
			return nil, err
		}
		t.config.Stages = append(t.config.Stages, verdict)
	}
	t.judgePlanner(folds)
	trials, final := t.trials(folds), t.newFold(nn.Range(len(t.examples)))
	for i, s := range stages {
		gains := t.config.Stages[i].Gains
		if gains.Seen == 0 {
			continue
		}
		if len(folds) == 1 {
			if s.name == calibrationStage {
				final.calibration = folds[0].calibration
			} else {
				final.joined = folds[0].joined
			}
			s.schedule.Epochs, s.schedule.Rate = lastEpochs(s.schedule.Epochs), s.schedule.Rate/3
		}
		dial, err := t.fit(ctx, final, s)
		if err != nil {
			return nil, err
		}
		dial(gains)
	}
	t.finish(final.known, final.network)
	return trials, nil
}

func (t *trainer) finish(known knowledge, n network) {
	t.config.Knowledge, t.config.Calibrated = known, n.calibration != nil
	t.model.use(n)
}

func lastEpochs(epochs int) int { return (epochs + 7) / 8 }

// validate fits the stage on the folds, and leaves them at the gains that it chooses.
func (t *trainer) validate(ctx context.Context, folds []*fold, s stage) (Stage, error) {
	if len(folds) == 1 {
		s.schedule.Validation, s.schedule.Patience = folds[0].heldOut, max(s.schedule.Epochs/3, 5)
	} else {
		s.schedule.Threads = 1 // whole folds side by side keep the cores busier than shards of a small batch
	}
	dials, errs := make([]func(Gains), len(folds)), make([]error, len(folds))
	parallel.Each(len(folds), t.Threads, func(i int) { dials[i], errs[i] = t.fit(ctx, folds[i], s) })
	if err := cmp.Or(errs...); err != nil {
		return Stage{}, err
	}
	dial := func(gains Gains) {
		for _, dial := range dials {
			dial(gains)
		}
	}
	verdict := t.judge(folds, s, dial)
	dial(verdict.Gains)
	return verdict, nil
}
