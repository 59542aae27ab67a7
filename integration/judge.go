package integration

import (
	"math"
	"slices"
)

var candidateGains = [...]float32{0, 0.25, 0.5, 0.75, 1}

// evidence is the summed log q-error of held-out queries at each candidate gain.
type evidence struct {
	losses    [len(candidateGains)]float64
	queries   int
	templates map[int32]bool
}

// best returns the best candidate. Straying from the usual gain by 1 costs doubt, as the losses are noisy.
func (e evidence) best(usual float32, doubt float64) int {
	losses := e.losses[:]
	for g, gain := range candidateGains {
		losses[g] += max(doubt, 1e-9) * math.Abs(float64(gain-usual))
	}
	return slices.Index(losses, slices.Min(losses))
}

// noise is about how far chance moves the losses apart.
func (e evidence) noise() float64 { return 0.5 * math.Sqrt(float64(e.queries)) }

// templateNoise is larger, as the queries of one template err together.
func (e evidence) templateNoise() float64 {
	return max(e.noise(), float64(e.queries)/float64(max(len(e.templates), 1)))
}

// judge chooses a stage's gains by the folds' held-out queries. dial sets them in all the folds.
func (t *trainer) judge(folds []*fold, s stage, dial func(Gains)) Stage {
	verdict := Stage{Name: s.name}
	if len(folds) == 0 {
		// With nothing to judge by, only a model that would otherwise know nothing keeps its stage.
		if t.Paper || t.Encoder == nil {
			verdict.Gains = Gains{1, 1}
		}
		return verdict
	}
	seen, unseen := t.gatherEvidence(folds, s, dial)
	atSeen := seen.best(s.usual, seen.noise())
	atNew := atSeen
	switch {
	case t.Paper:
		atSeen, atNew = len(candidateGains)-1, len(candidateGains)-1
	case s.split:
		atNew = unseen.best(candidateGains[atSeen]*s.usual, unseen.templateNoise())
		atSeen = max(atSeen, atNew)
	}
	mean := func(atSeen, atNew int) float64 {
		return math.Exp((seen.losses[atSeen] + unseen.losses[atNew]) / float64(seen.queries+unseen.queries))
	}
	verdict.Gains, verdict.Before, verdict.After = Gains{candidateGains[atSeen], candidateGains[atNew]}, mean(0, 0), mean(atSeen, atNew)
	return verdict
}

// gatherEvidence counts every query as seen unless the stage's gain is split.
func (t *trainer) gatherEvidence(folds []*fold, s stage, dial func(Gains)) (seen, unseen evidence) {
	seen.templates, unseen.templates = map[int32]bool{}, map[int32]bool{}
	for g, gain := range candidateGains {
		dial(Gains{gain, gain})
		for _, f := range folds {
			for at, e := range t.estimates(&f.estimator, f.heldOut) {
				i, class := f.heldOut[at], &seen
				if s.split && !e.rehearsed {
					class = &unseen
				}
				if class.losses[g] += math.Abs(float64(t.labels[i].Miss(e.logMillis))); g == 0 {
					class.queries++
					class.templates[t.examples[i].template] = true
				}
			}
		}
	}
	return seen, unseen
}
