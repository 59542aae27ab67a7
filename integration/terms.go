package integration

import (
	"math"

	"github.com/dacewdm/dacewdm/internal/digest"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

// A term is a fact about a node, such as "a Seq Scan of orders", known by a hash of its parts. The
// calibration learns a correction for each. A term's value sets how far that may go on little evidence.
//
// Each term bears on one thing. Conditions make the planner's rows wrong, and operators and tables
// decide what a row costs. Kept apart, what one query shows of either holds for the next.
const (
	onRows = iota
	onCosts
	bearings
)

// The families of terms. Saved models depend on these numbers.
const (
	kindTerm digest.Key = iota + 1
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
	placeTerm
	skewTerm
	estimateTerm
	supportTerm
	sizeTerm
	jitTerm
	strictnessTerm
)

// literalSlots is few enough that a term does not give its literal away.
const literalSlots = 61

// tableOf returns 0 for a node that scans no table.
func tableOf(node *plan.Node) digest.Key {
	if node.Relation == "" {
		return 0
	}
	return tableTerm.Of(node.Relation)
}

// nodeTerms has entries whose Col is a term.
type nodeTerms [bearings][]nn.Entry

func (t *nodeTerms) add(bearing int, term digest.Key, value float32) {
	if value != 0 {
		t[bearing] = append(t[bearing], nn.Entry{Col: int32(term), Value: value})
	}
}

// termWriter finds the terms of a query's nodes. It is not safe for concurrent use.
type termWriter struct {
	nodeTerms
	config          *config
	tables          []digest.Key // for each node, the sum of a term for each table in its sub-plan
	operands        []wdm.Operand
	scans           []scan
	keys            joinKeys
	join, predicate int
}

// each calls visit for every node in order, and reuses what it passes.
func (w *termWriter) each(q *wdm.Query, visit func(*nodeTerms)) {
	nodes := q.Plan.Nodes
	w.tables, w.operands, w.join, w.predicate = append(w.tables[:0], make([]digest.Key, len(nodes))...), w.operands[:0], 0, 0
	for i := len(nodes) - 1; i >= 0; i-- {
		if w.tables[i] += tableOf(&nodes[i]); i > 0 {
			w.tables[nodes[i].Parent] += w.tables[i]
		}
	}
	for i := range q.Predicates {
		w.operands = append(w.operands, w.config.Schema.Operand(&q.Predicates[i]))
	}
	w.scans = scansOf(q, w.scans)
	w.keys.set(q)
	for i := range nodes {
		w.nodeTerms = nodeTerms{w.nodeTerms[onRows][:0], w.nodeTerms[onCosts][:0]}
		if w.config.WhiteBox {
			w.whiteBox(q.Plan, i)
			visit(&w.nodeTerms)
			continue
		}
		w.operator(&nodes[i], q.Plan.Multiplies(i))
		w.place(&nodes[i], i)
		w.conditions(q, i)
		if level := w.config.JIT.levelOf(q.Plan); level > plan.Interpreted {
			w.add(onCosts, jitTerm.With(uint32(level)), 1)
		}
		if nodes[i].Kind.IsJoin() {
			w.skew(q, i)
		}
		if q.Estimates != nil && q.Estimates.Nodes[i].Known {
			w.estimate(q, i)
		}
		visit(&w.nodeTerms)
	}
}

func (w *termWriter) operator(node *plan.Node, multiplies bool) {
	kind := uint32(node.Kind)
	w.add(onRows, kindTerm.With(kind), 0.2)
	w.add(onCosts, kindTerm.With(kind), 1)
	w.add(onCosts, variantTerm.With(kind).With(uint32(node.Role)).If(node.ParallelAware).If(multiplies).Of(node.Strategy), 1)
	if table := tableOf(node); table != 0 {
		w.add(onCosts, table, 1)
		w.add(onCosts, scanTerm.With(uint32(table)).With(kind), 1)
	}
	if node.Index != "" {
		w.add(onCosts, indexTerm.Of(node.Index), 2)
	}
}

// place takes up what is peculiar to one set of tables, which the other terms would carry over to the next.
func (w *termWriter) place(node *plan.Node, i int) {
	place := placeTerm.With(uint32(w.tables[0])).With(uint32(w.tables[i])).With(uint32(node.Kind))
	w.add(onRows, place, 1)
	w.add(onCosts, place, 0.5)
	if node.Kind.IsJoin() {
		w.add(onRows, subplanTerm.With(uint32(w.tables[i])), 0.7)
	}
	if node.Role == plan.Inner && node.Relation != "" && node.Parent >= 0 {
		driven := drivenTerm.Of(node.Relation).With(uint32(w.tables[node.Parent]))
		w.add(onRows, driven, 1.4)
		w.add(onCosts, driven, 0.7)
	}
}

func columnOf(c workload.Column) digest.Key { return digest.Key(0).Of(c.Table).Of(c.Name) }

func (w *termWriter) conditions(q *wdm.Query, i int) {
	for ; w.join < len(q.Joins) && q.Joins[w.join].Node == i; w.join++ {
		key := joinTerm.With(uint32(columnOf(q.Joins[w.join].Left))).With(uint32(columnOf(q.Joins[w.join].Right)))
		w.add(onRows, key, 1)
		w.add(onCosts, key, 1)
	}
	for ; w.predicate < len(q.Predicates) && q.Predicates[w.predicate].Node == i; w.predicate++ {
		w.add(onCosts, w.test(q, w.predicate, 0, 1), 1)
	}
}

// test adds what a predicate does to the rows, under a name for its context, and returns the term of the test itself.
func (w *termWriter) test(q *wdm.Query, predicate int, context digest.Key, value float32) digest.Key {
	p, operand := &q.Predicates[predicate], &w.operands[predicate]
	column := context.With(uint32(columnOf(p.Column)))
	test := testTerm.With(uint32(column)).Of(p.Test.Operator)
	w.add(onRows, test, value)
	w.add(onRows, boundTerm.With(uint32(column)).With(uint32(wdm.Direction(p.Test.Operator))), 0.7*value*operand.Scaled)
	strictness := 0.7 * value * w.strictness(q, p.Column.Scan)
	if w.add(onRows, strictnessTerm.With(uint32(test)), strictness); context != 0 {
		w.add(onRows, strictnessTerm.With(uint32(context)), strictness)
	}
	for _, literal := range operand.Digests() {
		w.add(onRows, literalTerm.With(uint32(test)).With(literal%literalSlots), 1.4*value/float32(len(operand.Digests())))
	}
	return test
}

// estimate lets the model learn how far to trust the catalog, and which costs follow its rows.
func (w *termWriter) estimate(q *wdm.Query, i int) {
	rows := q.Estimates.Nodes[i]
	correction := float32(min(max(rows.Correction, -6), 6))
	support := supportTerm.With(uint32(min(math.Log(1+float64(rows.Matches)), 4)))
	for bearing := range bearings {
		w.add(bearing, estimateTerm.With(uint32(q.Plan.Nodes[i].Kind)), correction/2)
		w.add(bearing, support, 0.5)
		w.add(bearing, support.With(1), correction/4)
	}
}
