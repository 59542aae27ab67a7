package wdm

import (
	"maps"
	"math"
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/stat"

	"github.com/dacewdm/dacewdm/internal/digest"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/workload"
)

// Vocabulary is sorted names. Slot 0 is for every other name.
type Vocabulary []string

// Slot returns the name's slot.
func (v Vocabulary) Slot(name string) int32 {
	if at, found := slices.BinarySearch(v, name); found {
		return int32(at + 1)
	}
	return 0
}

// slotOf is Slot for a name that was built in a buffer, and allocates nothing.
func (v Vocabulary) slotOf(name []byte) int32 {
	return v.Slot(unsafe.String(unsafe.SliceData(name), len(name)))
}

// Slots returns the number of slots.
func (v Vocabulary) Slots() int { return len(v) + 1 }

// Schema is what the training queries showed of a database. It holds names, and no literal.
type Schema struct {
	Tables  Vocabulary       `json:"tables"`
	Joins   Vocabulary       `json:"joins"`
	Columns Vocabulary       `json:"columns"`
	Scales  map[string]Scale `json:"scales"` // of the columns whose predicates had values
}

// Scale is the spread of a column's numeric literals. It is zero if they were too few to hide in it.
type Scale struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}

// NewSchema collects the names and scales of the queries.
func NewSchema(queries []*Query) *Schema {
	tables, joins, columns := map[string]bool{}, map[string]bool{}, map[string]bool{}
	numbers := map[string][]float64{}
	for _, q := range queries {
		for _, table := range q.Tables {
			tables[table.Name] = true
		}
		for _, join := range q.Joins {
			joins[join.String()] = true
		}
		for _, p := range q.Predicates {
			name := p.Column.String()
			if columns[name] = true; len(p.Test.Values) == 0 {
				continue
			}
			numbers[name] = slices.Grow(numbers[name], 1)
			if number, ok := workload.Number(p.Test.Values[0]); ok {
				numbers[name] = append(numbers[name], min(max(number, -1e100), 1e100))
			}
		}
	}
	sorted := func(names map[string]bool) Vocabulary { return slices.Sorted(maps.Keys(names)) }
	s := &Schema{sorted(tables), sorted(joins), sorted(columns), map[string]Scale{}}
	for name, values := range numbers {
		var scale Scale
		if slices.Sort(values); len(slices.Compact(slices.Clone(values))) >= 3 {
			scale.Mean, scale.Deviation = stat.MeanStdDev(values, nil)
		}
		s.Scales[name] = scale
	}
	return s
}

// Operand is a predicate's literal as a model may use it. It is empty if training saw no values for the column.
type Operand struct {
	Scaled float32 // in deviations from the mean; 0 for text

	digests [16]uint32
	count   int
}

// Digests returns a hash of the column with each value that is tested for equality or as a pattern.
func (o *Operand) Digests() []uint32 { return o.digests[:o.count] }

// Operand returns the predicate's operand.
func (s *Schema) Operand(p *workload.Predicate) (o Operand) {
	const farthest = 3
	scale, valued := s.Scales[string(p.Column.AppendTo(make([]byte, 0, nameBytes)))]
	if !valued || len(p.Test.Values) == 0 {
		return o
	}
	if scale.Deviation > 0 {
		if number, ok := workload.Number(p.Test.Values[0]); ok {
			o.Scaled = float32(min(max((number-scale.Mean)/scale.Deviation, -farthest), farthest))
		}
	}
	if Direction(p.Test.Operator) == 0 {
		column := digest.Key(0).Of(p.Column.Table).Of(p.Column.Name)
		o.count = min(len(p.Test.Values), len(o.digests))
		for i, value := range p.Test.Values[:o.count] {
			o.digests[i] = uint32(column.Of(value))
		}
	}
	return o
}

// nameBytes is room on the stack for all but very long names.
const nameBytes = 256

// Direction is 1 for an operator that keeps the higher values, -1 for the lower ones, and 0 for any other.
func Direction(operator string) int32 {
	switch operator {
	case ">", ">=":
		return 1
	case "<", "<=":
		return -1
	default:
		return 0
	}
}

var operators = Vocabulary(slices.Sorted(slices.Values([]string{
	"=", "<>", "<", "<=", ">", ">=", "~~", "!~~", "~~*", workload.In, workload.NotIn, workload.IsNull, workload.IsNotNull,
})))

// valueSlots is few enough that a slot does not give its literal away.
const valueSlots = 256

// PredicateWidth returns the number of columns of [Schema.AppendPredicate].
func (s *Schema) PredicateWidth(rich bool) int {
	width := s.Columns.Slots() + operators.Slots() + 1
	if rich {
		width += 2 + 3*s.Columns.Slots() + valueSlots
	}
	return width
}

// AppendPredicate encodes a predicate as column, operator and scaled value. The rich form adds what a
// small network would take many queries to work out: the value for each column and direction,
// and a slot for each literal.
func (s *Schema) AppendPredicate(entries []nn.Entry, p *workload.Predicate, rich bool) []nn.Entry {
	columns, column, operand := int32(s.Columns.Slots()), s.Columns.slotOf(p.Column.AppendTo(make([]byte, 0, nameBytes))), s.Operand(p)
	value := columns + int32(operators.Slots())
	entries = append(entries,
		nn.Entry{Col: column, Value: 1}, nn.Entry{Col: columns + operators.Slot(p.Test.Operator), Value: 1}, nn.Entry{Col: value, Value: operand.Scaled})
	if !rich {
		return entries
	}
	if p.Nested {
		entries = append(entries, nn.Entry{Col: value + 1, Value: 1})
	}
	if operand.count > 1 {
		entries = append(entries, nn.Entry{Col: value + 2, Value: float32(math.Log(float64(operand.count)))})
	}
	entries = append(entries, nn.Entry{Col: value + 3 + 3*column + 1 + Direction(p.Test.Operator), Value: operand.Scaled})
	for _, digest := range operand.Digests() {
		entries = append(entries, nn.Entry{Col: value + 3 + 3*columns + int32(digest%valueSlots), Value: 0.5 / float32(operand.count)})
	}
	return entries
}

// TableWidth returns the number of columns of [Schema.AppendTable].
func (s *Schema) TableWidth() int { return s.Tables.Slots() + 3 }

// AppendTable encodes table i of the query as its name and, where a catalog knows it, the share of its rows that pass.
func (s *Schema) AppendTable(entries []nn.Entry, q *Query, i int) []nn.Entry {
	entries = append(entries, nn.Entry{Col: s.Tables.Slot(q.Tables[i].Name), Value: 1})
	if q.Estimates == nil || !q.Estimates.Samples[i].Known {
		return entries
	}
	first, share := int32(s.Tables.Slots()), q.Estimates.Samples[i].Share
	return append(entries, nn.Entry{Col: first, Value: 1}, nn.Entry{Col: first + 1, Value: float32(share)},
		nn.Entry{Col: first + 2, Value: float32(math.Log(share+1e-5) / 4)})
}
