package main

import (
	"cmp"
	"log"
	"maps"
	"math"
	"slices"

	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

// Of each side of a drift, the first queries are to test on, the next to train on, and any others to draw trials from too.
const tested, trained = 500, 1000

type side []workload.Query

func (s side) test() []workload.Query { return s[:tested] }

func (s side) train() []workload.Query { return s[tested : tested+trained] }

func (s side) unseen() []workload.Query { return slices.Concat(s.test(), s[tested+trained:]) }

type drift struct {
	name          string
	before, after side
}

func drifts(e executions) []drift {
	all := []drift{
		split("new ranges", e.shop, hasHighValues(e.shop)), split("new tables", e.shop, readsHalfwayTable(e.shop)),
		{"10x the data", e.shop, e.scaled[10]}, {"another database", e.shop, e.warehouse}, {"another machine", e.shop, e.slow},
	}
	for _, d := range all {
		if min(len(d.before), len(d.after)) < tested+trained {
			log.Fatalf("%s has only %d queries before and %d after", d.name, len(d.before), len(d.after))
		}
	}
	return all
}

// split puts a query before the drift where it leans below zero, and after it where above.
func split(name string, queries []workload.Query, lean func(*wdm.Query) float64) drift {
	d := drift{name: name}
	for _, q := range queries {
		if x := lean(wdm.NewQuery(q.Plan, nil)); x < 0 {
			d.before = append(d.before, q)
		} else if x > 0 {
			d.after = append(d.after, q)
		}
	}
	return d
}

func hasHighValues(queries []workload.Query) func(*wdm.Query) float64 {
	var analyzed []*wdm.Query
	for _, q := range queries {
		analyzed = append(analyzed, wdm.NewQuery(q.Plan, nil))
	}
	schema := wdm.NewSchema(analyzed)
	return func(q *wdm.Query) (lean float64) {
		for i := range q.Predicates {
			lean += float64(schema.Operand(&q.Predicates[i]).Scaled)
		}
		return lean
	}
}

// readsHalfwayTable parts the queries by the table that comes closest to being in half of them.
func readsHalfwayTable(queries []workload.Query) func(*wdm.Query) float64 {
	readers := map[string]map[int]bool{}
	for i, q := range queries {
		for _, table := range workload.Analyze(q.Plan).Tables {
			if readers[table.Name] == nil {
				readers[table.Name] = map[int]bool{}
			}
			readers[table.Name][i] = true
		}
	}
	offHalf := func(table string) float64 { return math.Abs(float64(2*len(readers[table]) - len(queries))) }
	chosen := slices.MinFunc(slices.Sorted(maps.Keys(readers)), func(a, b string) int { return cmp.Compare(offHalf(a), offHalf(b)) })
	return func(q *wdm.Query) float64 {
		if slices.ContainsFunc(q.Tables, func(t workload.Table) bool { return t.Name == chosen }) {
			return 1
		}
		return -1
	}
}
