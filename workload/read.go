package workload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/goccy/go-json"
	"github.com/goccy/go-json/jsontext"

	"github.com/dacewdm/dacewdm/internal/parallel"
	"github.com/dacewdm/dacewdm/internal/textfile"
)

// MaxRecordBytes is the size of the largest record or EXPLAIN document, once decompressed.
const MaxRecordBytes = 256 << 20

var (
	// ErrEmpty reports an input with no plan in it.
	ErrEmpty = errors.New("no plans: the input is empty")
	// ErrCut reports an input that ends inside a record.
	ErrCut = errors.New("the input is cut off in the middle of a record")

	errTooLarge = fmt.Errorf("the record is larger than the limit of %d MiB", MaxRecordBytes>>20)
)

// ReadFile returns the queries in a file. See [Scan] for what it may hold.
func ReadFile(path string) (queries []Query, err error) {
	err = ScanFile(path, func(q Query) error {
		queries = append(queries, q)
		return nil
	})
	return queries, err
}

// ScanFile is [Scan] on a file. An error starts with its path.
func ScanFile(path string, visit func(Query) error) error {
	return textfile.Use(path, func(text io.Reader) error { return scanText(text, visit) })
}

// ReadExecuted is [ReadFile] for training and evaluation: every query must have a label.
func ReadExecuted(path string) ([]Query, error) {
	queries, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return queries, textfile.Named(path, CheckExecuted(queries))
}

// Scan calls visit for each query in r, in order and in constant memory. The input is
// workload records or EXPLAIN (FORMAT JSON) documents, plain or compressed.
func Scan(r io.Reader, visit func(Query) error) error {
	text, err := textfile.Decode(r)
	if err != nil {
		return err
	}
	return scanText(text, visit)
}

func scanText(text io.Reader, visit func(Query) error) error {
	const batchBytes = 1 << 20
	b, found := recordBatch{visit: visit}, false
	err := scanObjects(text, func(object []byte, line int) error {
		b.text, found = append(b.text, object...), true
		if b.records = append(b.records, rawRecord{start: len(b.text) - len(object), end: len(b.text), line: line}); len(b.text) < batchBytes {
			return nil
		}
		return b.flush()
	})
	// The records before a damaged one still count, and may hold an earlier error.
	if err := cmp.Or(b.flush(), err); err != nil || found {
		return err
	}
	return ErrEmpty
}

// recordBatch parses records on all cores, and visits them in order.
type recordBatch struct {
	text    []byte
	records []rawRecord
	visit   func(Query) error
}

type rawRecord struct {
	start, end, line int
	query            Query
	err              error
}

func (b *recordBatch) flush() error {
	text, records := b.text, b.records
	b.text, b.records = text[:0], records[:0]
	parallel.Chunks(len(records), 16, func(start, end int) {
		for i := start; i < end; i++ {
			r := &records[i]
			r.query, r.err = parseQuery(text[r.start:r.end])
		}
	})
	for _, r := range records {
		if r.query.Line = r.line; r.err != nil {
			return atLine(r.line, r.err)
		}
		if err := b.visit(r.query); err != nil {
			return err
		}
	}
	return nil
}

// scanObjects calls visit for each JSON value in text, or for each element if it is an array.
func scanObjects(text io.Reader, visit func(object []byte, line int) error) error {
	budget := &io.LimitedReader{R: text}
	// Version 12 can print "Workers" twice, and a literal may be in the database's own encoding.
	decoder := jsontext.NewDecoder(budget, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for line := 1; ; {
		budget.N = MaxRecordBytes
		decoder.PeekKind() // buffers the space before the value
		unread := decoder.UnreadBuffer()
		line += newlines(unread[:len(unread)-len(bytes.TrimLeft(unread, " \t\r\n"))])
		value, err := decoder.ReadValue()
		switch {
		case err != nil && budget.N == 0:
			return atLine(line, errTooLarge)
		case errors.Is(err, io.ErrUnexpectedEOF):
			return atLine(line, ErrCut)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return atLine(line, describeSyntax(err))
		}
		objects := []json.RawMessage{json.RawMessage(value)}
		if value.Kind() == '[' {
			objects = nil
			if err := json.Unmarshal(value, &objects); err != nil {
				return atLine(line, err)
			}
		}
		for _, object := range objects {
			if err := visit(object, line); err != nil {
				return err
			}
		}
		line += newlines(value)
	}
}

func describeSyntax(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("malformed JSON (%w): expected JSON Lines, or the output of EXPLAIN (FORMAT JSON)", syntax.Err)
	}
	return fmt.Errorf("cannot read further: %w", errors.Unwrap(err))
}

func newlines(text []byte) int { return bytes.Count(text, []byte("\n")) }

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
