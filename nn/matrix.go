package nn

import (
	"slices"
	"sync"

	"github.com/dacewdm/dacewdm/internal/kernel"
)

// Matrix is a float32 matrix stored by rows. It keeps its memory when it shrinks.
type Matrix struct {
	Rows, Cols int
	Data       []float32

	weights *weightState // set for a parameter
}

// weightState lets all graphs share what is derived from a parameter, until it changes.
type weightState struct {
	version int // counts changes

	mutex                  sync.Mutex
	transpose              Matrix
	panels                 []float32
	transposedAt, packedAt int
}

// Row returns row i.
func (m *Matrix) Row(i int) []float32 { return m.Data[i*m.Cols:][:m.Cols] }

// Resize sets the number of rows, and leaves the contents undefined.
func (m *Matrix) Resize(rows int) {
	m.Rows, m.Data = rows, slices.Grow(m.Data[:0], rows*m.Cols)[:rows*m.Cols]
}

// Zero sets the number of rows, and clears them.
func (m *Matrix) Zero(rows int) {
	m.Resize(rows)
	clear(m.Data)
}

// Append adds whole rows.
func (m *Matrix) Append(values ...float32) {
	m.Data = append(m.Data, values...)
	m.Rows = len(m.Data) / m.Cols
}

// Repeat adds that many rows with the value in every column.
func (m *Matrix) Repeat(value float32, rows int) {
	for range rows * m.Cols {
		m.Data = append(m.Data, value)
	}
	m.Rows += rows
}

// transposed returns the transpose, in scratch unless m is a parameter.
func (m *Matrix) transposed(scratch *Matrix) *Matrix {
	if w := m.weights; w != nil {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if scratch = &w.transpose; w.transposedAt == w.version {
			return scratch
		}
		if scratch.weights == nil {
			scratch.weights = &weightState{}
		}
		w.transposedAt, scratch.weights.version = w.version, w.version
	}
	scratch.Cols = m.Rows
	scratch.Resize(m.Cols)
	kernel.Transpose(scratch.Data, m.Data, m.Rows, m.Cols)
	return scratch
}

// packingPays is the size from which a parameter's columns no longer stay in the nearer caches.
const packingPays = 48 << 10

// panels returns a large parameter as [kernel.Pack] lays it out, and else nil.
func (m *Matrix) panels() []float32 {
	w := m.weights
	if w == nil || len(m.Data) < packingPays {
		return nil
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.packedAt != w.version {
		w.panels, w.packedAt = kernel.Pack(w.panels, m.Data, m.Rows, m.Cols), w.version
	}
	return w.panels
}

// Span is the rows from Start up to End. In pre-order, a sub-plan is a span.
type Span struct{ Start, End int }
