package plan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/goccy/go-json"
)

type jsonExplain struct {
	Plan          *jsonNode `json:"Plan"`
	ExecutionTime *float64  `json:"Execution Time"`
}

type jsonNode struct {
	NodeType      string     `json:"Node Type"`
	Relationship  string     `json:"Parent Relationship"`
	StartupCost   float64    `json:"Startup Cost"`
	TotalCost     *float64   `json:"Total Cost"`
	Rows          *float64   `json:"Plan Rows"`
	Width         float64    `json:"Plan Width"`
	JoinType      string     `json:"Join Type"`
	Strategy      string     `json:"Strategy"`
	PartialMode   string     `json:"Partial Mode"`
	InnerUnique   bool       `json:"Inner Unique"`
	ParallelAware bool       `json:"Parallel Aware"`
	Workers       float64    `json:"Workers Planned"`
	Relation      string     `json:"Relation Name"`
	Alias         string     `json:"Alias"`
	Index         string     `json:"Index Name"`
	SubplanName   string     `json:"Subplan Name"`
	IndexCond     string     `json:"Index Cond"`
	RecheckCond   string     `json:"Recheck Cond"`
	TIDCond       string     `json:"TID Cond"`
	HashCond      string     `json:"Hash Cond"`
	MergeCond     string     `json:"Merge Cond"`
	JoinFilter    string     `json:"Join Filter"`
	Filter        string     `json:"Filter"`
	SortKey       []string   `json:"Sort Key"`
	GroupKey      []string   `json:"Group Key"`
	ActualLoops   float64    `json:"Actual Loops"`
	ActualRows    float64    `json:"Actual Rows"`
	ActualTime    *float64   `json:"Actual Total Time"`
	Plans         []jsonNode `json:"Plans"`
}

// Parse reads the output of EXPLAIN (FORMAT JSON) for one query, with or without
// the array around it. The Measured is nil where there is no Execution Time.
func Parse(data []byte) (*Plan, *Measured, error) {
	explain, err := decode(data)
	if err != nil {
		return nil, nil, err
	}
	size := explain.Plan.size()
	if size > MaxNodes {
		return nil, nil, fmt.Errorf("the plan has %d nodes, and the limit is %d", size, MaxNodes)
	}
	t := tree{nodes: make([]Node, 0, size)}
	if explain.Plan.ActualLoops > 0 {
		t.actuals = make([]Actual, 0, size)
	}
	if err := t.add(explain.Plan, -1, 0); err != nil {
		return nil, nil, err
	}
	p := &Plan{Nodes: t.nodes}
	switch millis := explain.ExecutionTime; {
	case millis == nil:
		return p, nil, nil
	case *millis < 0:
		return nil, nil, fmt.Errorf(`"Execution Time" is negative: %g`, *millis)
	default:
		return p, &Measured{Millis: max(*millis, MinMillis), Nodes: t.actuals}, nil
	}
}

func decode(data []byte) (*jsonExplain, error) {
	explains := make([]jsonExplain, 1)
	var target any = &explains[0]
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		target = &explains
	}
	err := json.Unmarshal(data, target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("not a PostgreSQL plan: found a JSON %s at %q", mismatch.Value, cmp.Or(mismatch.Field, "plan"))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("malformed JSON: %w", err)
	case len(explains) != 1:
		return nil, fmt.Errorf("expected one plan, found %d", len(explains))
	case explains[0].Plan == nil:
		return nil, errors.New(`no "Plan" key: expected the output of EXPLAIN (FORMAT JSON)`)
	}
	return &explains[0], nil
}

func (n *jsonNode) size() int {
	size := 1
	for i := range n.Plans {
		size += n.Plans[i].size()
	}
	return size
}

func (n *jsonNode) check() error {
	switch {
	case n.NodeType == "":
		return errors.New(`has no "Node Type"`)
	case n.TotalCost == nil || n.Rows == nil:
		return errors.New("has no cost or row estimate: run EXPLAIN without COSTS OFF")
	case min(n.StartupCost, *n.TotalCost, *n.Rows, n.Width, n.Workers, n.ActualLoops, n.ActualRows) < 0:
		return errors.New("has a negative cost or count")
	}
	return nil
}

// tree flattens nested nodes, and parts the estimates from the measured values.
type tree struct {
	nodes   []Node
	actuals []Actual
}

func (t *tree) add(n *jsonNode, parent, depth int) error {
	at := len(t.nodes)
	if err := n.check(); err != nil {
		return fmt.Errorf("node %d %w", at+1, err)
	}
	keys := n.SortKey
	if keys == nil {
		keys = n.GroupKey
	}
	t.nodes = append(t.nodes, Node{
		Kind: kindsByName[n.NodeType], Role: rolesByName[n.Relationship], Parent: parent, Depth: depth,
		StartupCost: n.StartupCost, TotalCost: *n.TotalCost, Rows: *n.Rows, Width: n.Width,
		JoinType: n.JoinType, Strategy: n.Strategy, PartialMode: n.PartialMode,
		InnerUnique: n.InnerUnique, ParallelAware: n.ParallelAware, Workers: int(n.Workers),
		Relation: n.Relation, Alias: n.Alias, Index: n.Index, SubplanName: n.SubplanName,
		IndexCond: cmp.Or(n.IndexCond, n.RecheckCond, n.TIDCond), JoinCond: cmp.Or(n.HashCond, n.MergeCond),
		JoinFilter: n.JoinFilter, Filter: n.Filter, Keys: keys,
	})
	if t.actuals != nil {
		actual := Actual{Loops: n.ActualLoops, Rows: n.ActualRows}
		if n.ActualTime != nil {
			actual.Millis, actual.Timed = *n.ActualTime, true
		}
		t.actuals = append(t.actuals, actual)
	}
	for i := range n.Plans {
		if err := t.add(&n.Plans[i], at, depth+1); err != nil {
			return err
		}
	}
	t.nodes[at].End = len(t.nodes)
	return nil
}
