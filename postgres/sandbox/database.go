package sandbox

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Source fills an empty database. [Folder] and [Synthetic] are sources, and [Scaled] wraps one.
type Source func(ctx context.Context, conn *pgx.Conn) error

// Create makes a database from source, unless the server has one of that name.
// The name appears only once the rows are in and analyzed.
func (s *Server) Create(ctx context.Context, name string, source Source) error {
	const unfinished = "dacewdm_unfinished"
	return s.with(ctx, "postgres", func(ctx context.Context, admin *pgx.Conn) error {
		var exists bool
		err := admin.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1::name)", name).Scan(&exists)
		if err != nil || exists {
			return err
		}
		if err := execute(ctx, admin, "DROP DATABASE IF EXISTS "+unfinished, "CREATE DATABASE "+unfinished); err != nil {
			return err
		}
		err = s.with(ctx, unfinished, func(ctx context.Context, conn *pgx.Conn) error {
			if err := source(ctx, conn); err != nil {
				return err
			}
			// Otherwise the first queries would pay for hint bits and dirty pages.
			return execute(ctx, conn, "VACUUM (FREEZE, ANALYZE)", "CHECKPOINT")
		})
		if err != nil {
			return err
		}
		return execute(ctx, admin, fmt.Sprintf("ALTER DATABASE %s RENAME TO %s", unfinished, quoted(name)))
	})
}

// Exec runs SQL in a database, one string after another.
func (s *Server) Exec(ctx context.Context, database string, statements ...string) error {
	return s.with(ctx, database, func(ctx context.Context, conn *pgx.Conn) error { return execute(ctx, conn, statements...) })
}

func (s *Server) with(ctx context.Context, database string, work Source) error {
	conn, err := pgx.Connect(ctx, s.DSN(database))
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if err := execute(ctx, conn, "SET maintenance_work_mem = '512MB'"); err != nil {
		return err
	}
	return work(ctx, conn)
}

func execute(ctx context.Context, conn *pgx.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// executeEach runs the statements that a query writes.
func executeEach(ctx context.Context, conn *pgx.Conn, query string, args ...any) error {
	rows, _ := conn.Query(ctx, query, args...) // CollectRows reports the error
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	return execute(ctx, conn, statements...)
}

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }
