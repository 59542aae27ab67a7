package main

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/studies/internal/study"
)

// run is one measurement of a pipeline.
type run struct{ rows, kilobytes, selectivity, width, attributes, micros float64 }

type costModel func(run) float64

// work is how much a run does of each thing that has a fitted price. Every formula of the paper's table 1 is linear in those.
type work map[priced]float64

type priced struct {
	what    string
	segment [3]float64
}

// formula takes the size of the last cache, which is fitted too.
type formula func(r run, cacheKB float64) work

func step(x, at float64) float64 {
	if x >= at {
		return 1
	}
	return 0
}

// asPrinted is table 1. The scan's price of a row is linear in the table's size and the tuple's width, in a segment for the
// cache, each half of the selectivities and each number of attributes. Materializing, building and probing cost by the byte.
func asPrinted(probes bool) formula {
	return func(r run, cacheKB float64) work {
		segment, size, bytesOut := [3]float64{step(r.kilobytes, cacheKB), step(r.selectivity, 0.5), r.attributes}, r.kilobytes/1e6, r.rows*r.selectivity*r.width
		w := work{
			{"row", segment}: r.rows, {"row x width", segment}: r.rows * r.width, {"row x size", segment}: r.rows * size,
			{"row x size x width", segment}: r.rows * size * r.width, {what: "bytes out"}: bytesOut,
		}
		if hashKB := bytesOut * 4 / 1024; probes {
			w[priced{"probe", [3]float64{step(hashKB, 32), step(hashKB, 1024), step(hashKB, cacheKB)}}] = bytesOut
		}
		return w
	}
}

// refined prices a row that passes, and not only its bytes: mispredicted branches and hash tables cost by the row. A hash
// table's price runs smoothly from one size to four times that. Each tuple width has segments of its own.
func refined(hashes bool) formula {
	return func(r run, cacheKB float64) work {
		segment, passing := [3]float64{step(r.kilobytes, cacheKB), r.width, r.attributes}, r.rows*r.selectivity
		w := work{{"row", segment}: r.rows, {"passing, up to half", segment}: min(passing, r.rows/2), {"passing, beyond", segment}: max(passing-r.rows/2, 0)}
		if size, rest := math.Modf(math.Log2(max(passing, 1)) / 2); hashes {
			size = min(size, largestHash)
			w[priced{"hash", [3]float64{size}}] += passing * (1 - rest)
			w[priced{"hash", [3]float64{min(size+1, largestHash)}}] += passing * rest
		}
		return w
	}
}

// largestHash is the power of four, in rows, beyond which a hash table is all cache misses.
const largestHash = 13

func (f formula) fit(runs []run) (best costModel) {
	least := math.Inf(1)
	for _, cacheKB := range []float64{8000, 16_000, 32_000, 64_000} {
		if model, loss := f.fitPrices(runs, cacheKB); loss < least {
			best, least = model, loss
		}
	}
	return best
}

// fitPrices minimises the relative error, by reweighted least squares. Each price is one that all its segments share, plus a
// difference that is held back a little, so that a segment with no runs has a price too.
func (f formula) fitPrices(runs []run, cacheKB float64) (costModel, float64) {
	const holdBack, conditioning = 1000, 1e-7
	columns := map[priced]int{}
	row := func(r run) []float64 {
		values := make([]float64, len(columns))
		for item, amount := range f(r, cacheKB) {
			for _, price := range []priced{item, {what: "any " + item.what}} {
				if column, known := columns[price]; known {
					values[column] += amount
				}
			}
		}
		return values
	}
	var all []priced
	for _, r := range runs {
		for item := range f(r, cacheKB) {
			all = append(all, item, priced{what: "any " + item.what})
		}
	}
	slices.SortFunc(all, func(a, b priced) int {
		return cmp.Or(cmp.Compare(a.what, b.what), slices.Compare(a.segment[:], b.segment[:]))
	})
	for i, price := range slices.Compact(all) {
		columns[price] = i
	}
	relative, prices, loss := make([][]float64, len(runs)), make([]float64, len(columns)), 0.0
	for i, r := range runs {
		relative[i] = row(r)
		floats.Scale(1/r.micros, relative[i])
	}
	for range 8 {
		weighted, ones := mat.NewDense(len(runs), len(columns), nil), mat.NewVecDense(len(runs), nil)
		loss = 0
		for i, values := range relative {
			miss := math.Abs(floats.Dot(values, prices) - 1)
			ones.SetVec(i, 1/math.Sqrt(max(miss, 0.005)))
			floats.ScaleTo(weighted.RawRowView(i), ones.AtVec(i), values)
			loss += miss
		}
		var gram mat.SymDense
		var sums mat.VecDense
		gram.SymOuterK(1, weighted.T())
		sums.MulVec(weighted.T(), ones)
		for i := range prices {
			gram.SetSym(i, i, gram.At(i, i)*(1+conditioning)+holdBack)
		}
		var factors mat.Cholesky
		if !factors.Factorize(&gram) || factors.SolveVecTo(mat.NewVecDense(len(prices), prices), &sums) != nil {
			return nil, math.Inf(1)
		}
	}
	return func(r run) float64 { return max(floats.Dot(row(r), prices), 1) }, loss
}

// blackBox is an MLP that knows no formula. It reads the table's size as a number, where the paper's had one-hot tables.
func blackBox(runs []run) costModel {
	const width, centre = 5, 11
	load := func(x *nn.Matrix, r run) {
		x.Append(float32(math.Log(r.rows)-15)/2, float32(math.Log(r.kilobytes)-11)/2, float32(4*r.selectivity-2), float32(math.Log(r.width)-1), float32(math.Log(r.attributes)-1))
	}
	params := nn.NewParams(0)
	hidden, out := nn.NewMLP(params, "hidden", width, 64, 64), nn.NewLinear(params, "out", 64, 1)
	study.Must(nn.Train(ctx, params.List(), func(g *nn.Graph) (nn.Value, func([]int)) {
		x, targets := &nn.Matrix{Cols: width}, new([]nn.Target)
		return out.Forward(hidden.Forward(g.Input(x))).Loss(targets), func(chosen []int) {
			x.Resize(0)
			*targets = (*targets)[:0]
			for _, i := range chosen {
				load(x, runs[i])
				label := runs[i].micros / math.Exp(centre)
				*targets = append(*targets, nn.Between(label, label, 1))
			}
		}
	}, nn.Range(len(runs)), nn.Schedule{Epochs: 400_000 / len(runs), Batch: 30, Rate: 5e-3}))
	g, x := nn.NewGraph(), &nn.Matrix{Cols: width}
	logMicros := out.Forward(hidden.Forward(g.Input(x)))
	program := g.Compile(logMicros)
	return func(r run) float64 {
		x.Resize(0)
		load(x, r)
		program.Run()
		return math.Exp(float64(logMicros.Matrix().Data[0]) + centre)
	}
}
