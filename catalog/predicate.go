package catalog

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dacewdm/dacewdm/workload"
)

// truth is SQL's three-valued logic, in an order that makes AND the least and OR the greatest.
type truth uint8

const (
	no truth = iota
	null
	yes
)

// evaluate writes the condition's value for each sampled row, or reports that it cannot.
func (t *Table) evaluate(c *workload.Condition, rows []truth, memory *arena[truth]) bool {
	if len(c.Operands) == 0 {
		column := t.column(c.Column.Name)
		if column == nil {
			return false
		}
		byCode := memory.take(len(column.Values) + 1)
		if !column.test(c, byCode) {
			return false
		}
		for row, code := range column.Codes[:len(rows)] {
			rows[row] = byCode[code]
		}
		return true
	}
	if !t.evaluate(c.Operands[0], rows, memory) {
		return false
	}
	if c.Operator == workload.Not {
		for row := range rows {
			rows[row] = yes - rows[row]
		}
		return true
	}
	other := memory.take(len(rows))
	for _, operand := range c.Operands[1:] {
		if !t.evaluate(operand, other, memory) {
			return false
		}
		combine(rows, other, c.Operator == workload.And)
	}
	return true
}

func combine(rows, other []truth, and bool) {
	if other = other[:len(rows)]; and {
		for row := range rows {
			rows[row] = min(rows[row], other[row])
		}
		return
	}
	for row := range rows {
		rows[row] = max(rows[row], other[row])
	}
}

// test writes a test's value for NULL and then for each of the column's values, or reports that it cannot.
func (c *Column) test(test *workload.Condition, byCode []truth) bool {
	values := byCode[1:]
	switch test.Operator {
	case workload.IsNull:
		fill(values, no)
		byCode[0] = yes
		return true
	case workload.IsNotNull:
		fill(values, yes)
		byCode[0] = no
		return true
	}
	if byCode[0] = null; c.Type == "" || len(test.Values) == 0 || !c.keepsValues(test.Column.Cast) {
		return false
	}
	switch test.Operator {
	case "=", workload.In:
		return c.mark(test, values, yes)
	case "<>", workload.NotIn:
		return c.mark(test, values, no)
	case "<", "<=", ">", ">=":
		return (c.onNumberLine() || c.Bytewise) && c.split(test, values)
	case "~~", "!~~":
		for i, value := range c.Values {
			if values[i] = no; like(value, test.Values[0]) == (test.Operator == "~~") {
				values[i] = yes
			}
		}
		return c.Type == "text" || c.Type == "varchar" // LIKE sees char(n)'s padding, which the sample lacks
	default:
		return false
	}
}

// mark gives listed to the test's values, and its opposite to all others.
func (c *Column) mark(test *workload.Condition, values []truth, listed truth) bool {
	fill(values, yes-listed)
	for _, literal := range test.Values {
		below, notAbove, ok := c.locate(literal, test.Type)
		if !ok {
			return false
		}
		fill(values[below:notAbove], listed)
	}
	return true
}

func (c *Column) split(test *workload.Condition, values []truth) bool {
	cut, notAbove, ok := c.locate(test.Values[0], test.Type)
	if test.Operator == "<=" || test.Operator == ">" {
		cut = notAbove
	}
	lower := no
	if test.Operator[0] == '<' {
		lower = yes
	}
	fill(values[:cut], lower)
	fill(values[cut:], yes-lower)
	return ok
}

func fill[T any](values []T, with T) {
	for i := range values {
		values[i] = with
	}
}

// like matches as LIKE does: % is any text, _ one character, and a backslash escapes.
func like(text, pattern string) bool {
	var retryText, retryPattern string // from just after the last %
	canRetry := false
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		switch literal := strings.TrimPrefix(pattern, `\`); {
		case strings.HasPrefix(pattern, "%"):
			pattern = pattern[1:]
			retryText, retryPattern, canRetry = text, pattern, true
		case strings.HasPrefix(pattern, "_"):
			text, pattern = text[size:], pattern[1:]
		case strings.HasPrefix(literal, text[:size]):
			text, pattern = text[size:], literal[size:]
		case !canRetry:
			return false
		default:
			_, size = utf8.DecodeRuneInString(retryText)
			retryText = retryText[size:]
			text, pattern = retryText, retryPattern
		}
	}
	return strings.Trim(pattern, "%") == ""
}

// HistogramBins is the length of a predicate's histogram.
const HistogramBins = 50

// Histogram writes, for each of [HistogramBins] equally full bins of the predicate's
// column, the share of it that passes. It leaves bins alone where it does not know.
func (c *Catalog) Histogram(p *workload.Predicate, bins []float32) {
	table := c.byName[p.Column.Table]
	if table == nil || table.column(p.Column.Name) == nil {
		return
	}
	column := table.column(p.Column.Name)
	byCode := make([]truth, len(column.Values)+1)
	if !column.test(p.Test, byCode) {
		return
	}
	for start, values := 0, byCode[1:]; start < len(values); {
		length := slices.Index(values[start:], yes-values[start])
		if length < 0 {
			length = len(values) - start
		}
		low, high := HistogramBins*column.below[start], HistogramBins*column.below[start+length]
		for bin := int(low); values[start] == yes && float32(bin) < min(high, HistogramBins); bin++ {
			bins[bin] += min(high, float32(bin+1)) - max(low, float32(bin))
		}
		start += length
	}
}

// arena hands out scratch slices, and takes them all back at once.
type arena[T any] struct {
	memory []T
	used   int
}

func (a *arena[T]) take(n int) []T {
	if a.used+n > len(a.memory) {
		a.memory, a.used = make([]T, 2*(len(a.memory)+n)), 0
	}
	a.used += n
	return a.memory[a.used-n : a.used : a.used]
}

func (a *arena[T]) reset() { a.used = 0 }
