package integration

import "github.com/dacewdm/dacewdm/plan"

// estimator is a network with what it takes to make a latency of its outputs.
// A model has one, and so has each fold that validates it.
type estimator struct {
	network
	gains    Gains // of the network stage
	known    knowledge
	logScale float32
	planner  planner
}

// estimate is what an estimator says of one query.
type estimate struct {
	standing
	plan      *plan.Plan
	at        int // in the runner's batch
	logMillis float32
	unscaled  float32 // as the head gave it
}

// estimate runs a batch of examples, and calls visit for each in order. r must be a runner of m's network.
func (m *estimator) estimate(r *runner, examples []*example, visit func(estimate)) {
	var standings [largestBatch]standing
	r.reset()
	for i, e := range examples {
		standings[i] = m.known.standingOf(e)
		r.add(e, m.gains.of(standings[i].rehearsed))
	}
	r.Run()
	for i, e := range examples {
		found := estimate{standing: standings[i], plan: e.plan, at: i}
		m.scale(&found, r.logMillis(i))
		visit(found)
	}
}

// scale sets the estimate's latency from the head's.
func (m *estimator) scale(e *estimate, unscaled float32) {
	e.unscaled, e.logMillis = unscaled, m.planner.temper(unscaled+m.logScale, e.plan, e.standing)
}
