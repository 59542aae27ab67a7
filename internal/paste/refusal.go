package paste

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dacewdm/dacewdm/plan"
)

const useJSON = "use EXPLAIN (FORMAT JSON), or the default text format"

var (
	errSQL     = fmt.Errorf("%w: this is SQL: give what EXPLAIN prints for it, or use predict --dsn --sql", plan.ErrNotAPlan)
	errUnknown = fmt.Errorf("%w: expected the output of EXPLAIN as text or JSON, or workload records", plan.ErrNotAPlan)
	sqlStart   = regexp.MustCompile(`(?im)^[\s(]*(?:select|with|insert|update|delete|merge|explain|values|table)\b`)
)

// otherDatabases are known by what their plans start with.
var otherDatabases = []struct {
	name  string
	marks *regexp.Regexp
}{
	{"MySQL or MariaDB", regexp.MustCompile(`select_type|"query_block"|"access_type"`)},
	{"SQLite", regexp.MustCompile(`(?m)--(?:SCAN|SEARCH) |\bopcode\s+p1|\|(?:SCAN|SEARCH) `)},
	{"SQL Server", regexp.MustCompile(`ShowPlanXML|StmtText`)},
	{"Oracle", regexp.MustCompile(`Plan hash value|TABLE ACCESS `)},
	{"DuckDB or Spark", regexp.MustCompile(`Physical Plan|SEQ_SCAN`)},
}

// OtherDatabase returns an error that names the database whose plan the text is, if it is a known one's.
func OtherDatabase(text string) error {
	for _, database := range otherDatabases {
		if database.marks.MatchString(text[:min(len(text), sampleBytes)]) {
			return fmt.Errorf("%w: it looks like one of %s, and only PostgreSQL's can be read", plan.ErrNotAPlan, database.name)
		}
	}
	return nil
}

// ErrOtherFormat reports a PostgreSQL plan as XML or YAML.
var ErrOtherFormat = fmt.Errorf("%w in a format that can be read", plan.ErrNotAPlan)

// OtherFormat returns [ErrOtherFormat] for a line or a whole plan that is XML or YAML.
func OtherFormat(text string) error {
	switch text = strings.TrimLeft(text, " \t\""); {
	case strings.HasPrefix(text, "<explain"):
		return fmt.Errorf("%w: it is XML: %s", ErrOtherFormat, useJSON)
	case strings.HasPrefix(text, "- Plan:"), strings.HasPrefix(text, "Node Type: "), strings.Contains(text, "\nPlan: \n  Node Type: "):
		return fmt.Errorf("%w: it is YAML: %s", ErrOtherFormat, useJSON)
	default:
		return nil
	}
}

// refuseLine returns an error for a line outside any plan that should have been in one.
func refuseLine(line string, amongRecords bool) error {
	switch err := OtherFormat(line); {
	case err != nil:
		return err
	case strings.Contains(line, `Node Type"`):
		return fmt.Errorf("%w (its start is missing)", plan.ErrCut)
	case amongRecords && !strings.HasPrefix(line, "```"):
		return fmt.Errorf(`%w: expected a record with a "plan"`, plan.ErrNotAPlan)
	default:
		return nil
	}
}

// explainAbsence says what text is, given that it holds no plan.
func explainAbsence(text string) error {
	if err := OtherDatabase(text); err != nil {
		return err
	}
	if _, err := plan.Decode([]byte(text)); errors.Is(err, plan.ErrNoCosts) {
		return err
	}
	if sqlStart.MatchString(text) {
		return errSQL
	}
	return errUnknown
}
