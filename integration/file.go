package integration

import (
	"errors"
	"fmt"
	"maps"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/checkpoints"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/internal/textfile"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/wdm"
)

// Save writes the model to one file, with its encoder if that is one of this module's.
func (m *Model) Save(path string) error {
	saved, tensors := m.config, map[string]nn.Matrix{}
	if storable, is := m.encoder.(encoder.Storable); is {
		file, err := storable.File()
		if err != nil {
			return err
		}
		saved.EncoderConfig, tensors = file.Config, file.Tensors
	}
	maps.Copy(tensors, m.estimator.tensors())
	maps.Copy(tensors, m.reference.tensors())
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
	Encoder encoder.Encoder  // if it is not one of this module's
}

// Load reads a saved model. Given an encoder's file or name, it returns that as [Pretrained] does.
func Load(path string, o LoadOptions) (*Model, error) {
	file, err := checkpoints.Open(path)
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

// FromFile is [Load] on a file that was read.
func FromFile(file *checkpoints.File, o LoadOptions) (*Model, error) {
	if file.Kind != checkpoints.Model {
		e, err := storedEncoder(file)
		if err != nil {
			return nil, err
		}
		return Pretrained(e), nil
	}
	m := &Model{}
	c := &m.config
	if err := file.DecodeConfig(c); err != nil {
		return nil, err
	}
	if c.Head != Direct && c.Head != Fitted || c.Calibrated && c.Schema == nil || c.EncoderWidth < 0 {
		return nil, checkpoints.Damaged(errors.New("its configuration describes no model"))
	}
	if c.Catalog {
		if m.catalog = o.Catalog; o.Catalog == nil {
			return nil, ErrNeedsCatalog
		}
	}
	var err error
	if m.base, err = findBase(c.Base, o.Base); err != nil {
		return nil, err
	}
	if m.encoder, err = findEncoder(c, file, o.Encoder); err != nil {
		return nil, err
	}
	n, err := m.storedNetwork(file.Tensors)
	if err == nil {
		m.reference, err = storedReference(file.Tensors, c.EncoderWidth)
	}
	if err != nil {
		return nil, checkpoints.Damaged(err)
	}
	m.use(n)
	return m, nil
}

// storedNetwork makes the stages that the model kept, over the tensors.
func (m *Model) storedNetwork(tensors map[string]nn.Matrix) (n network, err error) {
	if m.config.Calibrated {
		n.calibration = newCalibration(&m.config, nn.StoredParams(tensors))
		err = n.calibration.params.Err()
	}
	if err == nil && m.config.stage(networkStage).Seen > 0 {
		if n.joined, err = newJoined(&m.config, m.base, nn.StoredParams(tensors)); err == nil {
			err = n.joined.params.Err()
		}
	}
	return n, err
}

// tensors returns the weights by name, without copying them.
func (n network) tensors() map[string]nn.Matrix {
	tensors := map[string]nn.Matrix{}
	if n.calibration != nil {
		maps.Copy(tensors, n.calibration.params.Tensors())
	}
	if n.joined != nil {
		maps.Copy(tensors, n.joined.params.Tensors())
	}
	return tensors
}

func findBase(name string, given wdm.Base) (wdm.Base, error) {
	for _, base := range append([]wdm.Base{given}, Bases()...) {
		if base != nil && base.Name() == name {
			return base, nil
		}
	}
	if name != "" {
		return nil, fmt.Errorf("%w, %q", ErrOtherBase, name)
	}
	return nil, nil
}

func findEncoder(c *config, file *checkpoints.File, given encoder.Encoder) (encoder.Encoder, error) {
	switch {
	case given != nil && (given.Identity() != c.Encoder || given.Width() != c.EncoderWidth):
		return nil, fmt.Errorf("%w, %s, and got %s", ErrOtherEncoder, describeEncoder(c.Encoder, c.EncoderWidth), describeEncoder(given.Identity(), given.Width()))
	case c.EncoderConfig != nil:
		return storedEncoder(&checkpoints.File{Kind: checkpoints.Encoder, Config: c.EncoderConfig, Tensors: file.Tensors})
	case c.Encoder == "":
		return nil, nil
	case given == nil:
		return nil, fmt.Errorf("%w, %s", ErrOtherEncoder, describeEncoder(c.Encoder, c.EncoderWidth))
	default:
		return given, nil
	}
}

func describeEncoder(identity string, width int) string {
	if identity == "" {
		return "none"
	}
	return fmt.Sprintf("%q of width %d", identity, width)
}
