package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/dacewdm/dacewdm/internal/sqlparse"
)

// ErrRefused marks a statement that was not run because it could change something.
var ErrRefused = errors.New("refused")

var errSyntax = errors.New("cannot be parsed")

// harmless lists the built-in volatile functions that change nothing.
var harmless = []string{
	"random", "random_normal", "clock_timestamp", "timeofday", "gen_random_uuid", "uuidv4", "uuidv7",
	"pg_sleep", "system", "bernoulli", "array_shuffle", "array_sample",
}

// mentions holds the names that SQL refers to. They carry no schema: a name
// counts as volatile if it is so in any.
type mentions struct {
	functions, operators, relations []string
	placeholders                    bool
}

// readSelect returns what sql mentions, or an error unless it is one SELECT that only reads.
func readSelect(sql string) (found mentions, err error) {
	tree, err := sqlparse.Parse(sql)
	if err != nil {
		return found, fmt.Errorf("%w: %w", errSyntax, err)
	}
	if len(tree.GetStmts()) != 1 || tree.GetStmts()[0].GetStmt().GetSelectStmt() == nil {
		return found, fmt.Errorf("%w: not a single SELECT", ErrRefused)
	}
	err = protorange.Range(tree.ProtoReflect(), func(path protopath.Values) error {
		message, ok := path.Index(-1).Value.Interface().(protoreflect.Message)
		if !ok {
			return nil
		}
		switch node := message.Interface().(type) {
		case *pg.InsertStmt, *pg.UpdateStmt, *pg.DeleteStmt, *pg.MergeStmt:
			return fmt.Errorf("%w: its WITH clause writes", ErrRefused)
		case *pg.IntoClause:
			return fmt.Errorf("%w: SELECT INTO creates a table", ErrRefused)
		case *pg.LockingClause:
			return fmt.Errorf("%w: it locks rows", ErrRefused)
		case *pg.FuncCall:
			found.functions = append(found.functions, sqlparse.LastName(node.GetFuncname()))
		case *pg.A_Indirection: // (x).f calls f(x)
			for _, field := range node.GetIndirection() {
				found.functions = append(found.functions, field.GetString_().GetSval())
			}
		case *pg.A_Expr:
			found.operators = append(found.operators, sqlparse.LastName(node.GetName()))
		case *pg.ParamRef:
			found.placeholders = true
		case *pg.RangeVar:
			found.relations = append(found.relations, node.GetRelname())
		}
		return nil
	})
	return found, err
}

// vet returns an error unless sql is one SELECT that calls nothing volatile, but for allowed.
//
// It looks twice. The text of the statement and of its views shows calls that
// EXPLAIN leaves out, as in VALUES and LIMIT. The verbose plan shows those that
// the server adds, as from row policies and casts.
func (c *Conn) vet(ctx context.Context, sql string, allowed []string) error {
	seen := map[string]bool{}
	for pending := []string{sql}; len(pending) > 0; pending = pending[1:] {
		if seen[pending[0]] {
			continue
		}
		seen[pending[0]] = true
		found, err := readSelect(pending[0])
		if err != nil {
			return err
		}
		if err := c.refuseVolatile(ctx, found, allowed); err != nil {
			return err
		}
		views, err := query(ctx, c, pgx.RowTo[string], viewsQuery, found.relations)
		if err != nil {
			return err
		}
		pending = append(pending, views...)
	}
	verbose, err := c.explain(ctx, "VERBOSE", sql, DefaultTimeout)
	if err != nil {
		return err
	}
	return c.refuseVolatile(ctx, mentions{functions: callsIn(verbose, nil)}, allowed)
}

const viewsQuery = `SELECT pg_catalog.pg_get_viewdef(oid) FROM pg_catalog.pg_class WHERE relkind = 'v' AND relname = ANY ($1::name[])`

// table_to_xml and its kin are marked STABLE, but run whatever view they are given.
const volatileQuery = `
SELECT p.proname::text FROM pg_catalog.pg_proc p
WHERE p.oid = ANY (ARRAY(
	SELECT unnest(ARRAY[f.oid, a.aggtransfn::oid, a.aggfinalfn::oid])
	FROM pg_catalog.pg_proc f LEFT JOIN pg_catalog.pg_aggregate a ON a.aggfnoid = f.oid
	WHERE f.proname = ANY ($1::name[])
	UNION ALL
	SELECT oprcode::oid FROM pg_catalog.pg_operator WHERE oprname = ANY ($2::name[])))
AND (p.provolatile = 'v' OR p.proname ~ '^(table|schema|database)_to_xml')
AND NOT (p.proname = ANY ($3::name[]) AND p.pronamespace = 'pg_catalog'::regnamespace)
ORDER BY 1`

func (c *Conn) refuseVolatile(ctx context.Context, found mentions, allowed []string) error {
	volatile, err := query(ctx, c, pgx.RowTo[string], volatileQuery, found.functions, found.operators, harmless)
	if err != nil {
		return err
	}
	for _, name := range volatile {
		if !slices.Contains(allowed, name) {
			return fmt.Errorf("%w: it calls the volatile function %s", ErrRefused, name)
		}
	}
	return nil
}

// callsIn appends each name that stands before a parenthesis in decoded EXPLAIN output.
func callsIn(explain any, calls []string) []string {
	switch value := explain.(type) {
	case map[string]any:
		for _, field := range value {
			calls = callsIn(field, calls)
		}
	case []any:
		for _, element := range value {
			calls = callsIn(element, calls)
		}
	case string:
		if !strings.Contains(value, "(") {
			break
		}
		scanned, _ := sqlparse.Scan(value) // what does not scan is a name, not an expression
		tokens := scanned.GetTokens()
		for i := 1; i < len(tokens); i++ {
			if tokens[i].GetToken() == pg.Token_ASCII_40 {
				name := value[tokens[i-1].GetStart():tokens[i-1].GetEnd()]
				calls = append(calls, strings.ReplaceAll(strings.Trim(name, `"`), `""`, `"`))
			}
		}
	}
	return calls
}
