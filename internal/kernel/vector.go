package kernel

// AddScaled adds scale times x to sum.
func AddScaled(sum, x []float32, scale float32) {
	switch x = x[:len(sum)]; active {
	case avx512:
		addScaledAVX512(sum, x, scale)
	case avx2:
		addScaledAVX2(sum, x, scale)
	default:
		addScaledPortable(sum, x, scale)
	}
}

// AddProduct adds x times y to sum, element by element.
func AddProduct(sum, x, y []float32) {
	switch x, y = x[:len(sum)], y[:len(sum)]; active {
	case avx512:
		addProductAVX512(sum, x, y)
	case avx2:
		addProductAVX2(sum, x, y)
	default:
		addProductPortable(sum, x, y)
	}
}

// geluCurve holds a, b and c of Φ(x) ≈ ½ + ½ u/√(1+u²), with u = x (a + b x² + c x⁴), and then ½, 1, 3b, 5c and a bound on x.
var geluCurve = [8]float32{geluA, geluB, geluC, 0.5, 1, 3 * geluB, 5 * geluC, 8}

const geluA, geluB, geluC = 0.8184, 0.0842, 0.0293

// GELU writes x·Φ(x) to out, and its derivative to slope.
func GELU(out, slope, x []float32) {
	switch slope, x = slope[:len(out)], x[:len(out)]; active {
	case avx512:
		geluAVX512(out, slope, x, &geluCurve)
	case avx2:
		geluAVX2(out, slope, x, &geluCurve)
	default:
		geluPortable(out, slope, x, &geluCurve)
	}
}

// Entry is a row of a table, and its weight. The assembly knows its layout.
type Entry struct {
	Col   int32
	Value float32
}

// Combine writes init plus the weighted rows of table, which is as wide as out.
func Combine(out, init, table []float32, entries []Entry) {
	for _, entry := range entries { // the assembly checks no bounds
		_ = table[int(entry.Col)*len(out):][len(out)-1]
	}
	switch init = init[:len(out)]; active {
	case avx512:
		combineAVX512(out, init, table, entries)
	case avx2:
		combineAVX2(out, init, table, entries)
	default:
		combinePortable(out, init, table, entries)
	}
}

// Dot returns the inner product of x and y.
func Dot(x, y []float32) float32 {
	switch y = y[:len(x)]; active {
	case avx512:
		return dotAVX512(x, y)
	case avx2:
		return dotAVX2(x, y)
	default:
		return dotPortable(x, y)
	}
}

// ReLU copies x to out, with zero where gate is not positive. With gate = x it is the
// activation; with x a gradient and gate the activation's output, it is the derivative.
func ReLU(out, x, gate []float32) {
	switch x, gate = x[:len(out)], gate[:len(out)]; active {
	case avx512:
		reluAVX512(out, x, gate)
	case avx2:
		reluAVX2(out, x, gate)
	default:
		reluPortable(out, x, gate)
	}
}

// Adam updates weights and their two moments.
func Adam(weights, gradient, mean, square []float32, step *AdamStep) {
	n := len(weights)
	switch gradient, mean, square = gradient[:n], mean[:n], square[:n]; active {
	case avx512:
		adamAVX512(weights, gradient, mean, square, step)
	case avx2:
		adamAVX2(weights, gradient, mean, square, step)
	default:
		adamPortable(weights, gradient, mean, square, step)
	}
}

// Transpose writes the transpose of x, which has the given shape, to out.
func Transpose(out, x []float32, rows, cols int) {
	const side = 8
	out, x = out[:rows*cols], x[:rows*cols]
	wholeRows, wholeCols := rows/side*side, cols/side*side
	if active == portable {
		wholeRows, wholeCols = 0, 0
	}
	for j := 0; j < wholeCols; j += side {
		for i := 0; i < wholeRows; i += side {
			transposeSquare(&out[j*rows+i], &x[i*cols+j], 4*rows, 4*cols)
		}
	}
	transposePortable(out, x, rows, cols, 0, wholeCols)
	if wholeCols > 0 {
		transposePortable(out, x, rows, cols, wholeRows, 0)
	}
}

func multiplyBlock(b *block) {
	if active == avx512 {
		multiplyAVX512(b)
	} else {
		multiplyAVX2(b)
	}
}
