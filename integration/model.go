package integration

import (
	"runtime"
	"sync"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/internal/parallel"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
)

// Model predicts latencies for one workload. It never changes, and is safe for concurrent use.
type Model struct {
	config    config
	base      wdm.Base
	encoder   encoder.Encoder
	catalog   *catalog.Catalog
	estimator *estimator
	reference reference
	sessions  parallel.Pool[*session]
}

// Pretrained returns one of this module's encoders alone as a model, with no training on any workload.
func Pretrained(e encoder.Storable) *Model {
	m := &Model{encoder: e}
	m.config.Description = Description{Encoder: e.Identity(), EncoderWidth: e.Width(), Head: Direct}
	if dace, is := e.(*encoder.DACE); is && dace.Config().Form == encoder.Default {
		m.config.Head = Fitted
	}
	m.config.Spread, m.reference = usualSpread, reference{profiles: nn.Matrix{Cols: traits + e.Width()}, misses: nn.Matrix{Cols: missColumns}}
	m.use(network{})
	return m
}

// Describe returns what the model is made of.
func (m *Model) Describe() Description { return m.config.Description }

// Encoder returns the model's frozen encoder, or nil for a plain model.
func (m *Model) Encoder() encoder.Encoder { return m.encoder }

// A batch should be large, so that equal set elements meet in it, and yet keep its activations in the L2 cache.
const usualBatch, largestBatch, batchNodes = 32, 128, 1024

// batchFor returns how many of the plans to run at a time. It leaves a batch for each core.
func batchFor(plans []*plan.Plan) int {
	nodes := 1
	for _, p := range plans {
		nodes += len(p.Nodes)
	}
	size := min(largestBatch, batchNodes*len(plans)/nodes)
	if len(plans) > usualBatch {
		size = min(size, max(usualBatch, len(plans)/runtime.GOMAXPROCS(0)))
	}
	return max(size, 1)
}

// Predict returns each plan's latency in ms. A plan gets the same number alone as in any batch.
// It fails only if an encoder of the caller's does.
func (m *Model) Predict(plans ...*plan.Plan) ([]float64, error) {
	millis := make([]float64, len(plans))
	return millis, m.each(plans, func(i int, _ *runner, e estimate) { millis[i] = encoder.Millis(e.logMillis) })
}

// each calls visit with the estimate of every plan, on all cores.
func (m *Model) each(plans []*plan.Plan, visit func(i int, r *runner, e estimate)) error {
	return inBatches(len(plans), batchFor(plans), func(start, end int) error {
		s := m.sessions.Get()
		defer m.sessions.Put(s)
		if err := s.prepare(plans[start:end]); err != nil {
			return err
		}
		m.estimator.estimate(s.runner, s.loaded, func(e estimate) { visit(start+e.at, s.runner, e) })
		return nil
	})
}

// inBatches spreads work over the cores, and returns one of its errors.
func inBatches(n, size int, work func(start, end int) error) error {
	if n <= size {
		return work(0, n)
	}
	var failure error
	var once sync.Once
	parallel.Chunks(n, size, func(start, end int) {
		if err := work(start, end); err != nil {
			once.Do(func() { failure = err })
		}
	})
	return failure
}

// session is one goroutine's graph over the shared weights.
type session struct {
	*preparer
	*runner
	queries  [largestBatch]*wdm.Query
	examples [largestBatch]example
	loaded   []*example
}

// use completes a model whose config is final.
func (m *Model) use(n network) {
	c := &m.config
	m.estimator = &estimator{n, c.stage(networkStage).Gains, c.Knowledge, c.LogScale, c.Planner}
	m.sessions.New = func() *session {
		s := &session{preparer: m.newPreparer(n.base()), runner: n.newRunner(c)}
		for i := range s.queries {
			s.queries[i] = &wdm.Query{Catalog: m.catalog}
		}
		return s
	}
}

func (s *session) prepare(plans []*plan.Plan) error {
	s.loaded = s.loaded[:0]
	for i, p := range plans {
		if s.queries[i].Plan = p; s.readsConditions() {
			s.queries[i].Set(p)
		}
		s.loaded = append(s.loaded, &s.examples[i])
	}
	return s.fill(s.examples[:], s.queries[:len(plans)])
}
