package encoder

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dacewdm/dacewdm/checkpoints"
	"github.com/dacewdm/dacewdm/internal/parallel"
	"github.com/dacewdm/dacewdm/internal/textfile"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
)

// Config is what a saved DACE holds besides its weights.
type Config struct {
	Form      Form   `json:"form"`
	Plans     int    `json:"plans"`                // that it was pre-trained on
	FineTuned int    `json:"fine_tuned,omitempty"` // plans that it was then adapted to
	Kinds     uint64 `json:"kinds,omitempty"`      // of the default form: a bit for each plan.Kind that is not read as unknown
	Cost      Scaler `json:"cost,omitzero"`        // of the paper form
	Rows      Scaler `json:"rows,omitzero"`
}

// DACE is the trained network, frozen. It is safe for concurrent use.
type DACE struct {
	config   Config
	params   *nn.Params
	identity func() string
	sessions parallel.Pool[*session]
}

// Load returns a pre-trained encoder by name, such as [checkpoints.DACE], or reads one from a file.
func Load(nameOrPath string) (*DACE, error) {
	file, err := checkpoints.Open(nameOrPath)
	if err != nil {
		return nil, err
	}
	if file.Kind != checkpoints.Encoder {
		return nil, fmt.Errorf("%s: the file holds a %s, not an encoder", nameOrPath, file.Kind)
	}
	d, err := FromFile(file)
	return d, textfile.Named(nameOrPath, err)
}

// FromFile returns the encoder in an encoder's file.
func FromFile(file *checkpoints.File) (*DACE, error) {
	var config Config
	if err := file.DecodeConfig(&config); err != nil {
		return nil, err
	}
	d, err := New(config, file.Tensors)
	return d, checkpoints.Damaged(err)
}

// New freezes trained weights, which must not change afterwards. It ignores tensors that are not DACE's.
func New(config Config, tensors map[string]nn.Matrix) (*DACE, error) {
	if config.Kinds>>kindSlots != 0 {
		return nil, errors.New("the node types are not those of this release")
	}
	if config.Form != Default && (config.Form != Paper || config.Cost.Spread <= 0 || config.Rows.Spread <= 0) {
		return nil, fmt.Errorf("unknown form of DACE %q", config.Form)
	}
	d := &DACE{config: config, params: nn.StoredParams(tensors)}
	network := NewNetwork(config.Form, d.params)
	d.identity = sync.OnceValue(func() string { return Identify("dace", d.params) })
	d.sessions.New = func() *session { return newSession(&d.config, network) }
	return d, d.params.Err()
}

// Save writes the encoder to a file.
func (d *DACE) Save(path string) error {
	file, err := d.File()
	if err != nil {
		return err
	}
	return file.Write(path)
}

// File implements [Storable]. Its tensors are the encoder's own, and must not be changed.
func (d *DACE) File() (*checkpoints.File, error) {
	return checkpoints.New(checkpoints.Encoder, d.config, d.params.Tensors())
}

// Config returns the encoder's configuration.
func (d *DACE) Config() Config { return d.config }

// Tensors returns a copy of the weights.
func (d *DACE) Tensors() map[string]nn.Matrix {
	tensors := d.params.Tensors()
	for name, m := range tensors {
		tensors[name] = nn.Matrix{Rows: m.Rows, Cols: m.Cols, Data: slices.Clone(m.Data)}
	}
	return tensors
}

// Identity returns a digest of the weights.
func (d *DACE) Identity() string { return d.identity() }

// Width returns 64, the width of h2.
func (d *DACE) Width() int { return h2Width }

// Encode implements [Encoder]. It never fails.
func (d *DACE) Encode(plans []*plan.Plan, scope plan.Scope, into *Encoding) error {
	into.reset()
	s := d.sessions.Get()
	defer d.sessions.Put(s)
	for batch := range slices.Chunk(plans, batchSize) {
		s.encode(batch, scope, into)
	}
	return nil
}

// Predict returns each plan's latency in ms, on a machine like those of the pre-training.
func (d *DACE) Predict(plans ...*plan.Plan) []float64 {
	millis := make([]float64, len(plans))
	parallel.Chunks(len(plans), batchSize, func(start, end int) {
		s := d.sessions.Get()
		defer d.sessions.Put(s)
		s.predict(plans[start:end], millis[start:end])
	})
	return millis
}
