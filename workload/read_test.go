package workload_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"golang.org/x/text/encoding/unicode"

	"github.com/dacewdm/dacewdm/internal/outfile"
	"github.com/dacewdm/dacewdm/internal/testkit"
	"github.com/dacewdm/dacewdm/workload"
)

func explain(millis int) string {
	return fmt.Sprintf(`{"Plan": {"Node Type": "Result", "Total Cost": 1, "Plan Rows": 1}, "Execution Time": %d}`, millis)
}

func record(millis int) string { return `{"plan": ` + explain(millis) + "}\n" }

func labels(queries []workload.Query) (millis []float64) {
	for _, q := range queries {
		millis = append(millis, q.Measured.Millis)
	}
	return millis
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := record(1) + record(2)
	var indented bytes.Buffer
	testkit.Check(t, json.Indent(&indented, []byte("["+explain(1)+"]"), "", "  "))
	for name, text := range map[string]string{
		"clean.jsonl":       clean,
		"packed.jsonl.gz":   clean,
		"packed.jsonl.zst":  clean,
		"crlf":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"bom":               "\ufeff" + clean,
		"utf16":             testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"blank lines":       "\n" + record(1) + " \n\n" + strings.TrimSpace(record(2)),
		"one array":         "[" + record(1) + "," + record(2) + "]",
		"psql output":       indented.String() + "\n[" + explain(2) + "]",
		"unknown keys":      `{"x": [1], "group": 3, "id": null, "plan": [` + explain(1) + "]}\n" + record(2),
		"a latin-1 literal": "{\"sql\": \"caf\xe9\", \"plan\": " + explain(1) + "}\n" + record(2),
	} {
		path := filepath.Join(t.TempDir(), name)
		testkit.Check(t, outfile.WriteText(path, []byte(text)))
		if queries, err := workload.ReadExecuted(path); err != nil || !slices.Equal(labels(queries), []float64{1, 2}) {
			t.Errorf("%s: labels %v, error %v", name, labels(queries), err)
		}
	}
}

func TestErrorsNameFilePlaceAndCause(t *testing.T) {
	plain := `{"plan": {"Plan": {"Node Type": "Result", "Total Cost": 1, "Plan Rows": 1}}`
	for text, want := range map[string]string{
		" \n":                                    "no plans",
		record(1) + "\n" + record(2)[:30]:        "line 3: the input is cut off",
		record(1) + "{oops}\n" + record(2):       "line 2: malformed JSON",
		"SELECT 1;":                              "line 1: malformed JSON",
		record(1) + `{"sql": "SELECT 1"}`:        `line 2: expected a record with a "plan"`,
		record(1) + "17":                         "line 2: expected a record",
		record(1) + plain + "}":                  `line 2: the plan has no "Execution Time"`,
		plain + `, "timeout_ms": 0}`:             `line 1: "timeout_ms" must be positive`,
		`{"plan": "Seq Scan on t (cost=1..2)"}`:  "line 1: not a PostgreSQL plan",
		strings.Repeat(`{"Plans": [`, 1_000_000): "line 1: malformed JSON",
	} {
		_, err := workload.ReadExecuted(testkit.File(t, "w.jsonl", text))
		if err == nil || !strings.Contains(err.Error(), "w.jsonl: "+want) {
			t.Errorf("%.50q: got %v, want %q", text, err, want)
		}
	}
}

func TestTimeoutAndID(t *testing.T) {
	q := testkit.Must(workload.ReadExecuted(testkit.File(t, "w",
		`{"id": 7, "timeout_ms": 500, "plan": {"Plan": {"Node Type": "Result", "Total Cost": 1, "Plan Rows": 1}}}`)))[0]
	if !q.Measured.TimedOut || q.Measured.Millis != 500 || q.ID != "7" || workload.NewID(`a"b`).String() != `a"b` {
		t.Errorf("got %+v, %+v", q, q.Measured)
	}
}

// appendAll appends the records 1 to n that the file does not hold yet.
func appendAll(t *testing.T, path string, n int) {
	t.Helper()
	present := 0
	out, err := workload.OpenAppender(path, func(workload.Query) error { present++; return nil })
	testkit.Check(t, err)
	for i := present + 1; i <= n; i++ {
		testkit.Check(t, out.Append(workload.Record{ID: workload.NewID(fmt.Sprint(i)), Plan: json.RawMessage(explain(i))}))
	}
	testkit.Check(t, out.Close())
}

func TestAppenderResumesFromAnyByte(t *testing.T) {
	for _, name := range []string{"w.jsonl", "w.jsonl.gz", "w.jsonl.zst"} {
		path := filepath.Join(t.TempDir(), name)
		appendAll(t, path, 2)
		whole := testkit.Must(os.ReadFile(path))
		for cut := range whole {
			if cut > 12 && cut%7 != 0 && cut < len(whole)-12 && (cut-len(whole)/2)*(cut-len(whole)/2) > 100 {
				continue // frames begin and end at the start, the middle and the end
			}
			testkit.Check(t, os.WriteFile(path, whole[:cut], 0o600))
			appendAll(t, path, 3)
			if queries, err := workload.ReadFile(path); err != nil || !slices.Equal(labels(queries), []float64{1, 2, 3}) {
				t.Fatalf("%s cut at %d: labels %v, error %v", name, cut, labels(queries), err)
			}
		}
	}
}

func TestAppenderLeavesOtherFilesAlone(t *testing.T) {
	for _, text := range []string{"my notes", "{\n \"settings\": [", record(1) + "{oops\n" + record(2), `{"half": "a document`} {
		path := testkit.File(t, "w.jsonl", text)
		_, err := workload.OpenAppender(path, func(workload.Query) error { return nil })
		if after := string(testkit.Must(os.ReadFile(path))); err == nil || after != text {
			t.Errorf("%q: error %v, and the file now holds %q", text, err, after)
		}
	}
}

func TestOneAppenderAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w.jsonl")
	first := testkit.Must(workload.OpenAppender(path, nil))
	if _, err := workload.OpenAppender(path, nil); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("got %v", err)
	}
	testkit.Check(t, first.Close())
}
