package workload

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/dacewdm/dacewdm/internal/parallel"
	"github.com/dacewdm/dacewdm/internal/paste"
	"github.com/dacewdm/dacewdm/internal/textfile"
)

// ErrEmpty reports an input with nothing in it. The other causes of a refusal are those of package plan.
var ErrEmpty = paste.ErrEmpty

// ReadFile returns the queries in a file or a folder. See [Scan] for what they may hold.
func ReadFile(path string) (queries []Query, err error) {
	err = ScanFile(path, func(q Query) error {
		queries = append(queries, q)
		return nil
	})
	return queries, err
}

// ReadExecuted is [ReadFile] for training and evaluation: every query must have a label.
func ReadExecuted(path string) (queries []Query, err error) {
	err = ScanFile(path, func(q Query) error {
		queries = append(queries, q)
		return CheckExecuted(queries[len(queries)-1:])
	})
	return queries, err
}

// ScanFile is [Scan] on a file, or on each file in and below a folder. There, a plan with no
// id gets its file's name, and its line if it is not the first. An error starts with the path.
func ScanFile(path string, visit func(Query) error) error {
	info, err := os.Stat(path)
	inFolder := err == nil && info.IsDir()
	return textfile.Walk(path, func(path string) error {
		first := true
		return textfile.Use(path, func(text io.Reader) error {
			return scanText(text, func(q Query) error {
				if inFolder && q.ID == "" {
					if q.ID = NewID(path); !first {
						q.ID = NewID(fmt.Sprint(path, ":", q.Line))
					}
				}
				first = false
				return visit(q)
			})
		})
	})
}

// Scan calls visit for each query in r, in order and in constant memory. The input is workload records, or the
// output of EXPLAIN as JSON or text, as psql, pgAdmin or DBeaver print or export it. It may be compressed.
func Scan(r io.Reader, visit func(Query) error) error {
	text, err := textfile.Decode(r)
	if err != nil {
		return err
	}
	return scanText(text, visit)
}

func scanText(text io.Reader, visit func(Query) error) error {
	return inOrder(documents(text), func(d paste.Document) (Query, error) {
		q, err := ParseQuery(d.Text)
		if q.Line = d.Line; err != nil {
			return q, paste.AtLine(d.Line, err)
		}
		return q, nil
	}, visit)
}

// source calls add for each of its documents, with its size in bytes.
type source[D any] func(add func(D, int) error) error

func documents(text io.Reader) source[paste.Document] {
	return func(add func(paste.Document, int) error) error {
		return paste.Split(text, func(d paste.Document) error {
			d.Text = bytes.Clone(d.Text)
			return add(d, len(d.Text))
		})
	}
}

// inOrder parses the documents of a source on all cores, and visits the results in order.
func inOrder[D, T any](from source[D], parse func(D) (T, error), visit func(T) error) error {
	const batchBytes, hugeBytes = 1 << 17, 1 << 22
	type parsed struct {
		results []T
		err     error
	}
	jobs := parallel.Ordered[parsed]{Consume: func(p parsed) error {
		for _, result := range p.results {
			if err := visit(result); err != nil {
				return err
			}
		}
		return p.err
	}}
	var batch []D
	size := 0
	start := func() error {
		documents, huge := batch, size > hugeBytes
		batch, size = nil, 0
		err := jobs.Go(func() (p parsed) {
			for i := 0; i < len(documents) && p.err == nil; i++ {
				var result T
				if result, p.err = parse(documents[i]); p.err == nil {
					p.results = append(p.results, result)
				}
			}
			return p
		})
		if huge { // one at a time, for memory's sake
			return jobs.Wait()
		}
		return err
	}
	const overhead = 256 // of a document that is next to empty
	err := from(func(d D, length int) error {
		if batch, size = append(batch, d), size+length+overhead; size < batchBytes {
			return nil
		}
		return start()
	})
	// The documents before a damaged one still count, and may hold an earlier error.
	return cmp.Or(start(), jobs.Wait(), err)
}
