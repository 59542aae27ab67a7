package encoder

import (
	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
)

// batchSize keeps a batch's activations in the L2 cache.
const batchSize = 32

// session is one goroutine's graph over the shared weights.
type session struct {
	featurizer *Featurizer
	inputs     [batchSize]Input
	batch      *Batch

	h2, outputs, results nn.Value
	embed, predict       *nn.Program
	hasFitted            bool
}

func newSession(config *Config, network *Network) *session {
	g := nn.NewGraph()
	s := &session{featurizer: config.NewFeaturizer(), batch: network.NewBatch(), hasFitted: config.Form == Default}
	s.h2 = network.H2(g, s.batch)
	if s.hasFitted {
		s.outputs = network.Fitted(s.h2)
		s.results = fitted.Apply(s.outputs, &s.batch.Formulas)
	} else {
		s.results = network.Direct(s.h2)
	}
	s.embed, s.predict = g.Compile(s.h2), g.Compile(s.results)
	return s
}

// encode appends to into.
func (s *session) encode(plans []*plan.Plan, scope plan.Scope, into *Encoding) {
	s.batch.Reset()
	for i, p := range plans {
		s.featurizer.Fill(&s.inputs[i], p)
		s.batch.Add(&s.inputs[i], scope)
	}
	if scope == plan.RootOnly {
		s.embed.Run()
		into.H2.Append(s.h2.Matrix().Data...)
		return
	}
	s.predict.Run()
	into.H2.Append(s.h2.Matrix().Data...)
	if s.hasFitted {
		into.Fitted.Append(s.outputs.Matrix().Data...)
	}
	root := 0
	for _, p := range plans {
		into.LogMillis = append(into.LogMillis, s.results.Matrix().Row(root)[fitted.LogMillis])
		root += len(p.Nodes)
	}
}
