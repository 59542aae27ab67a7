package workload

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dacewdm/dacewdm/internal/sqlparse"
)

// Condition is a parsed condition of a plan: a test of a column, or a combination of conditions.
// It may be shared between plans, and must not be changed.
type Condition struct {
	Operator string       // as EXPLAIN prints it, one of the constants below, or Unknown
	Operands []*Condition // of And, Or and Not

	Column Reference
	Other  Reference // the column that it is compared with, if it is one
	Values []string  // the literals; none for a parameter, or in a redacted plan
	Type   string    // that the values are cast to, if any
}

// Reference is a column as a condition names it. The alias may be empty.
type Reference struct {
	Alias, Name string
	Cast        string // the type that it is cast to, if any
}

// The operators that have a name of our own.
const (
	And       = "AND"
	Or        = "OR"
	Not       = "NOT"
	In        = "IN"
	NotIn     = "NOT IN"
	IsNull    = "IS NULL"
	IsNotNull = "IS NOT NULL"
)

// maxTemplateBytes keeps the parser's time in bounds.
const maxTemplateBytes = 1 << 16

// subplans matches what EXPLAIN prints for a subquery, which is not SQL, and quoted text, which is left alone.
var subplans = regexp.MustCompile(`'[^']*'|"[^"]*"|\((?:alternatives: SubPlan \d+ or )?(?:hashed |rescan )?(?:Sub|Init)Plan \w+\)(?:\.col\d+)?|\((?:ANY|ALL) \(`)

// parseTemplate parses a condition whose literals are markers. A list is still one value.
func parseTemplate(text string) *Condition {
	if strings.Contains(text, "Plan ") {
		text = subplans.ReplaceAllStringFunc(text, func(match string) string {
			switch {
			case match[0] != '(':
				return match
			case strings.HasSuffix(match, "("):
				return "(sublink("
			default:
				return hidden
			}
		})
	}
	if len(text) > maxTemplateBytes {
		return &Condition{Operator: Unknown}
	}
	tree, err := sqlparse.Condition(text)
	if err != nil {
		return &Condition{Operator: Unknown}
	}
	return condition(tree)
}

var connectives = map[pg.BoolExprType]string{pg.BoolExprType_AND_EXPR: And, pg.BoolExprType_OR_EXPR: Or, pg.BoolExprType_NOT_EXPR: Not}

func condition(node *pg.Node) *Condition {
	switch n := node.GetNode().(type) {
	case *pg.Node_BoolExpr:
		c := &Condition{Operator: connectives[n.BoolExpr.GetBoolop()]}
		for _, argument := range n.BoolExpr.GetArgs() {
			c.Operands = append(c.Operands, condition(argument))
		}
		return c
	case *pg.Node_AExpr:
		return comparison(n.AExpr)
	case *pg.Node_NullTest:
		if column := reference(n.NullTest.GetArg()); column.Name != "" {
			if n.NullTest.GetNulltesttype() == pg.NullTestType_IS_NULL {
				return &Condition{Operator: IsNull, Column: column}
			}
			return &Condition{Operator: IsNotNull, Column: column}
		}
	case *pg.Node_ColumnRef:
		return &Condition{Operator: "=", Column: reference(node), Values: []string{"true"}}
	}
	return &Condition{Operator: Unknown, Column: firstReference(node)}
}

func comparison(e *pg.A_Expr) *Condition {
	c := &Condition{Operator: sqlparse.LastName(e.GetName()), Column: reference(e.GetLexpr()), Other: reference(e.GetRexpr())}
	operand, plain := e.GetRexpr(), e.GetKind() == pg.A_Expr_Kind_AEXPR_OP
	if plain && c.Column.Name == "" && mirrored(c.Operator) != Unknown {
		c.Operator, c.Column, c.Other, operand = mirrored(c.Operator), c.Other, Reference{}, e.GetLexpr()
	}
	value, known := literal(operand)
	if known {
		c.Values, c.Type = []string{value}, castOf(operand)
	}
	switch kind := e.GetKind(); {
	case c.Column.Name == "":
	case plain:
		return c
	case c.Other.Name != "":
	case kind == pg.A_Expr_Kind_AEXPR_OP_ANY && c.Operator == "=":
		return &Condition{Operator: In, Column: c.Column, Values: c.Values, Type: c.Type}
	case kind == pg.A_Expr_Kind_AEXPR_OP_ALL && c.Operator == "<>":
		return &Condition{Operator: NotIn, Column: c.Column, Values: c.Values, Type: c.Type}
	}
	return &Condition{Operator: Unknown, Column: cmp.Or(firstReference(e.GetLexpr()), firstReference(e.GetRexpr()))}
}

var mirrors = map[string]string{"=": "=", "<>": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}

// mirrored returns the operator for the same test with its sides swapped.
func mirrored(operator string) string { return cmp.Or(mirrors[operator], Unknown) }

func uncast(node *pg.Node) *pg.Node {
	for node.GetTypeCast() != nil {
		node = node.GetTypeCast().GetArg()
	}
	return node
}

// castOf names the type that node is cast to. It is Unknown for a chain of casts or one with a length, which can cut.
func castOf(node *pg.Node) string {
	switch cast := node.GetTypeCast(); {
	case cast == nil:
		return ""
	case cast.GetArg().GetTypeCast() != nil, cast.GetTypeName().GetTypmods() != nil && cast.GetArg().GetAConst() == nil:
		return Unknown
	default:
		return sqlparse.LastName(cast.GetTypeName().GetNames())
	}
}

// reference returns the column that node is, or the zero Reference.
func reference(node *pg.Node) (r Reference) {
	for _, field := range uncast(node).GetColumnRef().GetFields() {
		r = Reference{r.Name, field.GetString_().GetSval(), castOf(node)}
	}
	return r
}

// firstReference returns the first column inside calls and arithmetic.
func firstReference(node *pg.Node) Reference {
	if node = uncast(node); node == nil || node.GetColumnRef() != nil {
		return reference(node)
	}
	inside := append([]*pg.Node{node.GetAExpr().GetLexpr(), node.GetAExpr().GetRexpr()}, node.GetFuncCall().GetArgs()...)
	for _, part := range inside {
		if found := firstReference(part); found.Name != "" {
			return found
		}
	}
	return Reference{}
}

func literal(node *pg.Node) (string, bool) {
	switch value := uncast(node).GetAConst().GetVal().(type) {
	case *pg.A_Const_Ival:
		return strconv.Itoa(int(value.Ival.GetIval())), true
	case *pg.A_Const_Fval:
		return value.Fval.GetFval(), true
	case *pg.A_Const_Sval:
		return value.Sval.GetSval(), true
	case *pg.A_Const_Boolval:
		return strconv.FormatBool(value.Boolval.GetBoolval()), true
	default:
		return "", false
	}
}
