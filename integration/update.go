package integration

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

// UpdateOptions may all be left out.
type UpdateOptions struct {
	Old []workload.Query // earlier executions, whose accuracy must be kept

	Seed     uint64
	Threads  int                   // 0 means all cores
	Progress func(done, total int) // may be nil
}

// Update is what came of adapting a model. Its figures are geometric mean q-errors.
type Update struct {
	Model   *Model `json:"-"` // the adapted model if Adopted, and else the one that was given
	Adopted bool   `json:"adopted"`
	Reason  string `json:"reason"`

	Before    float64 `json:"before,omitempty"` // on the new queries
	After     float64 `json:"after,omitempty"`  // on the same, each held out
	OldBefore float64 `json:"old_before,omitempty"`
	OldAfter  float64 `json:"old_after,omitempty"`
}

const (
	leastGain = 0.01 // in the log q-error
	// oldSlack is how much worse the old queries may get. They flatter the model that trained on them.
	oldSlack = 1.05
)

// Update adapts the model's calibration to new executions, with terms for their new tables and columns. It starts
// from what the model knows, and needs none of its training queries. m itself does not change.
func (m *Model) Update(ctx context.Context, executed []workload.Query, o UpdateOptions) (Update, error) {
	if err := workload.CheckExecuted(slices.Concat(executed, o.Old)); err != nil || len(executed) == 0 {
		return Update{}, cmp.Or(err, workload.ErrEmpty)
	}
	fresh := thin(executed, o.Seed)
	old, _ := Split(o.Old, min(len(o.Old), max(1000, 3*len(fresh))), o.Seed)
	t, err := m.newUpdater(ctx, slices.Concat(fresh, old), o)
	if err != nil {
		return Update{}, err
	}
	trials, err := t.adapt(ctx)
	if err != nil {
		return Update{}, err
	}
	judged := slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return !t.natural || t.example >= len(fresh) })
	if len(judged) < fewestToValidate/2 {
		return Update{Model: m, Reason: fmt.Sprintf("it takes %d distinct queries to validate an update", fewestToValidate)}, nil
	}
	t.config.Queries, t.config.Updates = m.config.Queries+len(executed), m.config.Updates+1
	if err := t.model.remember(slices.Concat(executed, old), trials, o.Seed); err != nil {
		return Update{}, err
	}
	return m.judgeUpdate(t.model, fresh, judged, old)
}

// newUpdater returns the trainer of a copy of m that has room for the queries' terms.
func (m *Model) newUpdater(ctx context.Context, executed []workload.Query, o UpdateOptions) (*trainer, error) {
	queries, err := analyze(ctx, executed, m.catalog)
	if err != nil {
		return nil, err
	}
	next := &Model{config: m.config, base: m.base, encoder: m.encoder, catalog: m.catalog}
	c := &next.config
	if c.learnTerms(executed, queries); c.Planner.Share > 0 && len(executed) >= fewestForPlanner {
		c.Planner.Line = wdm.FitCostLine(executed)
	}
	tensors := m.estimator.tensors()
	for bearing, name := range bearingNames {
		for _, name := range []string{"calibration." + name + ".weight", "out." + name + ".weight"} {
			if weights, found := tensors[name]; found {
				weights.Data = slices.Clip(weights.Data)
				weights.Repeat(0, c.Terms[bearing].width()-weights.Rows)
				tensors[name] = weights
			}
		}
	}
	t := &trainer{Options: Options{Encoder: m.encoder, Seed: o.Seed, Threads: o.Threads, Progress: o.Progress}, model: next, config: c}
	if t.start, err = next.storedNetwork(tensors); err != nil {
		return nil, err
	}
	if err := t.prepare(ctx, executed, queries, t.start.base()); err != nil {
		return nil, err
	}
	t.freezeNetwork()
	t.label(executed)
	return t, nil
}

// freezeNetwork adds the network stage's correction to each example's prior, as an update leaves that stage alone.
func (t *trainer) freezeNetwork() {
	all := nn.Range(len(t.examples))
	frozen := estimator{network: network{joined: t.start.joined}, gains: t.config.stage(networkStage).Gains, known: t.config.Knowledge.with(t.examples, all)}
	t.each(&frozen, all, func(i int, r *runner, e estimate) { copy(t.examples[i].prior, r.outputsOf(e.at)) })
}

func (t *trainer) adapt(ctx context.Context) ([]trial, error) {
	stages, folds := []stage{t.calibration()}, t.splitFolds(len(t.examples) >= fewestForOneFold)
	if len(folds) == 0 {
		return nil, nil
	}
	t.meter(stages, len(folds))
	verdict, err := t.validate(ctx, folds, stages[0])
	if err != nil {
		return nil, err
	}
	trials, final := t.trials(folds), t.newFold(nn.Range(len(t.examples)))
	dial, err := t.fit(ctx, final, stages[0])
	if err != nil {
		return nil, err
	}
	dial(verdict.Gains)
	t.finish(final.known, network{final.calibration, t.start.joined})
	return trials, nil
}

func (m *Model) judgeUpdate(next *Model, fresh []workload.Query, trials []trial, old []workload.Query) (Update, error) {
	before, err := m.errorsOn(fresh)
	if err != nil {
		return Update{}, err
	}
	var gains []float64
	u := Update{Model: m}
	for _, t := range trials {
		after := math.Abs(float64(t.miss))
		gains, u.Before, u.After = append(gains, before[t.example]-after), u.Before+before[t.example], u.After+after
	}
	u.Before, u.After = math.Exp(u.Before/float64(len(trials))), math.Exp(u.After/float64(len(trials)))
	if len(old) > 0 {
		oldBefore, err := m.errorsOn(old)
		oldAfter, nextErr := next.errorsOn(old)
		if err = cmp.Or(err, nextErr); err != nil {
			return Update{}, err
		}
		u.OldBefore, u.OldAfter = math.Exp(stat.Mean(oldBefore, nil)), math.Exp(stat.Mean(oldAfter, nil))
	}
	switch gain, deviation := stat.MeanStdDev(gains, nil); {
	case gain <= max(stat.StdErr(deviation, float64(len(gains))), leastGain):
		u.Reason = "held-out new queries did not improve beyond chance"
	case u.OldAfter > oldSlack*u.OldBefore:
		u.Reason = "the old queries would get worse: leave them out if they no longer run as they did"
	default:
		u.Model, u.Adopted, u.Reason = next, true, "held-out new queries improved"
	}
	return u, nil
}

// errorsOn returns the log q-error of each query.
func (m *Model) errorsOn(queries []workload.Query) ([]float64, error) {
	errors := make([]float64, len(queries))
	return errors, m.each(workload.Plans(queries), func(i int, _ *runner, e estimate) {
		errors[i] = math.Abs(float64(fitted.Latency(queries[i].Measured).Miss(e.logMillis)))
	})
}
