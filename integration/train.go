package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/internal/parallel"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

// Options say which model to train. There is nothing to tune: cross-validation on the
// training queries decides how much capacity they can bear.
type Options struct {
	Base    wdm.Base         // nil for the encoder and head alone
	Encoder encoder.Encoder  // stays frozen; nil for a plain model
	Catalog *catalog.Catalog // may be nil
	Head    Head             // "" means Fitted with an encoder, but Direct without one or with Paper
	Paper   bool             // the published sizes, trained in one stage from nothing

	Seed     uint64
	Threads  int                   // 0 means all cores; the model is the same for any number
	Progress func(done, total int) // may be nil
}

func (o *Options) head() Head {
	if o.Encoder == nil || o.Paper {
		return cmp.Or(o.Head, Direct)
	}
	return cmp.Or(o.Head, Fitted)
}

// Check returns an error if the options describe no model.
func (o *Options) Check() error {
	switch head := o.head(); {
	case head != Direct && head != Fitted:
		return fmt.Errorf("unknown head %q: choose %s or %s", head, Fitted, Direct)
	case o.Base == nil && o.Encoder == nil && head == Direct:
		return errors.New("the direct head needs a base or an encoder")
	default:
		return nil
	}
}

// Train returns a model that has learned from all the queries.
func Train(ctx context.Context, queries []workload.Query, o Options) (*Model, error) {
	if err := cmp.Or(o.Check(), workload.CheckExecuted(queries)); err != nil {
		return nil, err
	}
	t, err := newTrainer(ctx, queries, o)
	if err != nil {
		return nil, err
	}
	if err := t.train(ctx, t.model.network); err != nil {
		return nil, err
	}
	return t.model, nil
}

// trainer holds the examples that all folds and stages share.
type trainer struct {
	Options
	model    *Model
	config   *config
	examples []example
	targets  [][]nn.Target
}

func newTrainer(ctx context.Context, executed []workload.Query, o Options) (*trainer, error) {
	queries := make([]*wdm.Query, len(executed))
	parallel.Chunks(len(queries), 256, func(start, end int) {
		for i := start; i < end && ctx.Err() == nil; i++ {
			queries[i] = wdm.NewQuery(executed[i].Plan, o.Catalog)
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t := &trainer{Options: o, model: &Model{encoder: o.Encoder, catalog: o.Catalog}, examples: make([]example, len(queries))}
	t.config = &t.model.config
	if err := t.configure(queries); err != nil {
		return nil, err
	}
	untrained, err := t.newNetwork()
	if err != nil {
		return nil, err
	}
	preparers := parallel.Pool[*preparer]{New: func() *preparer { return t.model.newPreparer(untrained.base) }}
	err = inBatches(len(queries), func(start, end int) error {
		p := preparers.Get()
		defer preparers.Put(p)
		return cmp.Or(ctx.Err(), p.fill(t.examples[start:end], queries[start:end]))
	})
	if err != nil {
		return nil, err
	}
	for i := range t.examples {
		t.config.Templates = append(t.config.Templates, t.examples[i].template)
	}
	slices.Sort(t.config.Templates)
	t.config.Templates = slices.Compact(t.config.Templates)
	t.label(executed, untrained)
	t.model.use(untrained)
	return t, nil
}

func (t *trainer) configure(queries []*wdm.Query) (err error) {
	c := t.config
	c.Description = Description{Head: t.head(), Paper: t.Paper, Catalog: t.Catalog != nil, Queries: len(queries), Seed: t.Seed}
	if t.Encoder != nil {
		c.Encoder, c.EncoderWidth = t.Encoder.Identity(), t.Encoder.Width()
	}
	if c.Head == Fitted {
		c.Schema = wdm.NewSchema(queries)
		c.Terms = commonTerms(c.Schema, queries)
	}
	if t.Base != nil {
		c.Base = t.Base.Name()
		c.BaseConfig, err = json.Marshal(t.Base.Configure(queries, t.Paper))
	}
	return err
}

// newNetwork returns an untrained network with every stage that the options allow.
func (t *trainer) newNetwork() (*network, error) {
	var gains [stages]Gains
	if t.config.Head == Fitted {
		gains[calibrationStage] = fullGains
	}
	if t.Base != nil || t.config.Head == Direct {
		gains[networkStage] = fullGains
	}
	return newNetwork(t.config, t.Base, gains, func() *nn.Params { return nn.NewParams(t.Seed) })
}

// label sets the targets, less the one factor that best fits the untrained network to the workload.
func (t *trainer) label(queries []workload.Query, untrained *network) {
	misses := t.logMillis(untrained.newRunner(t.config, calibrationStage), fold{network: untrained}, nn.Range(len(queries)))
	for i, q := range queries {
		misses[i] = fitted.Latency(q.Measured).Low - misses[i]
	}
	slices.Sort(misses)
	middle := misses[len(misses)/5 : len(misses)-len(misses)/5] // a median would jump from one template to the next
	for _, miss := range middle {
		t.config.LogScale += miss / float32(len(middle))
	}

	weights := fitted.Weights{Time: 0.3, Decay: 0.8, Rows: 0.3}
	for _, q := range queries {
		targets := []nn.Target{fitted.Latency(q.Measured)}
		if t.config.Head == Fitted {
			targets = fitted.Targets(q.Plan, q.Measured, weights)
		}
		for i := fitted.LogMillis; i < len(targets); i += fitted.Results {
			targets[i].Low -= t.config.LogScale
			targets[i].High -= t.config.LogScale
		}
		t.targets = append(t.targets, targets)
	}
}

func (t *trainer) load(b *batch, f fold, examples []int) {
	b.reset()
	for _, i := range examples {
		b.add(&t.examples[i], &f.gains, f.templates == nil || f.templates[t.examples[i].template])
	}
}

func (t *trainer) objective(f fold, stage int) nn.Objective {
	return func(g *nn.Graph) (nn.Value, func([]int)) {
		b := newBatch(t.config)
		var targets []nn.Target
		return f.forward(g, b, stage).Loss(&targets), func(examples []int) {
			t.load(b, f, examples)
			targets = targets[:0]
			for _, i := range examples {
				targets = append(targets, t.targets[i]...)
			}
		}
	}
}

// logMillis predicts training examples with the fold's network as it stands. r must be one of its runners.
func (t *trainer) logMillis(r runner, f fold, examples []int) (logs []float32) {
	for chunk := range slices.Chunk(examples, batchSize) {
		t.load(r.batch, f, chunk)
		logs = r.appendLogMillis(logs)
	}
	return logs
}
