package csv

import (
	"bytes"
	"strings"

	"github.com/mapmm/mapmm/internal/text"
)

// lineKind is what a line is, as far as its start shows.
type lineKind int

const (
	dataLine    lineKind = iota
	blankLine            // Blanks at most.
	bareLine             // Separators and blanks.
	commentLine          // Starts with #.
	hashLine             // Starts with #, but could be a row whose label does.
)

// spreadsheetError matches what a spreadsheet saves for a formula that failed.
var spreadsheetError = text.Pattern(`^#(N/A|NAME\?|(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!)`)

// peek starts a record, and tells what its first line is.
func (r *reader) peek() lineKind {
	r.ended = false
	ready, kind := r.Ready(), blankLine
	for i, b := range ready {
		switch {
		case b >= '"' && b != '#' && !r.stops[b] && kind == blankLine:
			return dataLine
		case r.blanks[b]:
		case isLineEnd(b):
			return kind
		case strings.IndexByte(r.sep, b) >= 0:
			kind = bareLine
		case b == '#' && kind == blankLine:
			return r.judgeHash(ready[i:r.lineLength()])
		default:
			return dataLine
		}
	}
	return dataLine
}

func (r *reader) judgeHash(line []byte) lineKind {
	var couldBeRow bool
	if r.sep == spaces {
		line = bytes.TrimRight(line, " \t")
		_, couldBeRow = text.ParseFloat(line[bytes.LastIndexAny(line, " \t")+1:])
	} else {
		couldBeRow = bytes.Contains(line, []byte(r.sep)) && !r.blanks[line[1]] && line[1] != '#'
	}
	switch {
	case spreadsheetError().Match(line):
		return dataLine
	case couldBeRow:
		return hashLine
	}
	return commentLine
}

// choice is what becomes of some rows that may or may not belong to the matrix.
type choice int

const (
	ask choice = iota
	skip
	keep
	// keepAll keeps empty rows even after the last full one.
	keepAll
)

// gap is a run of empty rows.
type gap struct{ at, rows int64 }

// nextRow moves to the start of the next row that holds anything, and reports
// whether there is one. It returns the empty rows on the way, unless they are skipped.
func (r *reader) nextRow(y *layout) (empty gap, found bool) {
	for r.fault == nil && r.More() {
		switch kind := r.peek(); {
		case kind == dataLine && y.totals == skip && r.atTotal():
			r.skipRecord()
			continue
		case kind == dataLine, kind == hashLine && y.hashIsLabel(r):
			return empty, true
		case y.emptyRows != skip && (kind == bareLine || kind == blankLine && y.width == 1):
			if empty.rows++; empty.rows == 1 {
				empty.at = r.Offset()
			}
		}
		r.skipLine()
	}
	return empty, false
}

// hashIsLabel reports whether the hashLine that r is at is a row, such as that of "#ff0000".
func (y *layout) hashIsLabel(r *reader) bool {
	if !y.startsWithText || y.sep != spaces {
		return y.startsWithText
	}
	words := 0
	for range bytes.FieldsSeq(r.Ready()[:r.lineLength()]) {
		words++
	}
	return words == y.width
}

var totalLabel = text.Pattern(`^(?i)((grand )?totals?|sum):?[ "]*([^\w ]|$)`)

// atTotal reports whether the row that r is at has a label such as "Total".
func (r *reader) atTotal() bool {
	const longest = len(` "grand totals:" ,`)
	start := r.Ready()[:min(longest, len(r.Ready()))]
	for len(start) > 0 && (start[0] == ' ' || start[0] == '"') {
		start = start[1:]
	}
	// Most labels are told apart by three letters, at a fraction of the cost.
	if len(start) > 3 {
		switch [3]byte{start[0] | ' ', start[1] | ' ', start[2] | ' '} {
		case [3]byte{'t', 'o', 't'}, [3]byte{'g', 'r', 'a'}, [3]byte{'s', 'u', 'm'}:
			match := totalLabel().Find(start)
			return match != nil && r.stops[match[len(match)-1]]
		}
	}
	return false
}
