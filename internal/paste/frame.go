package paste

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dacewdm/dacewdm/plan"
)

// row is a line as the server sent it.
type row struct {
	text string
	line int
	ends bool // it stands for a table's header or footer, which no plan goes on after
}

// frame takes away what psql and other clients draw around a result.
type frame struct {
	width      int  // of the rule above the table's first row, until that comes
	borderless int  // the width of a table with no border, where psql has no room to mark a wrapped row's next line
	full       bool // the last line was that wide
	spaced     bool // the last line was a row of unaligned, expanded output, which has a blank line after each

	wrapped strings.Builder // the start of a row that goes on in the next line
	mark    string          // that said so
	line    int
	rows    []row
}

const (
	bars   = "|│║"
	header = "QUERY PLAN"
)

var (
	rule   = regexp.MustCompile(`^[-+=|─═│║┌┐└┘├┤┬┴┼╔╗╚╝╠╣╦╩╬╞╡╟╢╤╧╪╒╕╘╛╓╖╙╜╥╨╫]{3,}$|^\W{0,3}(?:\[ RECORD \d+ \]|\* Record \d+)`)
	footer = regexp.MustCompile(`^\(\d+ \pL+\)$`)
)

// strip returns the rows that the line completes. It reuses their memory.
func (f *frame) strip(line string, number int) []row {
	if f.rows = f.rows[:0]; f.spaced && line == "" {
		return f.rows
	}
	f.spaced = strings.HasPrefix(line, header+"|")
	text := cutBars(strings.ReplaceAll(line, "\u00a0", " "))
	if f.mark != "" && !f.full {
		var marked bool
		if text, marked = strings.CutPrefix(text, f.mark); !marked { // it was a full stop
			f.wrapped.WriteString(f.mark)
			f.endRow()
		}
	}
	if f.wrapped.Len() == 0 {
		f.line = number
		switch bare := strings.Trim(text, " \t\"'"); {
		case bare == header, len(bare) < 30 && footer.MatchString(bare):
			f.width, f.borderless, f.mark = 0, 0, ""
			return append(f.rows, row{line: number, ends: true})
		case bare != "" && !isAlphanumeric(bare[0]) && !strings.HasPrefix(bare, "->") && rule.MatchString(bare):
			f.width, f.mark = utf8.RuneCountInString(bare), ""
			return f.rows
		}
	}
	if f.width > 0 && text != "" && text[0] != ' ' && text[0] == line[0] {
		f.borderless = f.width
	}
	f.width, f.full = 0, f.borderless > 0 && utf8.RuneCountInString(line) > f.borderless
	for _, f.mark = range [...]string{".", "…", ""} {
		if start, found := strings.CutSuffix(text, f.mark); found {
			text = start
			break
		}
	}
	if f.mark == "" { // psql marks a line break in a value
		text = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(text, "+"), "↵"), " ")
	}
	if f.wrapped.WriteString(text); f.mark == "" || f.wrapped.Len() > plan.MaxBytes {
		f.endRow()
	}
	return f.rows
}

func (f *frame) endRow() {
	f.rows = append(f.rows, row{text: f.wrapped.String(), line: f.line})
	f.wrapped.Reset()
}

// flush returns a row that was left open.
func (f *frame) flush() []row {
	if f.rows = f.rows[:0]; f.wrapped.Len() > 0 {
		f.endRow()
	}
	return f.rows
}

func isAlphanumeric(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }

// cutBars returns a line's cell, without the borders and, in expanded output, the column's name.
func cutBars(line string) string {
	cutBar := func(text string) string {
		for _, bar := range bars {
			if rest, found := strings.CutPrefix(strings.TrimLeft(text, " "), string(bar)); found {
				return rest
			}
		}
		return text
	}
	line = strings.TrimRight(line, " \t\r")
	for _, bar := range bars {
		line = strings.TrimSuffix(line, string(bar))
	}
	line = cutBar(line)
	if rest, named := strings.CutPrefix(strings.TrimLeft(line, " "), header); named && strings.TrimSpace(rest) != "" {
		line = strings.TrimPrefix(rest, ",")
	}
	return cutBar(line)
}

// unquote undoes the quoting of a row by pgAdmin or CSV. A paste may have lost the opening quote.
func unquote(text string) string {
	switch last := len(text) - 1; {
	case last < 1:
		return text
	case text[0] == '"' && text[last] == '"':
		return strings.ReplaceAll(text[1:last], `""`, `"`)
	case text[0] == '\'' && text[last] == '\'':
		return text[1:last]
	case text[last] == '"' && strings.Count(text, `"`)%2 == 1:
		return text[:last]
	default:
		return text
	}
}
