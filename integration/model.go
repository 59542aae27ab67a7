package integration

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/internal/parallel"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
)

// Description says what a model is made of.
type Description struct {
	Base         string  `json:"base,omitempty"`
	Encoder      string  `json:"encoder,omitempty"` // its identity
	EncoderWidth int     `json:"encoder_width,omitempty"`
	Head         Head    `json:"head"`
	Paper        bool    `json:"paper,omitempty"`
	Catalog      bool    `json:"catalog,omitempty"` // it needs one to predict
	Queries      int     `json:"queries"`
	Seed         uint64  `json:"seed"`
	LogScale     float32 `json:"log_scale"` // added to every log latency: mostly the machine's speed
	Stages       []Stage `json:"stages"`
}

// Stage is a step up in capacity, with what cross-validation said of it.
type Stage struct {
	Name  string         `json:"name"`
	Gains `json:"gains"` // zero if the stage was dropped
	// The geometric mean q-error on held-out training queries, without the stage and with it; 0 if they were too few.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// String says in words whether the stage was kept, and why.
func (s Stage) String() string {
	switch {
	case s.Before == 0 && s.Seen == 0:
		return "dropped: too few queries to validate it"
	case s.Before == 0:
		return "kept, with too few queries to validate it"
	case s.Seen == 0:
		return fmt.Sprintf("dropped: it did not improve on a held-out q-error of %.2f", s.Before)
	default:
		return fmt.Sprintf("kept at %.0f%%, and at %.0f%% for new sets of tables: held-out q-error %.2f to %.2f", 100*s.Seen, 100*s.New, s.Before, s.After)
	}
}

// config is what a saved model holds besides its weights.
type config struct {
	Description
	BaseConfig json.RawMessage `json:"base_config,omitempty"`
	DACE       *encoder.Config `json:"dace,omitempty"`
	Schema     *wdm.Schema     `json:"schema,omitempty"` // of the terms
	Terms      []int32         `json:"terms,omitempty"`
	Templates  []int32         `json:"templates"`
}

// Model predicts latencies for one workload. It is safe for concurrent use.
type Model struct {
	config   config
	encoder  encoder.Encoder
	catalog  *catalog.Catalog
	network  *network
	sessions parallel.Pool[*session]
}

// Describe returns what the model is made of.
func (m *Model) Describe() Description { return m.config.Description }

// Encoder returns the model's frozen encoder, or nil for a plain model.
func (m *Model) Encoder() encoder.Encoder { return m.encoder }

// batchSize keeps a batch's activations in the L2 cache.
const batchSize = 32

// Predict returns each plan's latency in ms. A plan gets the same number alone as in any batch.
// It fails only if an encoder of the caller's does.
func (m *Model) Predict(plans ...*plan.Plan) ([]float64, error) {
	millis := make([]float64, len(plans))
	return millis, inBatches(len(plans), func(start, end int) error {
		s := m.sessions.Get()
		defer m.sessions.Put(s)
		return s.predict(plans[start:end], millis[start:end])
	})
}

// inBatches spreads work over the cores, and returns one of its errors.
func inBatches(n int, work func(start, end int) error) (failure error) {
	if n <= batchSize {
		return work(0, n)
	}
	var once sync.Once
	parallel.Chunks(n, batchSize, func(start, end int) {
		if err := work(start, end); err != nil {
			once.Do(func() { failure = err })
		}
	})
	return failure
}

// session is one goroutine's graph over the shared weights.
type session struct {
	*preparer
	runner
	queries  []*wdm.Query
	examples [batchSize]example
	logs     []float32
}

func (m *Model) use(n *network) {
	m.network = n
	m.sessions.New = func() *session {
		return &session{preparer: m.newPreparer(n.base), runner: n.newRunner(&m.config, networkStage)}
	}
}

func (s *session) predict(plans []*plan.Plan, millis []float64) error {
	s.queries = s.queries[:0]
	for _, p := range plans {
		s.queries = append(s.queries, wdm.NewQuery(p, s.catalog))
	}
	if err := s.fill(s.examples[:], s.queries); err != nil {
		return err
	}
	s.batch.reset()
	for i := range plans {
		_, seen := slices.BinarySearch(s.config.Templates, s.examples[i].template)
		s.batch.add(&s.examples[i], &s.network.gains, seen)
	}
	s.logs = s.appendLogMillis(s.logs[:0])
	for i, logMillis := range s.logs {
		millis[i] = encoder.Millis(logMillis + s.config.LogScale)
	}
	return nil
}

// ErrNeedsCatalog reports a model that was trained with a catalog and is given none.
var ErrNeedsCatalog = errors.New("the model was trained with a catalog, and needs one of the same database")
