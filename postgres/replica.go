package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// ErrNoReplica reports a server whose labels would not mix with the others'.
var ErrNoReplica = errors.New("not a replica of the first database")

// Likeness is what copies of a database share, whether they are physical or logical.
type Likeness struct {
	Columns string // a digest of all the tables' columns
	Bytes   int64  // of those tables
}

// Likeness reads that of the connected database.
func (c *Conn) Likeness(ctx context.Context) (l Likeness, err error) {
	if err := c.ensureConnected(ctx); err != nil {
		return l, err
	}
	type table struct {
		Columns string
		Bytes   int64
	}
	var tables []table
	err = c.readOnly(ctx, func() (err error) {
		tables, err = query(ctx, c, pgx.RowToStructByPos[table], `
			SELECT concat_ws(' ', nspname, relname, (SELECT string_agg(attname, ' ' ORDER BY attnum) FROM pg_catalog.pg_attribute
				WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)), coalesce(pg_relation_size(c.oid), 0)
			FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
			WHERE relkind IN ('r', 'm') AND relpersistence = 'p' AND nspname !~ '^(pg_.*|information_schema|dacewdm)$'
			ORDER BY nspname, relname`)
		return err
	})
	var columns strings.Builder
	for _, t := range tables {
		columns.WriteString(t.Columns + "\n")
		l.Bytes += t.Bytes
	}
	l.Columns = fmt.Sprintf("%.8x", sha256.Sum256([]byte(columns.String())))
	return l, err
}

// CheckReplica returns [ErrNoReplica] unless the database has the same columns, and half to twice the size.
func (c *Conn) CheckReplica(ctx context.Context, of Likeness) error {
	const slack = 1 << 20
	switch own, err := c.Likeness(ctx); {
	case err != nil:
		return err
	case own.Columns != of.Columns:
		return fmt.Errorf("%s: %w: it has other tables or columns", c.address(), ErrNoReplica)
	case max(own.Bytes, of.Bytes) > 2*min(own.Bytes, of.Bytes)+slack:
		return fmt.Errorf("%s: %w: its tables take %d MB, and not %d", c.address(), ErrNoReplica, own.Bytes>>20, of.Bytes>>20)
	}
	return nil
}

func (c *Conn) checkReplicas(ctx context.Context, replicas []*Conn) error {
	if len(replicas) == 0 {
		return nil
	}
	likeness, err := c.Likeness(ctx)
	addresses := map[string]bool{c.address(): true}
	for i := 0; err == nil && i < len(replicas); i++ {
		if addresses[replicas[i].address()] {
			return fmt.Errorf("%s is given twice, and two queries at a time would slow each other", replicas[i].address())
		}
		addresses[replicas[i].address()], err = true, replicas[i].CheckReplica(ctx, likeness)
	}
	return err
}
