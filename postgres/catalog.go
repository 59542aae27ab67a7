package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/internal/sets"
	"github.com/dacewdm/dacewdm/workload"
)

// The defaults of [CatalogOptions].
const (
	DefaultSampleRows    = 5000
	DefaultCatalogBudget = 10 * time.Minute
)

const (
	// Keys are counted on at most this many rows of a table, and of all tables together.
	censusRows, totalCensusRows = 2e6, 20e6
	// A column with a longer value can only be tested for NULL.
	maxCatalogValue = 1000
)

// CatalogOptions control [Conn.ReadCatalog].
type CatalogOptions struct {
	SampleRows int                   // in each table's weighted sample; 0 means [DefaultSampleRows]
	Budget     time.Duration         // after which it gives up; 0 means [DefaultCatalogBudget]
	Workload   []workload.Query      // its joins count as keys, beside the declared and inferred ones
	Progress   func(done, total int) // may be nil
}

// ReadCatalog samples every table but the partitioned ones, in one read-only snapshot.
func (c *Conn) ReadCatalog(ctx context.Context, o CatalogOptions) (built *catalog.Catalog, err error) {
	o.SampleRows, o.Budget = cmp.Or(o.SampleRows, DefaultSampleRows), cmp.Or(o.Budget, DefaultCatalogBudget)
	if o.SampleRows < 1 || o.SampleRows > catalog.MaxSampleRows {
		return nil, fmt.Errorf("cannot sample %d rows a table: choose 1 to %d", o.SampleRows, catalog.MaxSampleRows)
	}
	ctx, cancel := context.WithTimeout(ctx, o.Budget)
	defer cancel()
	err = c.readOnly(ctx, func() error {
		schema, err := c.readSchema(ctx)
		if err == nil {
			schema.Tables = slices.DeleteFunc(schema.Tables, func(t *Table) bool { return t.partitioned })
			schema.addJoins(o.Workload)
			built, err = c.sampleTables(ctx, schema, o)
		}
		return err
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("the catalog was not finished within its budget of %s", o.Budget)
	}
	return built, err
}

func (c *Conn) sampleTables(ctx context.Context, schema *Schema, o CatalogOptions) (*catalog.Catalog, error) {
	keys := schema.joinKeys()
	var censuses []*catalog.Census
	for i, table := range schema.Tables {
		share := min(1, min(censusRows, max(totalCensusRows/float64(len(schema.Tables)), 10*float64(o.SampleRows)))/table.Rows)
		census, err := c.takeCensus(ctx, table, keys[table], share)
		if err != nil {
			return nil, fmt.Errorf("reading table %s: %w", table.SQL, err)
		}
		if censuses = append(censuses, census); o.Progress != nil {
			o.Progress(i+1, len(schema.Tables))
		}
	}
	chosen, domains := catalog.Draw(censuses, o.SampleRows)
	var tables []*catalog.Table
	for i, table := range schema.Tables {
		if err := c.readSample(ctx, table, chosen[i], censuses[i].Table); err != nil {
			return nil, fmt.Errorf("reading table %s: %w", table.SQL, err)
		}
		tables = append(tables, censuses[i].Table)
	}
	return catalog.New(tables, domains)
}

// addJoins links the columns that the queries join.
func (s *Schema) addJoins(queries []workload.Query) {
	type place struct {
		table  *Table
		column *Column
	}
	places := map[string]place{}
	for _, table := range s.Tables {
		for _, column := range table.Columns {
			places[workload.Column{Table: table.Name, Name: column.Name}.String()] = place{table, column}
		}
	}
	seen := map[string]bool{}
	for _, link := range s.Links {
		for i := range link.From {
			if len(link.From) > 1 { // these are served by the whole key
				seen[workload.Column{Table: link.Child.Name, Name: link.From[i].Name}.String()] = true
				seen[workload.Column{Table: link.Parent.Name, Name: link.To[i].Name}.String()] = true
			}
		}
	}
	for _, q := range queries {
		joins := workload.Analyze(q.Plan).Joins
		for _, join := range joins {
			left, right := places[join.Left.String()], places[join.Right.String()]
			partOfKey := seen[join.Left.String()] && seen[join.Right.String()] && slices.ContainsFunc(joins, func(other workload.Join) bool {
				return other != join && other.Node == join.Node
			})
			if join.Operator == "=" && left.table != nil && right.table != nil && !partOfKey && !seen[join.String()] {
				seen[join.String()] = true
				s.Links = append(s.Links, Link{left.table, right.table, []*Column{left.column}, []*Column{right.column}})
			}
		}
	}
}

type joinKey struct {
	table   *Table
	columns []*Column
	domain  int
}

// joinKeys returns each table's keys. Those that links connect share a domain.
func (s *Schema) joinKeys() map[*Table][]joinKey {
	var keys []joinKey
	var connected sets.Disjoint
	connected.Reset(2 * len(s.Links))
	position := func(table *Table, columns []*Column) int {
		at := slices.IndexFunc(keys, func(k joinKey) bool { return slices.Equal(k.columns, columns) })
		if at < 0 {
			at, keys = len(keys), append(keys, joinKey{table: table, columns: columns})
		}
		return at
	}
	for _, link := range s.Links {
		if !link.Child.partitioned && !link.Parent.partitioned {
			connected.Union(position(link.Child, link.From), position(link.Parent, link.To))
		}
	}
	byTable, domains := map[*Table][]joinKey{}, 0
	for i := range keys {
		if first := connected.Find(i); first == i {
			keys[i].domain, domains = domains, domains+1
		} else {
			keys[i].domain = keys[first].domain
		}
		byTable[keys[i].table] = append(byTable[keys[i].table], keys[i])
	}
	return byTable
}

func (c *Conn) takeCensus(ctx context.Context, t *Table, keys []joinKey, share float64) (*catalog.Census, error) {
	census := &catalog.Census{Table: &catalog.Table{Name: t.Name}, Share: share, Keys: make([][]uint64, len(keys))}
	var id pgtype.TID
	hashes := make([]int64, len(keys))
	selected, targets := []string{"ctid"}, []any{&id}
	for k, key := range keys {
		stored, texts := &catalog.Key{Domain: key.domain}, []string{}
		for _, column := range key.columns {
			stored.Columns, texts = append(stored.Columns, column.Name), append(texts, column.SQL+`::text COLLATE "C"`)
		}
		census.Table.Keys, targets = append(census.Table.Keys, stored), append(targets, &hashes[k])
		selected = append(selected, fmt.Sprintf("coalesce(hashtextextended(%s, 0), %d)", strings.Join(texts, " || chr(31) || "), catalog.NullKey))
	}
	rows, _ := c.conn.Query(ctx, fmt.Sprintf("SELECT %s FROM ONLY %s ORDER BY ctid", strings.Join(selected, ", "), t.thinned(share)))
	_, err := pgx.ForEachRow(rows, targets, func() error { // it reports Query's error too
		census.RowIDs = append(census.RowIDs, uint64(id.BlockNumber)<<16|uint64(id.OffsetNumber))
		for k, hash := range hashes {
			census.Keys[k] = append(census.Keys[k], uint64(hash))
		}
		return nil
	})
	return census, err
}

func (c *Conn) readSample(ctx context.Context, t *Table, ids []uint64, into *catalog.Table) error {
	places := make([]string, len(ids))
	for i, id := range ids {
		places[i] = fmt.Sprintf("(%d,%d)", id>>16, id&0xffff)
	}
	rows, err := query(ctx, c, pgx.RowTo[[]*string],
		fmt.Sprintf("SELECT %s FROM ONLY %s WHERE ctid = ANY ($1::tid[]) ORDER BY ctid", t.values(maxCatalogValue), t.SQL), places)
	if err != nil {
		return err
	}
	for i, column := range t.Columns {
		sample, typeName := make([]*string, len(rows)), column.typeName
		for r, row := range rows {
			if sample[r] = row[i]; row[i] != nil && utf8.RuneCountInString(*row[i]) == maxCatalogValue {
				typeName = ""
			}
		}
		if !column.exact || typeName == "citext" {
			typeName = ""
		}
		into.Columns = append(into.Columns, catalog.NewColumn(column.Name, typeName, column.bytewise, sample))
	}
	return nil
}
