// Package paste finds the plans in text as people have it: JSON Lines, or EXPLAIN's output
// in whatever a client drew around it, between prompts and queries.
package paste

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/dacewdm/dacewdm/plan"
)

// Document is one JSON object, or one plan in the text format.
type Document struct {
	Text []byte // valid until visit returns
	Line int    // where it starts
}

// ErrEmpty reports an input with nothing in it.
var ErrEmpty = errors.New("no plans: the input is empty")

// AtLine returns err with the line that it is about.
func AtLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

// ErrTooLarge reports a line or a document past [plan.MaxBytes].
var ErrTooLarge = fmt.Errorf("%w: the limit is %d MiB", plan.ErrTooLarge, plan.MaxBytes>>20)

var colour = regexp.MustCompile(`\x1b\[[\d;]*[mK]`)

// EachLine calls visit for each line of text, without its line break and a terminal's colours.
func EachLine(text io.Reader, visit func(line []byte, number int) error) error {
	lines, number := bufio.NewScanner(text), 1
	lines.Buffer(make([]byte, 1<<16), plan.MaxBytes)
	lines.Split(new(lineBreaks).split)
	for ; lines.Scan(); number++ {
		line := lines.Bytes()
		if bytes.IndexByte(line, '\x1b') >= 0 {
			line = colour.ReplaceAll(line, nil)
		}
		if err := visit(line, number); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return AtLine(number, ErrTooLarge)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return AtLine(number, plan.ErrCut)
	case err != nil:
		return AtLine(number, fmt.Errorf("cannot read further: %w", err))
	default:
		return nil
	}
}

// lineBreaks are LF or CRLF. Only in a text that has neither, a lone CR is one: elsewhere it may be part of a literal.
type lineBreaks struct {
	searched int // ScanLines alone would search a long line from its start after each read
	hasLF    bool
}

func (b *lineBreaks) split(data []byte, atEnd bool) (int, []byte, error) {
	found := bytes.IndexByte(data[b.searched:], '\n') >= 0
	if b.hasLF = b.hasLF || found; !found && !atEnd {
		b.searched = len(data)
		return 0, nil, nil
	}
	if b.searched = 0; !b.hasLF && len(data) > 0 {
		b.hasLF = true
		copy(data, bytes.ReplaceAll(data, []byte("\r"), []byte("\n")))
	}
	return bufio.ScanLines(data, atEnd)
}

// Split calls visit for each document in text. Where there is none, its error says what the text is instead.
func Split(text io.Reader, visit func(Document) error) error {
	s := splitter{visit: visit}
	if err := EachLine(text, s.add); err != nil {
		return err
	}
	return s.finish()
}

type state int

const (
	between state = iota
	inJSON
	inText
)

type splitter struct {
	visit    func(Document) error
	frame    frame
	state    state
	document Document
	objects  objectScanner
	nodes    int // of a text plan so far
	found    bool
	records  bool   // JSON Lines have begun, among which nothing else belongs
	other    []byte // the start of what was no plan
}

func (s *splitter) add(line []byte, number int) error {
	if s.state != inJSON && isWholeObject(line) {
		if err := s.endText(); err != nil {
			return err
		}
		s.found, s.records = true, true
		return s.visit(Document{line, number})
	}
	if s.state == between && len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	for _, row := range s.frame.strip(string(line), number) {
		if err := s.addRow(row); err != nil {
			return err
		}
	}
	return nil
}

// isWholeObject spares the lines of a workload the scan for their ends. It may miss one, which then gets that scan.
func isWholeObject(line []byte) bool {
	return len(line) > 1 && line[0] == '{' && line[len(line)-1] == '}' &&
		bytes.Count(line, []byte("{")) == bytes.Count(line, []byte("}")) && !bytes.Contains(line, []byte("}{"))
}

func (s *splitter) addRow(row row) error {
	if len(s.document.Text)+len(row.text) > plan.MaxBytes {
		return AtLine(s.document.Line, ErrTooLarge)
	}
	if s.state == inJSON {
		return s.addJSON(row)
	}
	text := unquote(row.text)
	isNode, isRoot := plan.StartsText(text)
	opensJSON := jsonStart.MatchString(row.text[:min(len(row.text), 1000)])
	if isRoot || opensJSON || row.ends {
		if err := s.endText(); err != nil {
			return err
		}
	}
	switch {
	case opensJSON:
		s.state, s.objects, s.document.Line = inJSON, objectScanner{quoted: strings.HasPrefix(strings.TrimSpace(row.text), `"`)}, row.line
		if s.objects.quoted {
			row.text = strings.TrimSpace(row.text)[1:]
		}
		return s.addJSON(row)
	case s.state == between && !isNode:
		return s.skip(text, row.line)
	case s.state == between:
		// What stood above a node that is no root may be one without costs.
		if err := explainAbsence(string(s.other)); !isRoot && !errors.Is(err, errUnknown) && !errors.Is(err, errSQL) && len(s.other) > 0 {
			return AtLine(row.line, err)
		}
		s.state, s.document.Line, s.nodes = inText, row.line, 0
	}
	if isNode {
		if s.nodes++; s.nodes > plan.MaxNodes {
			return AtLine(s.document.Line, plan.ErrTooManyNodes)
		}
	}
	s.document.Text = append(append(s.document.Text, text...), '\n')
	return nil
}

func (s *splitter) addJSON(row row) error {
	for text := s.objects.decode(row.text); text != "" && s.state == inJSON; {
		start, end, whole := s.objects.scan(text)
		if len(s.document.Text) == 0 {
			s.document.Line = row.line
		}
		if s.document.Text, text = append(s.document.Text, text[start:end]...), text[end:]; whole {
			if err := s.emit(); err != nil {
				return err
			}
		}
		if s.objects.closed() && !strings.ContainsAny(text, "{[") {
			s.state = between
		}
	}
	if s.objects.inString { // JSON has no line break there
		return AtLine(s.document.Line, plan.ErrCut)
	}
	return nil
}

func (s *splitter) emit() error {
	document := s.document
	s.found, s.other, s.document.Text = true, s.other[:0], s.document.Text[:0]
	return s.visit(document)
}

func (s *splitter) endText() error {
	if s.state != inText {
		return nil
	}
	s.state = between
	return s.emit()
}

// skip passes over a line that is no plan, unless it shows that one is being lost.
func (s *splitter) skip(text string, line int) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if err := refuseLine(text[:min(len(text), sampleBytes)], s.records); err != nil {
		return AtLine(line, err)
	}
	if len(s.other) < sampleBytes {
		s.other = append(append(s.other, text[:min(len(text), sampleBytes)]...), '\n')
	}
	return nil
}

const sampleBytes = 4096

func (s *splitter) finish() error {
	for _, row := range s.frame.flush() {
		if err := s.addRow(row); err != nil {
			return err
		}
	}
	switch {
	case s.state == inJSON:
		return AtLine(s.document.Line, plan.ErrCut)
	case s.state == inText:
		return s.endText()
	case len(s.other) == 0 && !s.found:
		return ErrEmpty
	}
	if err := explainAbsence(string(s.other)); !s.found || errors.Is(err, plan.ErrNoCosts) {
		return err
	}
	return nil
}
