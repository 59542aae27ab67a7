package catalog

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/dacewdm/dacewdm/workload"
)

// Column is a column's sampled values.
type Column struct {
	Name     string   `json:"name"`
	Type     string   `json:"type"`               // PostgreSQL's name for it; empty if only NULL can be tested for
	Bytewise bool     `json:"bytewise,omitempty"` // text that sorts by its bytes
	Values   []string `json:"values"`             // distinct, in order
	Codes    []uint16 `json:"codes"`              // for each sampled row, 0 for NULL or 1 + a position in Values

	numbers []float64 // Values on a number line, for numbers and times
	below   []float32 // the share of the non-NULL rows that come before each value
}

// NewColumn encodes a value or nil for each sampled row.
func NewColumn(name, typeName string, bytewise bool, sample []*string) *Column {
	c := &Column{Name: name, Type: typeName, Bytewise: bytewise, Codes: make([]uint16, len(sample))}
	numbers := map[string]float64{}
	for _, value := range sample {
		if value != nil {
			c.Values = append(c.Values, *value)
		}
	}
	for i := 0; i < len(c.Values) && c.onNumberLine(); i++ {
		number, ok := parseNumber(c.Values[i], c.Type)
		if numbers[c.Values[i]] = number; !ok { // such as a date BC
			c.Type = ""
		}
	}
	if c.Type == "" { // keep no value that nothing would read
		for row, value := range sample {
			if value != nil {
				c.Codes[row] = 1
			}
		}
		c.Values = []string{""}
		return c
	}
	order := strings.Compare
	if c.onNumberLine() {
		order = func(a, b string) int { return c.compare(numbers[a], numbers[b], a, b) }
	}
	slices.SortFunc(c.Values, order)
	c.Values = slices.CompactFunc(c.Values, func(a, b string) bool { return order(a, b) == 0 })
	for row, value := range sample {
		if value != nil {
			at, _ := slices.BinarySearchFunc(c.Values, *value, order)
			c.Codes[row] = uint16(at + 1)
		}
	}
	return c
}

func (c *Column) index(weights []float32) {
	for i := 0; i < len(c.Values) && c.onNumberLine(); i++ {
		number, _ := parseNumber(c.Values[i], c.Type) // NewColumn has checked
		c.numbers = append(c.numbers, number)
	}
	c.below = make([]float32, len(c.Values)+1)
	for row, code := range c.Codes {
		c.below[code] += weights[row]
	}
	c.below[0] = 0
	for i := range c.Values {
		c.below[i+1] += c.below[i]
	}
	for i, total := 0, max(c.below[len(c.Values)], 1); i < len(c.below); i++ {
		c.below[i] /= total
	}
}

// families groups the types that compare with one another by value, whatever the session's settings.
var families = map[string]string{
	"int2": "number", "int4": "number", "int8": "number", "numeric": "number", "float4": "number", "float8": "number",
	"date": "local time", "timestamp": "local time", "timestamptz": "instant", "time": "time of day",
	"text": "text", "varchar": "text", "bpchar": "text",
}

func (c *Column) onNumberLine() bool { return families[c.Type] != "" && families[c.Type] != "text" }

func parseNumber(text, typeName string) (float64, bool) {
	if families[typeName] != "number" && !strings.HasSuffix(text, "infinity") {
		return workload.Number(text)
	}
	bits := 64
	if typeName == "float4" {
		bits = 32
	}
	number, err := strconv.ParseFloat(text, bits)
	return number, err == nil
}

// compare orders as PostgreSQL does: NaN above all, and decimals exactly.
func (c *Column) compare(x, y float64, xText, yText string) int {
	const exactDigits = 15
	if math.IsNaN(x) || math.IsNaN(y) {
		return -cmp.Compare(x, y)
	}
	if x != y || c.Type != "int8" && c.Type != "numeric" || max(len(xText), len(yText)) <= exactDigits {
		return cmp.Compare(x, y)
	}
	a, isFinite := new(big.Rat).SetString(xText)
	if b, alsoFinite := new(big.Rat).SetString(yText); isFinite && alsoFinite {
		return a.Cmp(b)
	}
	return 0
}

// locate returns how many of the values are below the literal, and how many not above it.
func (c *Column) locate(literal, literalType string) (below, notAbove int, ok bool) {
	var order func(i int) int
	if c.onNumberLine() {
		// A literal with no cast is an integer or a decimal.
		literalType = cmp.Or(literalType, "numeric")
		number, ok := parseNumber(literal, literalType)
		if !ok || families[literalType] != families[c.Type] {
			return 0, 0, false
		}
		order = func(i int) int { return c.compare(c.numbers[i], number, c.Values[i], literal) }
	} else {
		if literalType == "bpchar" {
			literal = strings.TrimRight(literal, " ")
		}
		order = func(i int) int { return strings.Compare(c.Values[i], literal) }
	}
	below = sort.Search(len(c.Values), func(i int) bool { return order(i) >= 0 })
	if notAbove = below; below < len(c.Values) && order(below) == 0 {
		notAbove++
	}
	return below, notAbove, true
}

// keepsValues reports whether a cast of the column leaves its values as they are.
func (c *Column) keepsValues(cast string) bool {
	switch c.Type {
	case "int2", "int4":
		return cast == "" || cast == "int4" || cast == "int8" || cast == "numeric" || cast == "float8"
	case "int8":
		return cast == "" || cast == "numeric"
	case "float4":
		return cast == "" || cast == "float8"
	case "varchar", "bpchar":
		return cast == "" || cast == "text"
	default:
		return cast == ""
	}
}
