package integration

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/dacewdm/dacewdm/internal/digest"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/workload"
)

// shapeOf is the same for plans that differ only in their literals and estimates.
func shapeOf(p *plan.Plan) (shape digest.Key) {
	for i := range p.Nodes {
		node := &p.Nodes[i]
		shape = shape.With(uint32(node.Kind)).With(uint32(node.End)).Of(node.Relation).Of(node.Index).With(math.Float32bits(float32(node.Width)))
	}
	return shape
}

// identityOf is the same for the runs of one plan.
func identityOf(p *plan.Plan) uint64 {
	var details digest.Key
	for i := range p.Nodes {
		node := &p.Nodes[i]
		details = details.With(math.Float32bits(float32(node.TotalCost))).With(math.Float32bits(float32(node.Rows)))
		for _, condition := range node.Conditions() {
			details = details.Of(condition)
		}
	}
	return uint64(shapeOf(p))<<32 | uint64(details)
}

// kinOf is the same for records that give one another's labels away: the runs of one plan, or the plans of one query.
func kinOf(q *workload.Query) uint64 {
	if q.Group != "" {
		return uint64(digest.Key(0).Of(string(q.Group)))
	}
	return identityOf(q.Plan)
}

// thin leaves out most runs of the queries that dominate a workload, so that the rare ones count. It keeps
// their order. A workload in which no shape of plan is far commoner than the rest loses only exact repeats.
func thin(queries []workload.Query, seed uint64) []workload.Query {
	const mostRuns = 5
	shapes, counts := make([]digest.Key, len(queries)), map[digest.Key]int{}
	for i := range queries {
		shapes[i] = shapeOf(queries[i].Plan)
		counts[shapes[i]]++
	}
	typical := slices.Sorted(maps.Values(counts))[(len(counts)-1)/2]
	mostAlike := max(100, 20*typical, len(queries)/50)
	kept, runs, alike := make([]bool, len(queries)), map[uint64]int{}, map[digest.Key]int{}
	for _, i := range rand.New(rand.NewPCG(seed, 4)).Perm(len(queries)) {
		if alike[shapes[i]] == mostAlike {
			continue
		}
		if identity := identityOf(queries[i].Plan); runs[identity] < mostRuns {
			kept[i], runs[identity], alike[shapes[i]] = true, runs[identity]+1, alike[shapes[i]]+1
		}
	}
	var thinned []workload.Query
	for i, q := range queries {
		if kept[i] {
			thinned = append(thinned, q)
		}
	}
	return thinned
}

// Split draws n of the queries at random, and returns them and the rest. With
// the same seed, a smaller draw is part of a larger one.
func Split(queries []workload.Query, n int, seed uint64) (drawn, rest []workload.Query) {
	shuffled := make([]workload.Query, len(queries))
	for i, from := range rand.New(rand.NewPCG(seed, 3)).Perm(len(queries)) {
		shuffled[i] = queries[from]
	}
	return shuffled[:n:n], shuffled[n:]
}

// Unseen returns those of the queries that are no repeat of a training query, nor another plan in its group.
func Unseen(queries, training []workload.Query) []workload.Query {
	seen := map[uint64]bool{}
	for i := range training {
		seen[kinOf(&training[i])] = true
	}
	return slices.DeleteFunc(slices.Clone(queries), func(q workload.Query) bool { return seen[kinOf(&q)] })
}

// HoldOut draws that share of the distinct queries to test on, up to most of them, and returns them and
// all the runs of the others. No query is in both parts, however often it was run.
func HoldOut(queries []workload.Query, share float64, most int, seed uint64) (test, train []workload.Query) {
	shuffled, _ := Split(queries, len(queries), seed)
	seen := map[uint64]bool{}
	distinct := slices.DeleteFunc(shuffled, func(q workload.Query) (repeat bool) {
		kin := kinOf(&q)
		repeat, seen[kin] = seen[kin], true
		return repeat
	})
	test = distinct[len(distinct)-min(int(share*float64(len(distinct))), most):] // the common ones come first
	return test, Unseen(queries, test)
}
