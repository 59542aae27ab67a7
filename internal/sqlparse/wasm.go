//go:build !cgo

package sqlparse

import (
	pg "github.com/wasilibs/go-pgquery"
	"github.com/wasilibs/go-pgquery/parser"
)

// Error is the parser's complaint, and where it arose.
type Error = parser.Error

// The same parser, as WebAssembly. It is compiled when it is first called.
var parse, scan = pg.Parse, pg.Scan
