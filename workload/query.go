// Package workload reads and writes executed queries, and finds the tables,
// joins and predicates in their plans.
//
// A workload file is JSON Lines, plain, .gz or .zst, with a [Record] on each line.
package workload

import (
	"errors"
	"fmt"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/plan"
)

// Record is one line of a workload file. Only Plan is required.
type Record struct {
	ID        ID              `json:"id,omitempty"`
	SQL       string          `json:"sql,omitempty"`
	Database  ID              `json:"database,omitempty"`   // tells a resumed collection where the file came from
	TimeoutMS *float64        `json:"timeout_ms,omitempty"` // set if the query was cancelled after this long
	Plan      json.RawMessage `json:"plan"`                 // PostgreSQL's own object
}

// Query is a parsed record.
type Query struct {
	ID       ID
	SQL      string
	Database ID
	Line     int // where the record starts in its file
	Plan     *plan.Plan
	Measured *plan.Measured // nil if the query was never executed
}

// ID is a name that the user chose, held as JSON so that a number stays a number. Empty means none.
type ID string

// NewID returns the ID that is the JSON string name.
func NewID(name string) ID {
	quoted, _ := json.Marshal(name) // a string always marshals
	return ID(quoted)
}

// String returns the ID without JSON's quoting.
func (id ID) String() string {
	var name string
	if json.Unmarshal([]byte(id), &name) != nil {
		return string(id)
	}
	return name
}

// MarshalJSON returns the ID as it was read.
func (id ID) MarshalJSON() ([]byte, error) {
	if id == "" {
		return []byte("null"), nil
	}
	return []byte(id), nil
}

// UnmarshalJSON accepts any JSON value.
func (id *ID) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*id = ID(data)
	}
	return nil
}

// parseQuery reads a JSON object that is either a record or EXPLAIN's own.
func parseQuery(object []byte) (Query, error) {
	var fields struct {
		Record
		Root json.RawMessage `json:"Plan"`
	}
	if err := json.Unmarshal(object, &fields); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			return Query{}, fmt.Errorf("%q cannot be a JSON %s", mismatch.Field, mismatch.Value)
		}
		return Query{}, errNotAPlan
	}
	switch {
	case fields.Root != nil:
		fields.Plan = object
	case fields.Plan == nil:
		return Query{}, errNotAPlan
	}
	return fields.Parse()
}

var errNotAPlan = errors.New(`expected a record with a "plan", or the output of EXPLAIN (FORMAT JSON)`)

// Parse reads the record's plan and its label.
func (r Record) Parse() (Query, error) {
	p, measured, err := plan.Parse(r.Plan)
	if err != nil {
		return Query{}, err
	}
	if r.TimeoutMS != nil && measured == nil {
		if *r.TimeoutMS <= 0 {
			return Query{}, errors.New(`"timeout_ms" must be positive`)
		}
		measured = &plan.Measured{Millis: *r.TimeoutMS, TimedOut: true}
	}
	return Query{ID: r.ID, SQL: r.SQL, Database: r.Database, Plan: p, Measured: measured}, nil
}

// Plans returns the plan of each query.
func Plans(queries []Query) []*plan.Plan {
	plans := make([]*plan.Plan, len(queries))
	for i := range queries {
		plans[i] = queries[i].Plan
	}
	return plans
}

// ErrNotExecuted reports a plan with no latency where a label is needed.
var ErrNotExecuted = errors.New(`the plan has no "Execution Time": use EXPLAIN (ANALYZE, FORMAT JSON), or dacewdm collect`)

// CheckExecuted returns an error unless there are queries and each has a label.
func CheckExecuted(queries []Query) error {
	if len(queries) == 0 {
		return ErrEmpty
	}
	for _, q := range queries {
		if q.Measured == nil {
			return atLine(q.Line, ErrNotExecuted)
		}
	}
	return nil
}
