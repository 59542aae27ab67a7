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

// weightState lets all graphs share one transpose of a parameter for each step of training.
type weightState struct {
	version int // counts changes

	mutex        sync.Mutex
	transpose    Matrix
	transposedAt int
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

// AddRow adds a row of zeros, and returns it.
func (m *Matrix) AddRow() []float32 {
	m.Data = append(m.Data, make([]float32, m.Cols)...)
	m.Rows++
	return m.Row(m.Rows - 1)
}

// transposed returns the transpose, in scratch unless m is a parameter.
func (m *Matrix) transposed(scratch *Matrix) *Matrix {
	if w := m.weights; w != nil {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if scratch = &w.transpose; w.transposedAt == w.version {
			return scratch
		}
		w.transposedAt = w.version
	}
	scratch.Cols = m.Rows
	scratch.Resize(m.Cols)
	kernel.Transpose(scratch.Data, m.Data, m.Rows, m.Cols)
	return scratch
}

// Span is the rows from Start up to End. In pre-order, a sub-plan is a span.
type Span struct{ Start, End int }
