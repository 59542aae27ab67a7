package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	sampleRows   = 2000
	countedPages = 1024
	// BERNOULLI reads every page. Past this many, SYSTEM's clustered sample has to do.
	maxBernoulliPages = 500_000
	maxValueLength    = 200
)

// Schema is the tables that a role may read, and the keys that join them.
type Schema struct {
	Tables []*Table
	Links  []Link
}

// Table is a table, a materialized view, or a partitioned table taken as one.
type Table struct {
	Name    string // as the catalog has it
	SQL     string // quoted, and with its schema where that is needed
	Rows    float64
	Columns []*Column
	Key     []*Column // the primary key, if there is one

	oid         uint32
	namespace   uint32
	partitioned bool
	pages       float64
}

// Class groups the types that the same operators work on.
type Class string

// The classes of a column. Columns of other types are left out of a [Table].
const (
	Number  Class = "number"
	Time    Class = "time"
	Text    Class = "text"
	Boolean Class = "boolean"
	Label   Class = "label" // an enum or a UUID
)

// Column is a column with a sample of its values.
type Column struct {
	Name    string
	SQL     string
	Class   Class
	Indexed bool      // it leads an index
	Sample  []*string // a value or nil for each of the table's sampled rows

	number   int16
	typeID   uint32
	typeName string
	exact    bool // its collation finds only the same bytes equal
	bytewise bool // and sorts by them
}

// Link says that the From columns of Child hold values of the To columns of Parent.
type Link struct {
	Child, Parent *Table
	From, To      []*Column
}

// ReadSchema reads the catalog and a sample of each table. The same data gives the same schema,
// which the planner's statistics would not: ANALYZE draws a new sample each time.
func (c *Conn) ReadSchema(ctx context.Context) (s *Schema, err error) {
	err = c.readOnly(ctx, func() error {
		s, err = c.readSchema(ctx)
		return err
	})
	return s, err
}

// readSchema starts its transaction's work, which then sees one snapshot throughout.
func (c *Conn) readSchema(ctx context.Context) (*Schema, error) {
	err := c.control(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; SET LOCAL jit = off")
	if err != nil {
		return nil, err
	}
	tables, err := query(ctx, c, scanTable, tablesQuery)
	if err != nil {
		return nil, err
	}
	var s Schema
	for _, table := range tables {
		if err := c.describe(ctx, table); err != nil {
			return nil, fmt.Errorf("reading table %s: %w", table.SQL, err)
		}
		if len(table.Columns) > 0 && len(table.Columns[0].Sample) > 0 {
			s.Tables = append(s.Tables, table)
		}
	}
	if err := c.readKeys(ctx, &s); err != nil {
		return nil, err
	}
	if len(s.Tables) == 0 {
		return nil, errors.New("the database has no table with rows that this role may read")
	}
	s.inferLinks()
	return &s, nil
}

const tablesQuery = `
SELECT c.oid, c.relnamespace, c.relname::text, c.oid::regclass::text, c.relkind = 'p',
	coalesce((SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree(c.oid)), pg_relation_size(c.oid))::float8
		/ current_setting('block_size')::int
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'm') AND c.relispopulated AND NOT c.relispartition
	AND n.nspname !~ '^(pg_|information_schema$)'
	AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
ORDER BY n.nspname, c.relname`

func scanTable(row pgx.CollectableRow) (*Table, error) {
	var t Table
	return &t, row.Scan(&t.oid, &t.namespace, &t.Name, &t.SQL, &t.partitioned, &t.pages)
}

const columnsQuery = `
SELECT * FROM (
	SELECT a.attnum, b.oid, a.attname::text, quote_ident(a.attname),
		CASE WHEN b.typname IN ('int2', 'int4', 'int8', 'numeric', 'float4', 'float8') THEN 'number'
			WHEN b.typname IN ('date', 'timestamp', 'timestamptz', 'time') THEN 'time'
			WHEN b.typname IN ('text', 'varchar', 'bpchar', 'citext') THEN 'text'
			WHEN b.typname = 'bool' THEN 'boolean'
			WHEN b.typname = 'uuid' OR t.typtype = 'e' THEN 'label' END AS class,
		EXISTS (SELECT FROM pg_catalog.pg_index i WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum),
		b.typname::text, coalesce(l.collisdeterministic, true),
		coalesce(l.collname IN ('C', 'POSIX') OR l.collname = 'default' AND (
			SELECT datcollate IN ('C', 'POSIX') AND coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') <> 'i' AND encoding = pg_char_to_encoding('UTF8')
			FROM pg_catalog.pg_database d WHERE datname = current_database()), false)
	FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
		JOIN pg_catalog.pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
		LEFT JOIN pg_catalog.pg_collation l ON l.oid = a.attcollation
	WHERE a.attrelid = $1::oid AND a.attnum > 0 AND NOT a.attisdropped
) columns WHERE class IS NOT NULL ORDER BY attnum`

func scanColumn(row pgx.CollectableRow) (*Column, error) {
	var c Column
	return &c, row.Scan(&c.number, &c.typeID, &c.Name, &c.SQL, &c.Class, &c.Indexed, &c.typeName, &c.exact, &c.bytewise)
}

// describe fills in the table's columns, row count and sample.
func (c *Conn) describe(ctx context.Context, t *Table) (err error) {
	if t.Columns, err = query(ctx, c, scanColumn, columnsQuery, t.oid); err != nil || len(t.Columns) == 0 {
		return err
	}
	share := min(1, countedPages/t.pages)
	counted, err := query(ctx, c, pgx.RowTo[int64], "SELECT count(*) FROM "+t.sampled("SYSTEM", share))
	if err != nil {
		return err
	}
	t.Rows = math.Round(float64(counted[0]) / share)

	rows, err := query(ctx, c, pgx.RowTo[[]*string], fmt.Sprintf("SELECT %s FROM %s ORDER BY ctid, tableoid LIMIT %d",
		t.values(maxValueLength), t.thinned(min(1, sampleRows/t.Rows)), 4*sampleRows))
	for _, row := range rows {
		for i, column := range t.Columns {
			column.Sample = append(column.Sample, row[i])
		}
	}
	return err
}

// values is an array of the row's values as text, each cut at that many characters.
func (t *Table) values(length int) string {
	values := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		values[i] = fmt.Sprintf("left(%s::text, %d)", column.SQL, length)
	}
	return "ARRAY[" + strings.Join(values, ", ") + "]"
}

// thinned is the table with about that share of its rows, in bounded time.
func (t *Table) thinned(share float64) string {
	if t.pages > maxBernoulliPages {
		return t.sampled("SYSTEM", share)
	}
	return t.sampled("BERNOULLI", share)
}

func (t *Table) sampled(method string, share float64) string {
	return fmt.Sprintf("%s TABLESAMPLE %s (%g) REPEATABLE (1)", t.SQL, method, 100*share)
}

const keysQuery = `
SELECT conrelid, conkey, confrelid, confkey FROM pg_catalog.pg_constraint
WHERE contype IN ('p', 'f') ORDER BY conrelid::regclass::text, conname`

type constraint struct {
	Table         uint32
	Columns       []int16
	Parent        uint32 // 0 for a primary key
	ParentColumns []int16
}

func (c *Conn) readKeys(ctx context.Context, s *Schema) error {
	constraints, err := query(ctx, c, pgx.RowToStructByPos[constraint], keysQuery)
	tables := map[uint32]*Table{}
	for _, table := range s.Tables {
		tables[table.oid] = table
	}
	for _, key := range constraints {
		child, parent := tables[key.Table], tables[key.Parent]
		from, to := child.columnsNumbered(key.Columns), parent.columnsNumbered(key.ParentColumns)
		switch {
		case from != nil && key.Parent == 0:
			child.Key = from
		case from != nil && to != nil:
			s.Links = append(s.Links, Link{Child: child, Parent: parent, From: from, To: to})
		}
	}
	return err
}

// columnsNumbered returns nil if the table or one of the columns was left out.
func (t *Table) columnsNumbered(numbers []int16) (columns []*Column) {
	if t == nil {
		return nil
	}
	for _, number := range numbers {
		at, found := slices.BinarySearchFunc(t.Columns, number, func(c *Column, n int16) int { return cmp.Compare(c.number, n) })
		if !found {
			return nil
		}
		columns = append(columns, t.Columns[at])
	}
	return columns
}
