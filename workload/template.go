package workload

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// templates parses conditions. The parser takes longer than a prediction does. But a workload's
// conditions differ mostly in their literals, so each is parsed once, with a marker in each literal's place.
type templates struct {
	text     []byte
	literals []string
}

// parsed is emptied when it is full.
var parsed struct {
	sync.RWMutex
	byText map[string]*Condition
	bytes  int
}

const (
	maxParsedBytes = 1 << 20
	// A marker is a string literal of one private-use character, which numbers it.
	firstMarker = '\U000F0000'
)

// parse reads one of a node's conditions. What it cannot read gets the operator [Unknown].
func (t *templates) parse(condition string, memory *conditionMemory) *Condition {
	t.markLiterals(condition)
	parsed.RLock()
	template := parsed.byText[string(t.text)]
	parsed.RUnlock()
	if template == nil {
		template = parseTemplate(string(t.text))
		parsed.Lock()
		if parsed.bytes += len(t.text); parsed.byText == nil || parsed.bytes > maxParsedBytes {
			parsed.byText, parsed.bytes = map[string]*Condition{}, len(t.text)
		}
		parsed.byText[string(t.text)] = template
		parsed.Unlock()
	}
	if len(t.literals) == 0 {
		return template
	}
	return memory.fill(template, t.literals)
}

// markLiterals relies on how EXPLAIN prints: strings are always in plain quotes, and a
// bare number has no sign or exponent and follows a space or a parenthesis.
func (t *templates) markLiterals(text string) {
	t.text, t.literals = t.text[:0], t.literals[:0]
	copied := 0
	for i := 0; i < len(text); {
		end, value := i+1, ""
		switch c := text[i]; {
		case c > '9':
			i++
			continue
		case c == '"':
			i = quotedEnd(text, i)
			continue
		case c == '\'':
			end = quotedEnd(text, i)
			value = strings.ReplaceAll(strings.TrimSuffix(text[i+1:end], "'"), "''", "'")
		case isDigit(c) && standsForValue(text[:i]):
			for end < len(text) && (isDigit(text[end]) || text[end] == '.') {
				end++
			}
			value = text[i:end]
		default:
			i++
			continue
		}
		t.text = append(append(t.text, text[copied:i]...), '\'')
		t.text = append(utf8.AppendRune(t.text, firstMarker+rune(len(t.literals))), '\'')
		t.literals, copied, i = append(t.literals, value), end, end
	}
	t.text = append(t.text, text[copied:]...)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// standsForValue tells a number from the end of a name, a sub-plan's number and a type's length.
func standsForValue(before string) bool {
	return strings.HasSuffix(before, " ") && !strings.HasSuffix(before, "Plan ") ||
		strings.HasSuffix(before, "((") || strings.HasSuffix(before, " (") || before == "("
}

// quotedEnd returns the position after the quoted text that starts at i.
func quotedEnd(text string, i int) int {
	for quote := text[i]; i < len(text) && text[i] == quote; {
		length := strings.IndexByte(text[i+1:], quote)
		if length < 0 {
			return len(text)
		}
		i += length + 2
	}
	return i
}

// conditionMemory holds the conditions of one plan. Where a list grows, what points into its old array stays valid.
type conditionMemory struct {
	conditions []Condition
	operands   []*Condition
	values     []string
}

func (m *conditionMemory) reset() {
	m.conditions, m.operands, m.values = m.conditions[:0], m.operands[:0], m.values[:0]
}

// fill returns a copy of the template that has the literals in the markers' places.
func (m *conditionMemory) fill(template *Condition, literals []string) *Condition {
	m.conditions, m.operands = append(m.conditions, *template), append(m.operands, template.Operands...)
	filled := &m.conditions[len(m.conditions)-1]
	if count := len(template.Operands); count > 0 {
		filled.Operands = m.operands[len(m.operands)-count:]
		for i, operand := range template.Operands {
			filled.Operands[i] = m.fill(operand, literals)
		}
	}
	if len(template.Values) != 1 {
		return filled
	}
	value, first := template.Values[0], len(m.values)
	if marker, size := utf8.DecodeRuneInString(value); size == len(value) && marker >= firstMarker && int(marker-firstMarker) < len(literals) {
		value = literals[marker-firstMarker]
	}
	if template.Operator == In || template.Operator == NotIn {
		m.values = appendElements(m.values, value)
	} else {
		m.values = append(m.values, value)
	}
	if filled.Values = nil; len(m.values) > first {
		filled.Values = m.values[first:]
	}
	return filled
}
