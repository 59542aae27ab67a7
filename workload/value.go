package workload

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// timeLayouts are those of DateStyle ISO. Go reads a fraction of a second without being told.
var timeLayouts = []string{time.DateOnly, time.DateTime, time.DateTime + "-07", time.DateTime + "-07:00", time.TimeOnly}

// Number returns a literal's place on a number line: a number itself, a date or time in seconds.
func Number(literal string) (float64, bool) {
	if literal == "" || !isDigit(literal[len(literal)-1]) {
		return 0, false
	}
	if literal[0] > '9' { // text, for which the parsers would allocate an error
		return 0, false
	}
	if len(literal) < len(time.TimeOnly) || literal[4] != '-' && literal[2] != ':' || literal[3] == 'e' {
		x, err := strconv.ParseFloat(literal, 64)
		return x, err == nil && !math.IsInf(x, 0)
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, literal); err == nil {
			return float64(t.UnixMicro()) / 1e6, true
		}
	}
	return 0, false
}

var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`)

// appendElements appends those of an array as PostgreSQL prints it, unless it is no flat array or holds a NULL.
func appendElements(values []string, array string) []string {
	if len(array) < 3 || array[0] != '{' || array[1] == '{' || array[len(array)-1] != '}' {
		return values
	}
	all, start, quoted := values, 1, false
	for i := start; i < len(array); i++ {
		switch c := array[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == '}'):
			element := array[start:i]
			if element == "NULL" {
				return values
			}
			if len(element) > 1 && element[0] == '"' {
				if element = element[1 : len(element)-1]; strings.Contains(element, `\`) {
					element = unescape.Replace(element)
				}
			}
			all, start = append(all, element), i+1
		}
	}
	return all
}
