package paste

import (
	"regexp"
	"strings"
)

// jsonStart leaves out a prompt such as "[local] db=#". A leading quote opens a cell of CSV.
var jsonStart = regexp.MustCompile(`^\s*"?(?:\[[\s¶]*)?(?:\{[\s¶]*(?:"|$)|\{\w)|^\s*"?\[\s*$`)

// objectScanner finds where objects end, in JSON that comes line by line. They may stand in one array.
type objectScanner struct {
	quoted bool // as a cell of CSV

	depth             int
	inArray           bool
	inString, escaped bool
}

func (o *objectScanner) decode(text string) string {
	if o.quoted {
		text = strings.ReplaceAll(text, `""`, `"`)
	}
	if strings.Contains(text, "[¶") { // DBeaver draws the line breaks
		text = strings.ReplaceAll(text, "¶", " ")
	}
	return text
}

func (o *objectScanner) closed() bool { return o.depth == 0 && !o.inArray }

// scan returns the part of text that belongs to an object, and whether that ends there.
func (o *objectScanner) scan(text string) (start, end int, whole bool) {
	for i := range len(text) {
		switch c := text[i]; {
		case o.depth == 0 && c != '{':
			start, o.inArray = i+1, c == '[' || o.inArray && c != ']'
		case o.escaped:
			o.escaped = false
		case o.inString:
			o.escaped, o.inString = c == '\\', c != '"'
		case c == '"':
			o.inString = true
		case c == '{':
			o.depth++
		case c == '}':
			if o.depth--; o.depth == 0 {
				return start, i + 1, true
			}
		}
	}
	return start, len(text), false
}
