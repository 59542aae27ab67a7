package sqlparse

import (
	"regexp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Condition returns the tree of an expression that EXPLAIN printed.
//
// Without cgo the parser takes over a second to start. EXPLAIN brackets every operator, so
// its usual conditions need no grammar, and a short run does without the parser.
func Condition(text string) (*pg.Node, error) {
	if tree := plainCondition(text); tree != nil {
		return tree, nil
	}
	return parsedCondition(text)
}

func parsedCondition(text string) (*pg.Node, error) {
	tree, err := Parse("SELECT WHERE " + text)
	if err != nil {
		return nil, err
	}
	return tree.GetStmts()[0].GetStmt().GetSelectStmt().GetWhereClause(), nil
}

// plainCondition returns nil for anything but columns, strings, common casts, calls and operators.
func plainCondition(text string) *pg.Node {
	r := reader{rest: text}
	if tree := r.operand(); !r.failed && r.rest == "" && len(text) <= MaxDepth {
		return tree
	}
	return nil
}

const name = `([a-z_][a-z0-9_]{0,62}|"[\w ]{1,63}")`

var (
	column   = regexp.MustCompile(`^(?:` + name + `\.)?` + name)
	call     = regexp.MustCompile(`^(lower|upper|length|abs|round|now|date_trunc|date_part|sublink)\(`)
	constant = regexp.MustCompile(`^(?:'([^'\\\x00]*)'|\$(\d)\b)`)
	operator = regexp.MustCompile(`^ (=|<>|[<>]=?|!?~~?\*?|[-+*/%]) (ANY \(|ALL \()?`)
	cast     = regexp.MustCompile(`^::(text|bpchar|numeric|date|uuid|integer|bigint|smallint|real|double precision|timestamp with(?:out)? time zone)(\[\])?`)

	typeNames = map[string]string{
		"integer": "int4", "bigint": "int8", "smallint": "int2", "real": "float4", "double precision": "float8",
		"timestamp without time zone": "timestamp", "timestamp with time zone": "timestamptz",
	}
	quantifiers = map[string]pg.A_Expr_Kind{"": pg.A_Expr_Kind_AEXPR_OP, "ANY (": pg.A_Expr_Kind_AEXPR_OP_ANY, "ALL (": pg.A_Expr_Kind_AEXPR_OP_ALL}
)

type reader struct {
	rest   string
	failed bool
}

func (r *reader) takes(word string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, word)
	return found
}

func (r *reader) matches(pattern *regexp.Regexp) []string {
	groups := pattern.FindStringSubmatch(r.rest)
	if groups != nil {
		r.rest = r.rest[len(groups[0]):]
	}
	return groups
}

func (r *reader) closing(tree *pg.Node) *pg.Node {
	r.failed = !r.takes(")") || r.failed
	return tree
}

func (r *reader) operand() *pg.Node {
	tree := r.atom()
	for m := r.matches(cast); m != nil; m = r.matches(cast) {
		if known, renamed := typeNames[m[1]]; renamed {
			m[1] = known
		}
		to := &pg.TypeName{Names: []*pg.Node{pg.MakeStrNode(m[1])}}
		if m[2] != "" {
			to.ArrayBounds = []*pg.Node{pg.MakeIntNode(-1)}
		}
		tree = &pg.Node{Node: &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: tree, TypeName: to}}}
	}
	return tree
}

func (r *reader) atom() *pg.Node {
	if r.failed = r.failed || len(r.rest) > MaxDepth; r.failed {
		return nil
	}
	if r.takes("(") {
		return r.closing(r.bracketed())
	}
	if m := r.matches(constant); m != nil && m[2] == "" {
		return pg.MakeAConstStrNode(m[1], 0)
	} else if m != nil {
		return pg.MakeParamRefNode(int32(m[2][0]-'0'), 0)
	}
	if m := r.matches(call); m != nil {
		var arguments []*pg.Node
		for more := !strings.HasPrefix(r.rest, ")"); more; more = r.takes(", ") {
			arguments = append(arguments, r.operand())
		}
		return r.closing(pg.MakeFuncCallNode([]*pg.Node{pg.MakeStrNode(m[1])}, arguments, 0))
	}
	m := r.matches(column)
	if r.failed = m == nil || m[0] == "true" || m[0] == "false"; r.failed { // EXPLAIN quotes the other keywords
		return nil
	}
	fields := []*pg.Node{pg.MakeStrNode(strings.Trim(m[1], `"`)), pg.MakeStrNode(strings.Trim(m[2], `"`))}
	if m[1] == "" {
		fields = fields[1:]
	}
	return pg.MakeColumnRefNode(fields, 0)
}

func (r *reader) bracketed() *pg.Node {
	if r.takes("NOT ") {
		return pg.MakeBoolExprNode(pg.BoolExprType_NOT_EXPR, []*pg.Node{r.operand()}, 0)
	}
	left := r.operand()
	if m := r.matches(operator); m != nil {
		right := r.operand()
		if m[2] != "" {
			r.closing(right)
		}
		return pg.MakeAExprNode(quantifiers[m[2]], []*pg.Node{pg.MakeStrNode(m[1])}, left, right, 0)
	}
	for words, test := range map[string]pg.NullTestType{" IS NULL": pg.NullTestType_IS_NULL, " IS NOT NULL": pg.NullTestType_IS_NOT_NULL} {
		if r.takes(words) {
			return &pg.Node{Node: &pg.Node_NullTest{NullTest: &pg.NullTest{Arg: left, Nulltesttype: test}}}
		}
	}
	word, connective := " AND ", pg.BoolExprType_AND_EXPR
	if strings.HasPrefix(r.rest, " OR ") {
		word, connective = " OR ", pg.BoolExprType_OR_EXPR
	}
	for r.takes(word) {
		if left.GetBoolExpr().GetBoolop() != connective { // the parser too makes one list of a chain
			left = pg.MakeBoolExprNode(connective, []*pg.Node{left}, 0)
		}
		left.GetBoolExpr().Args = append(left.GetBoolExpr().Args, r.operand())
	}
	return left
}
