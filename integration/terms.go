package integration

import (
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"unsafe"
)

// A term is a fact about a node, such as "a Seq Scan of orders", known by a hash of its parts.
// The calibration learns a correction to the head's outputs for each. A term's value sets how far its
// correction may go on little evidence.
type term uint32

// The families of terms. Saved models depend on these numbers.
const (
	kindTerm term = iota + 1
	variantTerm
	tableTerm
	scanTerm
	indexTerm
	testTerm
	boundTerm
	literalTerm
	joinTerm
	subplanTerm
	drivenTerm
	estimateTerm
	supportTerm
)

// literalSlots is few enough that a term does not give its literal away.
const literalSlots = 61

// wary is the value of the terms that few queries share, beside 1 for the others.
const wary = 0.7

func (t term) with(number uint32) term {
	t = (t ^ term(number)) * 0x9e3779b1
	return (t ^ t>>15) * 0x85ebca6b
}

func (t term) of(name string) term {
	return t.with(crc32.ChecksumIEEE(unsafe.Slice(unsafe.StringData(name), len(name))))
}

// tableOf returns 0 for a node that scans no table.
func tableOf(node *plan.Node) term {
	if node.Relation == "" {
		return 0
	}
	return tableTerm.of(node.Relation)
}

func flag(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

// termWriter finds the terms of a query's nodes. It is not safe for concurrent use.
type termWriter struct {
	schema          *wdm.Schema
	tables          []term // for each node, the sum of a term for each table in its sub-plan
	entries         []nn.Entry
	join, predicate int
}

// each calls visit for every node in order, with entries whose Col is a term. It reuses them.
func (w *termWriter) each(q *wdm.Query, visit func([]nn.Entry)) {
	nodes := q.Plan.Nodes
	w.tables, w.join, w.predicate = append(w.tables[:0], make([]term, len(nodes))...), 0, 0
	for i := len(nodes) - 1; i >= 0; i-- {
		if w.tables[i] += tableOf(&nodes[i]); i > 0 {
			w.tables[nodes[i].Parent] += w.tables[i]
		}
	}
	for i := range nodes {
		w.entries = w.entries[:0]
		w.operator(q, i)
		w.conditions(q, i)
		if q.Estimates != nil && q.Estimates.Nodes[i].Known {
			w.estimate(q, i)
		}
		visit(w.entries)
	}
}

func (w *termWriter) add(t term, value float32) {
	if value != 0 {
		w.entries = append(w.entries, nn.Entry{Col: int32(t), Value: value})
	}
}

func (w *termWriter) operator(q *wdm.Query, i int) {
	node := &q.Plan.Nodes[i]
	kind := uint32(node.Kind)
	w.add(kindTerm.with(kind), 1)
	w.add(variantTerm.with(kind).with(uint32(node.Role)).with(flag(node.ParallelAware)).with(flag(node.InnerUnique)).of(node.Strategy), 1)
	if node.Relation != "" {
		w.add(tableOf(node), 1)
		w.add(scanTerm.of(node.Relation).with(kind), 1)
	}
	if node.Index != "" {
		w.add(indexTerm.of(node.Index), 1)
	}
	if node.Kind.IsJoin() {
		w.add(subplanTerm.with(uint32(w.tables[i])), wary)
	}
	if node.Role == plan.Inner && node.Relation != "" && node.Parent >= 0 {
		w.add(drivenTerm.of(node.Relation).with(uint32(w.tables[node.Parent])), wary)
	}
}

func (w *termWriter) conditions(q *wdm.Query, i int) {
	for ; w.join < len(q.Joins) && q.Joins[w.join].Node == i; w.join++ {
		join := &q.Joins[w.join]
		key := joinTerm.of(join.Left.Table).of(join.Left.Name).of(join.Right.Table).of(join.Right.Name)
		w.add(key, 1)
		w.add(key.of(q.Plan.Nodes[i].Relation).with(1), 1)
	}
	for ; w.predicate < len(q.Predicates) && q.Predicates[w.predicate].Node == i; w.predicate++ {
		p := &q.Predicates[w.predicate]
		column, operand := term(0).of(p.Column.Table).of(p.Column.Name), w.schema.Operand(p)
		w.add(column.with(uint32(testTerm)).of(p.Test.Operator), 1)
		w.add(column.with(uint32(boundTerm)).with(uint32(wdm.Direction(p.Test.Operator))), wary*operand.Scaled)
		for _, digest := range operand.Digests {
			w.add(column.with(uint32(literalTerm)).of(p.Test.Operator).with(digest%literalSlots), wary/float32(len(operand.Digests)))
		}
	}
}

// estimate lets the model learn how far to trust the catalog, and which costs follow its rows.
func (w *termWriter) estimate(q *wdm.Query, i int) {
	rows := q.Estimates.Nodes[i]
	correction := float32(min(max(rows.Correction, -6), 6))
	support := supportTerm.with(uint32(min(math.Log(1+float64(rows.Matches)), 4)))
	w.add(estimateTerm.with(uint32(q.Plan.Nodes[i].Kind)), correction/2)
	w.add(support, 0.5)
	w.add(support.with(1), correction/4)
}

// commonTerms returns those that stand in two or more of the queries, in order.
func commonTerms(schema *wdm.Schema, queries []*wdm.Query) []int32 {
	const most = 20_000 // each step of training passes over them all
	type count struct{ queries, last int }
	counts, w := map[int32]count{}, termWriter{schema: schema}
	for i, q := range queries {
		w.each(q, func(entries []nn.Entry) {
			for _, entry := range entries {
				if c := counts[entry.Col]; c.last != i+1 {
					counts[entry.Col] = count{c.queries + 1, i + 1}
				}
			}
		})
	}
	for least := max(2, len(queries)/5000); ; least *= 2 {
		if maps.DeleteFunc(counts, func(_ int32, c count) bool { return c.queries < least }); len(counts) <= most {
			return slices.Sorted(maps.Keys(counts))
		}
	}
}
