package integration

import (
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
)

// planner is PostgreSQL's own estimate, which tempers a model's on templates that it has not seen.
// A model with a catalog has none: its rows are too much better than the planner's to mix with them.
type planner struct {
	Line  wdm.CostLine `json:"line"`
	Share float32      `json:"share"`
}

const (
	usualPlannerShare = 0.2
	fewestForPlanner  = 30
)

// temper leaves out a table that has grown: the formulas extrapolate to it, and a line does not.
func (p planner) temper(logMillis float32, of *plan.Plan, s standing) float32 {
	if p.Share == 0 || s.seen || s.outgrown {
		return logMillis
	}
	return logMillis + p.Share*(p.Line.LogMillis(of)-logMillis)
}

// judgePlanner chooses the planner's share, from none to twice the usual, by the folds' queries on new templates.
func (t *trainer) judgePlanner(folds []*fold) {
	if t.config.Planner.Share == 0 {
		return
	}
	dial := func(g Gains) {
		t.config.Planner.Share = 2 * usualPlannerShare * g.New
		for _, f := range folds {
			f.planner = t.config.Planner
		}
	}
	_, unseen := t.gatherEvidence(folds, stage{split: true}, dial)
	const reach = 0.3 // of a share, beside that of a stage: it moves the losses less, and so does chance
	dial(Gains{New: candidateGains[unseen.best(0.5, reach*unseen.noise())]})
}
