package sqlparse

import (
	"errors"
	"strings"
	"testing"
)

func TestLongIsNotDeep(t *testing.T) {
	const many = 30_000
	for sql, want := range map[string]error{
		"SELECT " + strings.Repeat("a + ", many) + "a":                                         ErrTooDeep,
		"SELECT " + strings.Repeat("f(a, ", many) + "a" + strings.Repeat(")", many):            ErrTooDeep,
		strings.Repeat("SELECT a, b UNION ", many) + "SELECT a, b":                             ErrTooDeep,
		"SELECT " + strings.Repeat("a + ", 900) + "a":                                          nil,
		"SELECT a IN (" + strings.Repeat("-1, ", many) + "1)":                                  nil,
		"SELECT " + strings.Repeat("(a = 1) OR ", many) + "b":                                  nil,
		"SELECT CASE " + strings.Repeat("WHEN a = 1 THEN 2 ", many) + "END FROM t JOIN u ON b": nil,
	} {
		if _, err := Parse(sql); !errors.Is(err, want) {
			t.Errorf("%.40s: got %v, want %v", sql, err, want)
		}
	}
}
