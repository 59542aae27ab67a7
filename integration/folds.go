package integration

import (
	"math/rand/v2"
	"slices"
)

const (
	foldCount = 5
	// Below this many distinct queries nothing is held out.
	fewestToValidate = 10
	// From this many queries, one fold is enough to choose by.
	fewestForOneFold = 3000
	mostHeldOut      = 2000 // at random, and as many again by template
)

// fold is an estimator that has not seen some of the queries.
type fold struct {
	estimator
	train, heldOut []int
	natural        int // the first so many of heldOut were drawn at random, and the rest with their whole templates
}

// splitFolds returns untrained folds, or none if the queries are too few. Kin are held out together.
func (t *trainer) splitFolds(single bool) (folds []*fold) {
	n, order, places := len(t.examples), rand.New(rand.NewPCG(t.Seed, 2)).Perm(len(t.examples)), map[uint64]int{}
	for _, i := range order {
		if _, placed := places[t.kin[i]]; !placed {
			places[t.kin[i]] = len(places)
		}
	}
	if len(places) < fewestToValidate {
		return nil
	}
	count, each, largest, every := foldCount, n/10, n/2, foldCount
	if single { // the fold becomes the model, so it must not miss a large template
		count, each, largest, every = 1, min(n/10, mostHeldOut), n/50, max(10, n/mostHeldOut)
	}
	owners := assignTemplates(t.examples, order, count, each, largest)
	for k := range count {
		var train, natural, whole []int
		for _, i := range order {
			switch {
			case owners[t.examples[i].template] == k:
				whole = append(whole, i)
			case places[t.kin[i]]%every == k:
				natural = append(natural, i)
			default:
				train = append(train, i)
			}
		}
		if len(train) == 0 {
			return nil
		}
		f := t.newFold(train)
		f.heldOut, f.natural = slices.Concat(natural, whole), len(natural)
		folds = append(folds, f)
	}
	return folds
}

func (t *trainer) newFold(train []int) *fold {
	c := t.config
	return &fold{estimator: estimator{known: c.Knowledge.with(t.examples, train), logScale: c.LogScale, planner: c.Planner}, train: train}
}

// assignTemplates deals the templates of up to largest queries to the folds, until every fold has at least each.
// The others get -1.
func assignTemplates(examples []example, order []int, folds, each, largest int) map[int32]int {
	sizes, owners, loads := map[int32]int{}, map[int32]int{}, make([]int, folds)
	for i := range examples {
		sizes[examples[i].template]++
	}
	for _, i := range slices.Backward(order) {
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
