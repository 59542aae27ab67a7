// Package pglog finds what auto_explain wrote in PostgreSQL's logs: stderr, csvlog and jsonlog.
package pglog

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/internal/paste"
	"github.com/dacewdm/dacewdm/plan"
)

// Entry is one of auto_explain's messages.
type Entry struct {
	Millis float64
	Body   string // the plan, after the query's text and parameters
	Nested bool   // the statement ran inside another, which has its time too
	Cut    bool   // the log is damaged here
}

// Reader calls visit for each entry of a log, in constant memory.
type Reader func(text io.Reader, visit func(Entry) error) error

var (
	jsonStart   = regexp.MustCompile(`(?m)^\{"timestamp":"`)
	csvStart    = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} [^\s,]+,(?:"[^"]*")?,(?:"[^"]*")?,\d*,`)
	stderrStart = regexp.MustCompile(`(?m)^[^\t{].*\b(?:LOG|ERROR|FATAL|WARNING|NOTICE|INFO|DEBUG|DETAIL|STATEMENT):  |^(?:LOG|ERROR):  |duration: [\d.]+ ms  plan:\r?$`)
)

// Detect returns the reader for a text that starts with head, or nil if it is no log.
func Detect(head []byte) Reader {
	switch {
	case jsonStart.Match(head):
		return readJSON
	case csvStart.Match(head):
		return readCSV
	case stderrStart.Match(head) && (bytes.Contains(head, []byte(marker)) || !bytes.Contains(head, []byte(header))):
		return readStderr
	default:
		return nil
	}
}

const (
	marker = " ms  plan:"
	header = "QUERY PLAN" // psql shows the server's notices among the plans that were asked for
)

// entry reads a message, and its context if it had one.
func entry(message, context string) (Entry, bool) {
	rest, isDuration := strings.CutPrefix(message, "duration: ")
	number, body, isPlan := strings.Cut(rest, marker)
	millis, err := strconv.ParseFloat(number, 64)
	// A portal's context only gives a statement's own parameters.
	nested := context != "" && !strings.HasPrefix(strings.TrimPrefix(context, "unnamed "), "portal ")
	return Entry{Millis: millis, Body: body, Nested: nested}, isDuration && isPlan && err == nil && millis >= 0 && millis < 1e15
}

func readJSON(text io.Reader, visit func(Entry) error) error {
	return paste.EachLine(text, func(line []byte, _ int) error {
		if !bytes.Contains(line, []byte(marker)) {
			return nil
		}
		var fields struct{ Message, Context string }
		if json.Unmarshal(line, &fields) != nil {
			return visit(Entry{Cut: true})
		}
		if e, found := entry(fields.Message, fields.Context); found {
			return visit(e)
		}
		return nil
	})
}

func readCSV(text io.Reader, visit func(Entry) error) error {
	const message, context = 13, 18
	budget := &io.LimitedReader{R: text}
	rows := csv.NewReader(budget)
	rows.FieldsPerRecord, rows.ReuseRecord = -1, true
	for damaged := false; ; {
		budget.N = plan.MaxBytes
		row, err := rows.Read()
		_, malformed := errors.AsType[*csv.ParseError](err)
		switch wasDamaged := damaged; {
		case budget.N == 0:
			return paste.ErrTooLarge
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !malformed:
			return err
		case malformed || len(row) <= context: // each of the lines that follow fails too, up to the next row
			if err, damaged = nil, true; !wasDamaged {
				err = visit(Entry{Cut: true})
			}
		default:
			if e, found := entry(row[message], row[context]); found {
				err = visit(e)
			}
			damaged = false
		}
		if err != nil {
			return err
		}
	}
}

var (
	// The severity is translated, and log_error_verbosity may add an SQLSTATE. An earlier severity means that this one is part of a statement.
	planLine   = regexp.MustCompile(`^(?:.*?\p{Lu}{3,} ?:  )?(?:\d{5}: )?(duration: [\d.]+` + marker + `)$`)
	severities = regexp.MustCompile(`\p{Lu}{3,} ?:  `)
	contextTag = regexp.MustCompile(`(?:CONTEXT|KONTEXT|CONTEXTE ?|CONTEXTO|CONTESTO|КОНТЕКСТ):  (.+)`)
)

// readStderr needs no log_line_prefix: whatever that is, a message's further lines start with a tab.
func readStderr(text io.Reader, visit func(Entry) error) error {
	var message []byte
	finish := func(context string) error {
		e, found := entry(string(message), context)
		if message = message[:0]; !found {
			return nil
		}
		return visit(e)
	}
	err := paste.EachLine(text, func(line []byte, number int) error {
		if further, continues := bytes.CutPrefix(line, []byte("\t")); continues || len(line) == 0 {
			if len(message)+len(further) > plan.MaxBytes {
				return paste.AtLine(number, paste.ErrTooLarge)
			} else if len(message) > 0 {
				message = append(append(message, '\n'), further...)
			}
			return nil
		}
		if len(message) > 0 {
			if err := finish(contextIn(line)); err != nil {
				return err
			}
		}
		if line = bytes.TrimRight(line, " "); bytes.HasSuffix(line, []byte(marker)) && len(severities.FindAllIndex(line, 2)) < 2 {
			if match := planLine.FindSubmatch(line); match != nil {
				message = append(message, match[1]...)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return finish("")
}

// contextIn returns what the line says if it is the CONTEXT of the message before it.
func contextIn(line []byte) string {
	first := bytes.Index(line, []byte(":  "))
	if match := contextTag.FindSubmatch(line[max(first-20, 0):min(first+40, len(line))]); first >= 0 && match != nil {
		return string(match[1])
	}
	return ""
}
