package integration

import (
	"maps"
	"math"

	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
)

// tableRows is the most rows that the planner expected from a scan of each table: about its size.
type tableRows map[string]float64

// with returns a copy that also covers the queries.
func (t tableRows) with(queries []*wdm.Query) tableRows {
	grown, scans := tableRows{}, []scan(nil)
	maps.Copy(grown, t)
	for _, q := range queries {
		scans = scansOf(q, scans)
		for i, table := range q.Tables {
			grown[table.Name] = max(grown[table.Name], scans[i].rows)
		}
	}
	return grown
}

type scan struct {
	rows       float64 // of all its processes; 0 where it looks up another table's values
	predicates int
}

// scansOf returns one for each of the query's tables. It reuses the memory of scans.
func scansOf(q *wdm.Query, scans []scan) []scan {
	scans = scans[:0]
	for _, table := range q.Tables {
		node := &q.Plan.Nodes[table.Node]
		if scans = append(scans, scan{rows: min(node.Rows, 1e30)}); node.ParallelAware {
			scans[len(scans)-1].rows *= plan.ParallelDivisor(q.Plan.WorkersAt(table.Node))
		}
	}
	for i := range q.Joins {
		for _, at := range [...]int{q.Joins[i].Left.Scan, q.Joins[i].Right.Scan} {
			if at >= 0 && q.Tables[at].Node == q.Joins[i].Node {
				scans[at].rows = 0
			}
		}
	}
	for i := range q.Predicates {
		if at := q.Predicates[i].Column.Scan; at >= 0 {
			scans[at].predicates++
		}
	}
	return scans
}

// strictness is the logarithm of how far each predicate of scan i thins its table, by the planner. The planner
// thins the joins above by as much. Where a filter keeps the popular keys they barely shrink, so this is its error.
func (w *termWriter) strictness(q *wdm.Query, i int) float32 {
	const most = 4
	if i < 0 || w.scans[i].rows == 0 {
		return 0
	}
	thinning := math.Log(w.config.TableRows[q.Tables[i].Name] / w.scans[i].rows)
	return float32(min(max(thinning, 0), most)) / float32(w.scans[i].predicates)
}
