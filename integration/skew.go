package integration

import (
	"slices"

	"github.com/dacewdm/dacewdm/internal/sets"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

// joinKeys is a query's join columns, in classes that are equal.
type joinKeys struct {
	columns []workload.Column
	classes sets.Disjoint
	counts  [][2]float32 // for each class, its columns on the two sides of one join
}

// maxKeys keeps the search for them linear in a plan's size. Columns past it get no terms for skew.
const maxKeys = 64

func (k *joinKeys) set(q *wdm.Query) {
	k.columns = k.columns[:0]
	k.classes.Reset(min(2*len(q.Joins), maxKeys))
	for i := 0; i < len(q.Joins) && len(k.columns)+2 <= maxKeys; i++ {
		if j := &q.Joins[i]; j.Operator == "=" && !j.Nested && j.Left.Scan >= 0 && j.Right.Scan >= 0 {
			k.classes.Union(k.position(j.Left), k.position(j.Right))
		}
	}
}

func (k *joinKeys) position(column workload.Column) int {
	at := slices.Index(k.columns, column)
	if at < 0 {
		at, k.columns = len(k.columns), append(k.columns, column)
	}
	return at
}

// skew adds the terms for a key that is popular in one table being popular in the others, which the planner
// does not know. If each table's log fan-out follows one hidden popularity, the planner's error in the log
// is a sum over pairs of tables on the same key, and a filter that picks popular keys counts once for
// each other table. So what two joins show of a table or a filter carries over to five.
func (w *termWriter) skew(q *wdm.Query, join int) {
	k, nodes := &w.keys, q.Plan.Nodes
	inner := nodes[join].End
	for child := range q.Plan.Children(join) {
		if nodes[child].Role == plan.Inner {
			inner = child
		}
	}
	each := func(visit func(column workload.Column, class, side int)) {
		for i, column := range k.columns {
			if scan := q.Tables[column.Scan].Node; join < scan && scan < inner {
				visit(column, k.classes.Find(i), 0)
			} else if inner <= scan && scan < nodes[join].End {
				visit(column, k.classes.Find(i), 1)
			}
		}
	}
	k.counts = append(k.counts[:0], make([][2]float32, len(k.columns))...)
	each(func(_ workload.Column, class, side int) { k.counts[class][side]++ })
	each(func(column workload.Column, class, side int) {
		partners := k.counts[class][1-side]
		if partners == 0 {
			return
		}
		key := skewTerm.With(uint32(columnOf(column)))
		w.add(onRows, skewTerm, partners/2)
		w.add(onRows, key, partners)
		for i := range q.Predicates {
			if q.Predicates[i].Column.Scan == column.Scan {
				w.test(q, i, key, 0.45*partners)
			}
		}
	})
}
