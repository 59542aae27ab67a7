package postgres

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dacewdm/dacewdm/internal/sqlparse"
	"github.com/dacewdm/dacewdm/internal/textfile"
)

// Statement is SQL to collect.
type Statement struct {
	SQL   string
	ID    string // if empty, [Conn.Collect] derives one from the SQL
	Place string // names the statement in reports
}

// ReadStatements splits a SQL file into its statements. It leaves out psql's backslash commands.
func ReadStatements(path string) ([]Statement, error) {
	text, err := textfile.ReadAll(path)
	if err != nil {
		return nil, err
	}
	statements, err := splitStatements(path, string(text))
	return statements, textfile.Named(path, err)
}

// splitStatements needs only the scanner, so a syntax error costs one statement and not the file.
func splitStatements(name, text string) ([]Statement, error) {
	tokens, err := scanScript(text)
	if err != nil {
		return nil, err
	}
	var statements []Statement
	line, counted := 1, 0
	start, end, commandEnd := -1, 0, 0
	finish := func() {
		if start >= 0 {
			line, counted = line+strings.Count(text[counted:start], "\n"), start
			statements = append(statements, Statement{SQL: text[start:end], Place: fmt.Sprintf("%s: line %d", name, line)})
		}
		start = -1
	}
	for _, token := range tokens {
		at := int(token.GetStart())
		switch kind := token.GetToken(); {
		case at < commandEnd, kind == pg.Token_SQL_COMMENT, kind == pg.Token_C_COMMENT:
		case kind == pg.Token_ASCII_59:
			finish()
		case text[at] == '\\':
			finish()
			command, _, _ := strings.Cut(text[at:], "\n")
			commandEnd = at + len(command)
		default:
			if start < 0 {
				start = at
			}
			end = int(token.GetEnd())
		}
	}
	finish()
	if len(statements) == 0 {
		return nil, errors.New("no SQL statements")
	}
	return statements, nil
}

func scanScript(text string) ([]*pg.ScanToken, error) {
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d: not UTF-8 text: save the file as UTF-8", i+1)
		}
	}
	scanned, err := sqlparse.Scan(text)
	if failed, ok := errors.AsType[*sqlparse.Error](err); ok {
		characters := []rune(text)
		before := string(characters[:min(max(failed.Cursorpos-1, 0), len(characters))])
		cause, _, _ := strings.Cut(failed.Message, " at or near") // what follows is the rest of the file
		return nil, fmt.Errorf("line %d: %s", strings.Count(before, "\n")+1, cause)
	}
	return scanned.GetTokens(), err
}
