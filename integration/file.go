package integration

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/checkpoints"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/internal/textfile"
	"github.com/dacewdm/dacewdm/mscn"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/queryformer"
	"github.com/dacewdm/dacewdm/wdm"
)

// Bases returns the bases that come with this module.
func Bases() []wdm.Base { return []wdm.Base{mscn.Base{}, queryformer.Base{}} }

// Save writes the model to one file, with its encoder if that is a DACE.
func (m *Model) Save(path string) error {
	saved, tensors := m.config, map[string]nn.Matrix{}
	if dace, ok := m.encoder.(*encoder.DACE); ok {
		saved.DACE, tensors = new(dace.Config()), dace.Tensors()
	}
	for stage, params := range m.network.params {
		if m.network.has(stage) {
			maps.Copy(tensors, params.Tensors())
		}
	}
	file, err := checkpoints.New(checkpoints.Model, &saved, tensors)
	if err != nil {
		return err
	}
	return file.Write(path)
}

// LoadOptions supply what a model's file does not hold. Most models need none.
type LoadOptions struct {
	Catalog *catalog.Catalog // for a model trained with one; it may be newer
	Base    wdm.Base         // if it is not one of [Bases]
	Encoder encoder.Encoder  // if it is not a DACE
}

// Load reads a saved model.
func Load(path string, o LoadOptions) (*Model, error) {
	file, err := checkpoints.Read(path)
	if err != nil {
		return nil, err
	}
	m, err := FromFile(file, o)
	return m, textfile.Named(path, err)
}

// Describe returns what the model in a file is made of, without loading it.
func Describe(file *checkpoints.File) (d Description, err error) {
	err = file.DecodeConfig(&d)
	return d, err
}

// FromFile returns the model in a model's file.
func FromFile(file *checkpoints.File, o LoadOptions) (*Model, error) {
	if file.Kind != checkpoints.Model {
		return nil, fmt.Errorf("the file holds an %s, not a model", file.Kind)
	}
	m := &Model{}
	c := &m.config
	if err := file.DecodeConfig(c); err != nil {
		return nil, err
	}
	if c.Head != Direct && (c.Head != Fitted || c.Schema == nil) {
		return nil, checkpoints.Damaged(fmt.Errorf("unknown head %q", c.Head))
	}
	if c.Catalog {
		if m.catalog = o.Catalog; o.Catalog == nil {
			return nil, ErrNeedsCatalog
		}
	}
	base, err := findBase(c.Base, o.Base)
	if err != nil {
		return nil, err
	}
	if m.encoder, err = findEncoder(c, file, o.Encoder); err != nil {
		return nil, err
	}
	var gains [stages]Gains
	for _, stage := range c.Stages {
		if at := slices.Index(stageNames[:], stage.Name); at >= 0 {
			gains[at] = stage.Gains
		}
	}
	params := nn.StoredParams(file.Tensors)
	n, err := newNetwork(c, base, gains, func() *nn.Params { return params })
	if err := cmp.Or(err, params.Err()); err != nil {
		return nil, checkpoints.Damaged(err)
	}
	m.use(n)
	return m, nil
}

func findBase(name string, given wdm.Base) (wdm.Base, error) {
	for _, base := range append([]wdm.Base{given}, Bases()...) {
		if base != nil && base.Name() == name {
			return base, nil
		}
	}
	if name != "" {
		return nil, fmt.Errorf("the model's base %q is not built in", name)
	}
	return nil, nil
}

// ErrOtherEncoder reports that a model is not given the encoder that it was trained with.
var ErrOtherEncoder = errors.New("the model needs the encoder that it was trained with")

func findEncoder(c *config, file *checkpoints.File, given encoder.Encoder) (encoder.Encoder, error) {
	switch {
	case c.DACE != nil:
		dace, err := encoder.New(*c.DACE, file.Tensors)
		return dace, checkpoints.Damaged(err)
	case c.Encoder == "":
		return nil, nil
	case given == nil || given.Identity() != c.Encoder:
		return nil, fmt.Errorf("%w, %q", ErrOtherEncoder, c.Encoder)
	default:
		return given, nil
	}
}
