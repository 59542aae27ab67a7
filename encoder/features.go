package encoder

import (
	"cmp"
	"math"
	"strings"

	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/plan"
)

// The default form's inputs. None names a table or holds a literal. Saved encoders depend on their order.
const (
	kindSlots       = int(plan.Hash) + 1
	defaultFeatures = 142
)

// planFacts is what the features of one node need to know about the others.
type planFacts struct {
	plan     *plan.Plan
	expected []fitted.Expectation
	nodes    []nodeFacts
	scans    map[string]int     // by table
	keys     map[string]float64 // how many conditions join on a column
}

type nodeFacts struct {
	filter, lookup, join tally
	// These cover the whole sub-plan. Each is a place where the planner can go wrong.
	joins, openJoins, filters, repeatedScans, constants, wideJoins float64
}

func (f *planFacts) gather(p *plan.Plan) {
	f.plan, f.expected = p, fitted.Expect(p, f.expected)
	f.nodes = append(f.nodes[:0], make([]nodeFacts, len(p.Nodes))...)
	if f.scans == nil {
		f.scans, f.keys = map[string]int{}, map[string]float64{}
	}
	clear(f.scans)
	clear(f.keys)
	only, aliases := "", 0
	for i := range p.Nodes {
		if table := p.Nodes[i].Relation; table != "" {
			f.scans[table]++
		}
		if alias := p.Nodes[i].Alias; alias != "" {
			if only, aliases = alias, aliases+1; aliases > 1 {
				only = ""
			}
		}
	}
	for i := len(p.Nodes) - 1; i >= 0; i-- {
		node, facts := &p.Nodes[i], &f.nodes[i]
		own := f.ownAlias(i, only)
		facts.filter.add(node.Filter, own)
		facts.filter.add(node.JoinFilter, own)
		facts.lookup.add(node.IndexCond, own)
		facts.join.add(node.JoinCond, own)
		facts.filters += facts.filter.tests()
		facts.constants += facts.filter.equal + max(facts.lookup.equal-facts.lookup.references, 0)
		facts.wideJoins += indicator(facts.lookup.references > 1 || facts.join.equal > 1 || node.JoinFilter != "" && facts.filter.equal > 0)
		f.keys[facts.key()]++
		facts.joins += indicator(node.Kind.IsJoin())
		facts.openJoins += indicator(p.Multiplies(i))
		facts.repeatedScans += indicator(f.scans[node.Relation] > 1)
		if node.Parent != fitted.None {
			parent := &f.nodes[node.Parent]
			parent.joins += facts.joins
			parent.openJoins += facts.openJoins
			parent.filters += facts.filters
			parent.constants += facts.constants
			parent.wideJoins += facts.wideJoins
			parent.repeatedScans += facts.repeatedScans
		}
	}
}

// ownAlias is that of the columns which only VERBOSE qualifies: those of the table that node i scans, or else of the plan's only one.
func (f *planFacts) ownAlias(i int, only string) string {
	for up := 0; up < 8 && isBitmap(f.node(i).Kind); up++ {
		i = f.node(i).Parent
	}
	return cmp.Or(f.node(i).Alias, only)
}

func isBitmap(kind plan.Kind) bool {
	return kind == plan.BitmapIndexScan || kind == plan.BitmapAnd || kind == plan.BitmapOr
}

// key names a column that the node joins on, if there is one.
func (n *nodeFacts) key() string {
	return cmp.Or(n.lookup.reference, n.join.reference, n.filter.reference)
}

var absent plan.Node

func (f *planFacts) node(i int) *plan.Node {
	if i == fitted.None {
		return &absent
	}
	return &f.plan.Nodes[i]
}

// features leaves the node's type to the caller.
func (f *planFacts) features(row []float32, i int) {
	w := writer(row[kindSlots:kindSlots])
	f.attributes(&w, i)
	f.estimates(&w, i)
	f.conditions(&w, i)
	f.neighbours(&w, i)
	f.risks(&w, i)
}

func (f *planFacts) attributes(w *writer, i int) {
	node := f.node(i)
	w.flags(i == 0, node.Role == plan.Inner, node.Role == plan.InitPlan, node.Role == plan.SubPlan,
		node.JoinType == "Left" || node.JoinType == "Full", strings.HasPrefix(node.JoinType, "Right"),
		strings.HasSuffix(node.JoinType, "Semi"), strings.HasSuffix(node.JoinType, "Anti"), f.plan.Multiplies(i),
		node.Strategy == "Hashed" || node.Strategy == "Mixed", node.Strategy == "Sorted", node.PartialMode == "Finalize",
		node.ParallelAware, f.expected[i].Workers > 0, strings.HasSuffix(node.Index, "_pkey"), f.scans[node.Relation] > 1)
}

func (f *planFacts) estimates(w *writer, i int) {
	const jitCost, jitOptimizeCost = 1e5, 5e5 // the server's defaults
	node, e, root := f.node(i), &f.expected[i], f.plan.Root()
	outer, inner := f.node(e.Outer), f.node(e.Inner)
	w.magnitudes(node.TotalCost, node.StartupCost, e.OwnCost, node.Rows, e.Loops, outer.Rows, inner.Rows, root.TotalCost)
	w.counts(node.Width/8, outer.Width/8, min(node.StartupCost, 1)*20) // an index's start-up cost tells its height
	w.ratio(e.Share, 1)
	w.ratio(e.OwnCost+0.01, 0.01*(node.Rows+outer.Rows+inner.Rows+1))
	w.ratio(node.Rows, outer.Rows)
	w.ratio(node.Rows, inner.Rows)
	w.ratio(node.Rows, outer.Rows*inner.Rows)
	// The planner rounds up to one row: the true estimate may be far less.
	w.flags(node.Rows <= 1, outer.Rows == 1, inner.Rows == 1, root.TotalCost > jitCost, root.TotalCost > jitOptimizeCost)
}

func (f *planFacts) conditions(w *writer, i int) {
	facts := &f.nodes[i]
	filter, lookup := &facts.filter, &facts.lookup
	w.counts(filter.equal, filter.unequal+filter.nulls, filter.ranges, filter.likes, filter.lists, filter.ors,
		filter.texts+lookup.texts+facts.join.texts, filter.numerics, filter.subplans,
		lookup.equal, lookup.ranges, lookup.lists, facts.join.tests(), float64(len(f.node(i).Keys)),
		facts.joins, facts.openJoins, facts.filters, facts.repeatedScans, float64(f.node(i).Depth), float64(len(f.nodes))/8)
}

func (f *planFacts) neighbours(w *writer, i int) {
	node, e := f.node(i), &f.expected[i]
	parent, outer, inner := f.node(node.Parent), f.node(e.Outer).Kind, f.node(e.Inner).Kind
	w.flags(parent.Kind == plan.NestedLoop, parent.Kind == plan.HashJoin, parent.Kind == plan.MergeJoin,
		parent.Kind == plan.Hash, parent.Kind == plan.Sort, parent.Kind == plan.Aggregate, parent.Kind.IsGather(),
		parent.Kind == plan.Limit, parent.Kind == plan.Memoize, parent.Kind == plan.Materialize,
		f.plan.Multiplies(node.Parent), parent.JoinType == "Semi" || parent.JoinType == "Anti",
		outer == plan.SeqScan, isIndexScan(outer), outer.IsJoin(), outer == plan.Sort,
		isIndexScan(inner), inner == plan.Memoize, inner == plan.Materialize)

	// How the parent's rows compare, and for a join's input, the other side.
	sibling, driving := &absent, 0.0
	if parent.Kind.IsJoin() && node.Role.IsInput() {
		above := &f.expected[node.Parent]
		if sibling = f.node(above.Outer); above.Outer == i {
			sibling = f.node(above.Inner)
		}
	}
	if node.Parent != fitted.None {
		driving = f.nodes[node.Parent].filters - f.nodes[i].filters
	}
	w.ratio(parent.Rows, node.Rows)
	w.ratio(parent.Rows, node.Rows*sibling.Rows)
	w.magnitudes(sibling.Rows)
	w.ratio(f.memoizedShare(i), 1)
	w.counts(driving, f.node(e.Inner).Width/8, parent.Width/8)
}

// risks tells how the planner is likely to have erred on the rows that reach the node.
func (f *planFacts) risks(w *writer, i int) {
	node, facts := f.node(i), &f.nodes[i]
	var outer, inner nodeFacts // of the node if it is a join, or else of the join that drives it
	join := i
	for up := 0; up < 3 && join != fitted.None && !f.node(join).Kind.IsJoin(); up++ {
		join = f.node(join).Parent
	}
	if join != fitted.None && f.expected[join].Inner != fitted.None {
		outer, inner = f.nodes[f.expected[join].Outer], f.nodes[f.expected[join].Inner]
	}
	sharing := 0.0
	if key := cmp.Or(facts.key(), inner.key()); key != "" {
		sharing = f.keys[key]
	}
	w.counts(sharing, facts.lookup.references, facts.filter.references, facts.constants, facts.wideJoins,
		outer.joins, outer.openJoins, outer.constants, outer.wideJoins, outer.repeatedScans, inner.filters, inner.constants, inner.lookup.references)
	w.flags(node.JoinFilter != "", join != fitted.None && f.node(join).JoinFilter != "", node.Parent != fitted.None && f.node(node.Parent).Rows <= 1)
}

// memoizedShare is about how many of the loops the planner expects to miss a Memoize above. Only the join's cost tells.
func (f *planFacts) memoizedShare(i int) float64 {
	memoize := f.node(f.node(i).Parent)
	if memoize.Kind != plan.Memoize || memoize.Parent == fitted.None {
		return 0
	}
	outer := f.node(f.expected[memoize.Parent].Outer)
	return min((f.node(memoize.Parent).TotalCost-outer.TotalCost)/(outer.Rows*memoize.TotalCost+0.01), 1)
}

func isIndexScan(kind plan.Kind) bool {
	return kind == plan.IndexScan || kind == plan.IndexOnlyScan || kind == plan.BitmapHeapScan
}

// writer appends features, each scaled to about the range of a flag.
type writer []float32

func (w *writer) flags(flags ...bool) {
	for _, flag := range flags {
		*w = append(*w, float32(indicator(flag)))
	}
}

// smallLogs has log(1 + n): most of the features are small counts.
var smallLogs = func() (logs [256]float64) {
	for n := range logs {
		logs[n] = math.Log(float64(1 + n))
	}
	return logs
}()

func (w *writer) logs(scale float64, values []float64) {
	for _, x := range values {
		if whole := uint8(x); float64(whole) == x {
			x = scale * smallLogs[whole]
		} else if x > 0 {
			x = scale * math.Log(1+min(x, 1e13))
		}
		*w = append(*w, float32(x))
	}
}

func (w *writer) magnitudes(values ...float64) { w.logs(0.2, values) }

func (w *writer) counts(values ...float64) { w.logs(0.6, values) }

// ratio writes log(a/b), or 0 where either is missing.
func (w *writer) ratio(a, b float64) {
	x := 0.0
	if a > 0 && b > 0 && a != b {
		x = 0.25 * math.Log(min(max(a/b, 1e-8), 1e8))
	}
	*w = append(*w, float32(x))
}

func indicator(flag bool) float64 {
	if flag {
		return 1
	}
	return 0
}
