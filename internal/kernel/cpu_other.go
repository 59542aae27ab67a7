//go:build !amd64

package kernel

func best() instructionSet { return portable }

// Nothing calls the x86 kernels here: the names only have to exist.
var (
	addScaledAVX2, addScaledAVX512   = addScaledPortable, addScaledPortable
	addProductAVX2, addProductAVX512 = addProductPortable, addProductPortable
	geluAVX2, geluAVX512             = geluPortable, geluPortable
	combineAVX2, combineAVX512       = combinePortable, combinePortable
	dotAVX2, dotAVX512               = dotPortable, dotPortable
	reluAVX2, reluAVX512             = reluPortable, reluPortable
	adamAVX2, adamAVX512             = adamPortable, adamPortable
	multiplyAVX2, multiplyAVX512     func(*block)
	transposeSquare                  func(out, x *float32, outRow, xRow int)
)
