package integration

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/dacewdm/dacewdm/plan"
)

// A query's template is the tables that it reads, known by a hash. What a model learns of one template
// may mislead it on another, so cross-validation holds out whole templates as well as single queries.
func templateOf(p *plan.Plan) int32 {
	var sum term
	for i := range p.Nodes {
		sum += tableOf(&p.Nodes[i])
	}
	return int32(sum)
}

// Gains are the shares of a stage's correction that a model uses.
type Gains struct {
	Seen float32 `json:"seen"` // for a query on the same tables as a training query
	New  float32 `json:"new"`  // for any other; never more
}

var (
	fullGains      = Gains{1, 1}
	candidateGains = [...]float32{0, 0.25, 0.5, 0.75, 1}
)

func (g Gains) of(seen bool) float32 {
	if seen {
		return g.Seen
	}
	return g.New
}

const (
	foldCount = 5
	// Below this many queries nothing is held out.
	fewestToValidate = 10
	// From this many queries, one fold is enough to choose by.
	fewestForOneFold = 3000
	mostHeldOut      = 4000
)

// fold is a network that has not seen some of the queries.
type fold struct {
	*network
	train, heldOut []int
	templates      map[int32]bool // of train
}

// splitFolds returns the folds without their networks.
func splitFolds(examples []example, single bool, seed uint64) (folds []fold) {
	n := len(examples)
	if n < fewestToValidate {
		return nil
	}
	order := rand.New(rand.NewPCG(seed, 2)).Perm(n)
	count, each, largest := foldCount, n, n/2
	if single { // the fold becomes the model, so it must not miss a large template
		count, each, largest = 1, min(n/10, mostHeldOut/2), n/50
	}
	owners := assignTemplates(examples, order, count, each, largest)
	singles := min((n+9)/10, mostHeldOut/2)
	for k := range count {
		f := fold{templates: map[int32]bool{}}
		for at, i := range order {
			if template := examples[i].template; owners[template] == k || at/singles == k {
				f.heldOut = append(f.heldOut, i)
			} else {
				f.train, f.templates[template] = append(f.train, i), true
			}
		}
		folds = append(folds, f)
	}
	return folds
}

// assignTemplates deals the templates of up to largest queries to the folds, until every fold has at least each.
// The others get -1.
func assignTemplates(examples []example, order []int, folds, each, largest int) map[int32]int {
	sizes, owners, loads := map[int32]int{}, map[int32]int{}, make([]int, folds)
	for i := range examples {
		sizes[examples[i].template]++
	}
	for _, i := range order {
		template, lightest := examples[i].template, slices.Index(loads, slices.Min(loads))
		if _, dealt := owners[template]; dealt {
			continue
		}
		if owners[template] = -1; sizes[template] <= largest && loads[lightest] < each {
			owners[template], loads[lightest] = lightest, loads[lightest]+sizes[template]
		}
	}
	return owners
}

// evidence is the summed log q-error of held-out queries at each candidate gain.
type evidence struct {
	losses    [len(candidateGains)]float64
	queries   int
	templates map[int32]bool
}

// best returns the best candidate. The other class of queries has a small say, which decides where this one has few.
func (e evidence) best(other evidence, doubt func(gain float32) float64) int {
	const say = 5 // queries' worth
	var losses []float64
	for g, loss := range e.losses {
		losses = append(losses, loss+say*other.losses[g]/float64(max(other.queries, 1))+doubt(candidateGains[g]))
	}
	return slices.Index(losses, slices.Min(losses))
}

// doubtAbout returns the cost of straying from a usual gain. Queries of one
// template err together, so the fewer templates there are, the less they prove.
func (e evidence) doubtAbout(usual float32) func(float32) float64 {
	weight := math.MaxFloat32 // with none, they prove nothing
	if e.queries > 0 {
		weight = float64(e.queries) / float64(len(e.templates))
	}
	return func(gain float32) float64 { return weight * math.Abs(float64(gain-usual)) }
}

// judge chooses a stage's gains by the folds' held-out queries.
func (t *trainer) judge(folds []fold, stage int) Stage {
	verdict := Stage{Name: stageNames[stage]}
	// With nothing to judge by, only a model that would otherwise know nothing keeps its stage.
	forced := t.Paper || len(folds) == 0 && t.Encoder == nil
	if forced {
		verdict.Gains = fullGains
	}
	if len(folds) == 0 {
		return verdict
	}
	seen, unseen := t.gatherEvidence(folds, stage)
	atSeen := seen.best(unseen, func(float32) float64 { return 0 })
	usual := candidateGains[atSeen]
	if t.Encoder != nil { // there is a good estimate to fall back on
		usual /= 2
	}
	atNew := unseen.best(seen, unseen.doubtAbout(usual))
	if atSeen = max(atSeen, atNew); forced {
		atSeen, atNew = len(candidateGains)-1, len(candidateGains)-1
	}
	mean := func(atSeen, atNew int) float64 {
		return math.Exp((seen.losses[atSeen] + unseen.losses[atNew]) / float64(seen.queries+unseen.queries))
	}
	verdict.Gains, verdict.Before, verdict.After = Gains{candidateGains[atSeen], candidateGains[atNew]}, mean(0, 0), mean(atSeen, atNew)
	return verdict
}

func (t *trainer) gatherEvidence(folds []fold, stage int) (seen, unseen evidence) {
	seen.templates, unseen.templates = map[int32]bool{}, map[int32]bool{}
	for _, f := range folds {
		r := f.newRunner(t.config, stage)
		for g, gain := range candidateGains {
			f.gains[stage] = Gains{gain, gain}
			for at, predicted := range t.logMillis(r, f, f.heldOut) {
				i, class := f.heldOut[at], &unseen
				if f.templates[t.examples[i].template] {
					class = &seen
				}
				if class.losses[g] += math.Abs(float64(t.targets[i][0].Miss(predicted))); g == 0 {
					class.queries++
					class.templates[t.examples[i].template] = true
				}
			}
		}
	}
	return seen, unseen
}
