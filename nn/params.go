package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Param is a named matrix of weights.
type Param struct {
	Name string
	Matrix
}

// Params makes a model's weights and keeps them in order: fresh from a seed, or as they were saved.
// The code that builds a model is thus the same for training and for loading.
type Params struct {
	list   []*Param
	random *rand.Rand
	stored map[string]Matrix
	err    error
}

// NewParams returns a source of random weights.
func NewParams(seed uint64) *Params { return &Params{random: rand.New(rand.NewPCG(seed, 0))} }

// StoredParams returns a source of saved weights, which it does not copy. Check [Params.Err] before using them.
func StoredParams(tensors map[string]Matrix) *Params { return &Params{stored: tensors} }

// New returns a matrix of weights. Fresh ones are uniform, with the given standard deviation.
func (p *Params) New(name string, rows, cols int, deviation float64) *Param {
	if slices.ContainsFunc(p.list, func(other *Param) bool { return other.Name == name }) {
		panic("nn: two parameters are named " + name)
	}
	param := &Param{name, Matrix{Rows: rows, Cols: cols, weights: &weightState{version: 1}}}
	p.list = append(p.list, param)
	if p.random == nil {
		saved, found := p.stored[name]
		if p.err == nil && (!found || saved.Rows != rows || saved.Cols != cols) {
			p.err = fmt.Errorf("no tensor %s of %d x %d", name, rows, cols)
		}
		param.Data = saved.Data
		return param
	}
	param.Resize(rows)
	for i := range param.Data {
		param.Data[i] = float32((2*p.random.Float64() - 1) * math.Sqrt(3) * deviation)
	}
	return param
}

// Err reports the first saved tensor that was missing or had another shape.
func (p *Params) Err() error { return p.err }

// List returns the parameters in the order that they were made.
func (p *Params) List() []*Param { return p.list }

// Tensors returns the weights by name, without copying them.
func (p *Params) Tensors() map[string]Matrix {
	tensors := make(map[string]Matrix, len(p.list))
	for _, param := range p.list {
		tensors[param.Name] = Matrix{Rows: param.Rows, Cols: param.Cols, Data: param.Data}
	}
	return tensors
}

// Changed must follow a direct write to Data, once a graph has used the parameter.
func (p *Param) Changed() { p.weights.version++ }
