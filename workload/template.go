package workload

import (
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/dacewdm/dacewdm/internal/parallel"
)

// The parser takes longer than a prediction does. But a workload's conditions differ
// mostly in their literals, so each is parsed once, with a marker in each literal's place.
var templates, _ = lru.New[string, *Condition](1 << 14) // fails only for a size under 1

const (
	maxCachedBytes = 4096
	// A marker is a string literal of one private-use character, which numbers it.
	firstMarker = '\U000F0000'
)

// parseCondition parses one of a node's conditions. What it cannot read gets the
// operator [Unknown].
func parseCondition(text string) *Condition {
	template, literals := markLiterals(text)
	parsed, found := templates.Get(template)
	if !found {
		if parsed = parseTemplate(template); len(template) <= maxCachedBytes {
			templates.Add(strings.Clone(template), parsed)
		}
	}
	if len(literals) == 0 {
		return parsed
	}
	return parsed.with(literals)
}

// markLiterals relies on how EXPLAIN prints: strings are always in plain quotes, and a
// bare number has no sign or exponent and follows a space or a parenthesis.
func markLiterals(text string) (template string, literals []string) {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(text); {
		end, value := i+1, ""
		switch c := text[i]; {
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
		out.WriteString(text[copied:i])
		out.WriteString("'" + string(firstMarker+rune(len(literals))) + "'")
		literals, copied, i = append(literals, value), end, end
	}
	if copied == 0 {
		return text, nil
	}
	return out.String() + text[copied:], literals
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

// with returns a copy that has the literals in the markers' places.
func (c *Condition) with(literals []string) *Condition {
	filled := *c
	filled.Operands = slices.Clone(c.Operands)
	for i, operand := range c.Operands {
		filled.Operands[i] = operand.with(literals)
	}
	if len(c.Values) == 1 {
		if marker := []rune(c.Values[0]); len(marker) == 1 && marker[0] >= firstMarker && int(marker[0]-firstMarker) < len(literals) {
			filled.Values = []string{literals[marker[0]-firstMarker]}
		}
		if c.Operator == In || c.Operator == NotIn {
			filled.Values = elements(filled.Values[0])
		}
	}
	return &filled
}

var typeMaps = parallel.Pool[*pgtype.Map]{New: pgtype.NewMap}

// elements returns those of an array literal, or nil if it is none or holds a NULL.
func elements(array string) (values []string) {
	types := typeMaps.Get()
	defer typeMaps.Put(types)
	if types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(array), &values) != nil {
		return nil
	}
	return values
}
