package integration

import (
	"fmt"

	"github.com/dacewdm/dacewdm/baselines/qppnet"
	"github.com/dacewdm/dacewdm/baselines/tpool"
	"github.com/dacewdm/dacewdm/baselines/zeroshot"
	"github.com/dacewdm/dacewdm/checkpoints"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/internal/textfile"
	"github.com/dacewdm/dacewdm/mscn"
	"github.com/dacewdm/dacewdm/queryformer"
	"github.com/dacewdm/dacewdm/wdm"
)

// Bases returns the bases that come with this module.
func Bases() []wdm.Base {
	return []wdm.Base{mscn.Base{}, queryformer.Base{}, qppnet.Base{}, tpool.Base{}, zeroshot.Base{}}
}

// LoadEncoder is [encoder.Load] for every kind of encoder that comes with this module.
func LoadEncoder(nameOrPath string) (encoder.Storable, error) {
	file, err := checkpoints.Open(nameOrPath)
	if err != nil {
		return nil, err
	}
	if file.Kind != checkpoints.Encoder {
		return nil, fmt.Errorf("%s: the file holds a %s, not an encoder", nameOrPath, file.Kind)
	}
	e, err := storedEncoder(file)
	return e, textfile.Named(nameOrPath, err)
}

func storedEncoder(file *checkpoints.File) (encoder.Storable, error) {
	var config struct{ Form string }
	if file.DecodeConfig(&config) == nil && config.Form == zeroshot.Name {
		return zeroshot.FromFile(file)
	}
	return encoder.FromFile(file)
}
