package integration

import (
	"errors"
	"math"
	"slices"

	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/workload"
)

// reference is what a model keeps of its training queries, to draw intervals and to notice drift.
type reference struct {
	profiles nn.Matrix // a sample of them: the traits of each, and its root's h2
	misses   nn.Matrix // how they were predicted when held out
	scores   []float32
}

// The columns of misses.
const (
	missColumn = iota // the log latency that was predicted, less the true one
	spreadColumn
	unfamiliarColumn
	missColumns
)

// The first columns of profiles, each the logarithm of something that a person can be told.
const (
	costTrait = iota
	tablesTrait
	rowsTrait
	traits
)

const mostProfiles = 500

// profile returns a row for each of the queries, or of a sample of them.
func (m *Model) profile(queries []workload.Query, seed uint64) (nn.Matrix, error) {
	queries, _ = Split(queries, min(len(queries), mostProfiles), seed)
	profiles, h2 := nn.Matrix{Cols: traits + m.config.EncoderWidth}, nn.Matrix{}
	if m.encoder != nil {
		var err error
		if h2, err = encoder.Embed(m.encoder, plan.RootOnly, workload.Plans(queries)...); err != nil {
			return profiles, err
		}
	}
	for i, q := range queries {
		tables, rows := 0.0, 0.0
		for _, node := range q.Plan.Nodes {
			if node.Relation != "" {
				tables, rows = tables+1, rows+node.Rows
			}
		}
		log := func(x float64) float32 { return float32(math.Log(min(max(x, 1), 1e30))) }
		profiles.Append(slices.Concat([]float32{log(q.Plan.Root().TotalCost), log(tables), log(rows)}, h2.Row(i))...)
	}
	return profiles, nil
}

// trial is a query that a fold held out.
type trial struct {
	example int
	natural bool // it was drawn at random, and not with all of its template
	miss    float32
	doubts
	standing
}

func (t *trainer) trials(folds []*fold) (trials []trial) {
	for _, f := range folds {
		made := make([]trial, len(f.heldOut))
		t.each(&f.estimator, f.heldOut, func(at int, r *runner, e estimate) {
			i := f.heldOut[at]
			made[at] = trial{i, at < f.natural, t.labels[i].Miss(e.logMillis), r.doubtsAbout(e), e.standing}
		})
		trials = append(trials, made...)
	}
	return trials
}

// remember sets the model's spread and its reference.
func (m *Model) remember(queries []workload.Query, trials []trial, seed uint64) (err error) {
	m.config.Spread, m.reference.misses = fitSpread(trials), nn.Matrix{Cols: missColumns}
	for _, t := range trials {
		if t.natural {
			m.reference.misses.Append(t.miss, m.config.Spread.of(t.doubts), float32(indicator(!t.familiar)))
		}
	}
	m.reference.scores = m.reference.sortedScores()
	m.reference.profiles, err = m.profile(queries, seed)
	return err
}

func (r *reference) tensors() map[string]nn.Matrix {
	return map[string]nn.Matrix{"reference.profiles": r.profiles, "reference.misses": r.misses}
}

func storedReference(tensors map[string]nn.Matrix, encoderWidth int) (reference, error) {
	r := reference{profiles: tensors["reference.profiles"], misses: tensors["reference.misses"]}
	if r.profiles.Cols != traits+encoderWidth || r.profiles.Rows > mostProfiles || r.misses.Cols != missColumns {
		return r, errors.New("it has no sample of its training queries")
	}
	r.scores = r.sortedScores()
	return r, nil
}

func column(m *nn.Matrix, col int) []float64 {
	values := make([]float64, m.Rows)
	for i := range values {
		values[i] = float64(m.Row(i)[col])
	}
	return values
}

// Recognizes reports whether the vectors lie among those that the model's encoder gave in training, each a whole
// plan's. It is the only check there is on vectors that come without the identity of their encoder.
func (m *Model) Recognizes(vectors nn.Matrix) bool {
	known := &m.reference.profiles
	if vectors.Cols != m.config.EncoderWidth {
		return false
	}
	// A repeated plan is no neighbour: it would make the training vectors look closer than they are.
	nearest := func(vector []float32, apart bool) float64 {
		least := math.Inf(1)
		for i := range known.Rows {
			if d := distance(vector, known.Row(i)[traits:]); d > 0 || !apart {
				least = min(least, d)
			}
		}
		return least
	}
	usual, far, tried := 0.0, 0, min(vectors.Rows, mostProfiles)
	for i := range known.Rows {
		usual = max(usual, nearest(known.Row(i)[traits:], true))
	}
	for i := range tried {
		far += int(indicator(nearest(vectors.Row(i), false) > usual*(1+1/math.Sqrt(float64(tried)))))
	}
	return 2*far <= tried
}

func distance(a, b []float32) float64 {
	sum := float32(0)
	for i, x := range a {
		sum += (x - b[i]) * (x - b[i])
	}
	return math.Sqrt(float64(sum))
}
