// Package catalog holds samples of a database, and the row estimates that they give.
//
// Wrong row estimates are most of a latency model's error. The planner's go wrong because it takes
// predicates and join keys to be independent. A catalog instead tests the predicates on sampled rows,
// and passes their weights up the join tree by buckets of key values that are alike.
//
// A catalog holds real rows: its file is for its owner alone.
package catalog

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/internal/parallel"
)

// BitmapBits is the size of a table's uniform sample.
const BitmapBits = 1000

// Catalog is safe for concurrent use.
type Catalog struct {
	contents
	byName     map[string]*Table
	identity   func() string
	estimators parallel.Pool[*estimator]
}

type header struct {
	Format  string `json:"format"`
	Version int    `json:"format_version"`
}

type contents struct {
	header
	Tables  []*Table    `json:"tables"`
	Domains [][]float32 `json:"domains"` // for each set of keys that join, the distinct values in each bucket
}

// Table is a table's sample.
type Table struct {
	Name    string    `json:"name"`
	Columns []*Column `json:"columns,omitempty"`
	Keys    []*Key    `json:"keys,omitempty"`
	Weights []float32 `json:"weights,omitempty"` // how many rows each sampled row stands for
	Bitmap  []int     `json:"bitmap,omitempty"`  // the sampled row behind each bit, or -1

	// Shares stands in for a sample: the share of rows that pass, by [ShareKey].
	Shares map[string]float32 `json:"shares,omitempty"`

	rows   float64
	unseen float64 // the sum of weight x (weight - 1)
}

// Key is columns that join. Bucket 0 is for NULL, which joins nothing.
type Key struct {
	Columns []string  `json:"columns"`
	Domain  int       `json:"domain"`
	Buckets []uint16  `json:"buckets"` // of each sampled row
	Rows    []float32 `json:"rows"`    // of the whole table, in each bucket

	sampled []float32 // the sample's weight in each bucket
	doubt   []float32 // the weight with which the table's average joins a bucket's own sample
}

// New returns the catalog of these tables. Where a name stands twice, as in two schemas, a plan
// does not say which it means, so both count as unknown.
func New(tables []*Table, domains [][]float32) (*Catalog, error) {
	c := &Catalog{contents: contents{header{format, Version}, tables, domains}, byName: map[string]*Table{}}
	c.identity = sync.OnceValue(c.digest)
	c.estimators.New = func() *estimator { return &estimator{catalog: c} }
	for _, t := range tables {
		if t == nil || !t.consistent(domains) {
			return nil, errDamaged
		}
		t.index()
		if _, twice := c.byName[t.Name]; twice {
			c.byName[t.Name] = nil
		} else {
			c.byName[t.Name] = t
		}
	}
	return c, nil
}

var errDamaged = errors.New("damaged, or not a dacewdm catalog")

func (t *Table) consistent(domains [][]float32) bool {
	n := len(t.Weights)
	badColumn := func(c *Column) bool {
		return c == nil || len(c.Codes) != n || n > 0 && int(slices.Max(c.Codes)) > len(c.Values)
	}
	badKey := func(k *Key) bool {
		return k == nil || k.Domain < 0 || k.Domain >= len(domains) || len(k.Rows) != len(domains[k.Domain]) ||
			len(k.Buckets) != n || n > 0 && int(slices.Max(k.Buckets)) >= len(k.Rows)
	}
	return !slices.ContainsFunc(t.Columns, badColumn) && !slices.ContainsFunc(t.Keys, badKey) &&
		len(t.Bitmap) <= BitmapBits && !slices.ContainsFunc(t.Bitmap, func(row int) bool { return row >= n })
}

func (t *Table) index() {
	for _, weight := range t.Weights {
		t.rows += float64(weight)
		t.unseen += float64(weight) * float64(max(weight-1, 0))
	}
	for _, column := range t.Columns {
		column.index(t.Weights)
	}
	for _, key := range t.Keys {
		key.sampled, key.doubt = make([]float32, len(key.Rows)), make([]float32, len(key.Rows))
		for row, bucket := range key.Buckets {
			key.sampled[bucket] += t.Weights[row]
			key.doubt[bucket] += t.Weights[row] * max(t.Weights[row]-1, 0)
		}
		// A twentieth of a sampled row's worth, and none where every row is in the sample.
		for bucket, weight := range key.sampled {
			if weight == 0 {
				key.doubt[bucket] = 1
			} else {
				key.doubt[bucket] *= 0.05 / weight
			}
		}
	}
}

func (t *Table) column(name string) *Column {
	for _, column := range t.Columns {
		if column.Name == name {
			return column
		}
	}
	return nil
}

// Identity returns a digest of the catalog's contents.
func (c *Catalog) Identity() string { return c.identity() }

func (c *Catalog) digest() string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(&c.contents) // a hash takes any bytes
	return fmt.Sprintf("catalog-%x", hash.Sum(nil)[:8])
}
