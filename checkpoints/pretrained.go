package checkpoints

import "embed"

//go:generate go run ../cmd/dacewdm pretrain --out pretrained/dace.safetensors ../corpus
//go:generate go run ../cmd/dacewdm pretrain --paper --out pretrained/dace-paper.safetensors ../corpus

// The names of the pre-trained encoders.
const (
	DACE      = "dace"
	DACEPaper = "dace-paper"
)

//go:embed pretrained/*.safetensors
var pretrained embed.FS

// Open returns the pre-trained encoder of that name, or else the file at that path.
func Open(nameOrPath string) (*File, error) {
	if data, err := pretrained.ReadFile("pretrained/" + nameOrPath + ".safetensors"); err == nil {
		return Decode(data)
	}
	return Read(nameOrPath)
}
