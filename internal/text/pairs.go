package text

import (
	"bytes"

	"github.com/mapmm/mapmm/blocks"
)

// MoreFolded is More for lines of any length, which it never holds whole. One that
// does not fit in the window is broken at a blank, or else at a comma, which is
// dropped. If folded, the next line goes on where the current one stops. It is
// called once for each line.
func (l *Lines) MoreFolded() (more, folded bool) {
	for len(l.ready) == 0 && l.err == nil && l.offset < l.end && !l.eof && !endsLine(l.pending) {
		if len(l.pending) < l.capacity() {
			l.read()
			continue
		}
		cut := bytes.LastIndexAny(l.pending, " \t")
		if cut < 0 {
			cut = bytes.LastIndexByte(l.pending, ',')
		}
		if cut < 0 {
			break
		}
		l.pending[cut] = '\n'
		l.ready, l.pending = l.pending[:cut+1], l.pending[cut+1:]
		// The rest of the line is ours, even past the end of the span.
		l.end = max(l.end, l.offset+int64(len(l.ready))+1)
		return true, true
	}
	return l.More(), false
}

// endsLine is wholeLines() > 0, and much faster where that is false.
func endsLine(text []byte) bool {
	return bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(bytes.TrimSuffix(text, []byte("\r")), '\r') >= 0
}

// PairShape says which fields Pairs takes.
type PairShape struct {
	// Row is that of all cells. Their columns are from 0 to Cols-1, written from Base on.
	Row, Base, Cols int64
	// Separator comes between pairs, with any blanks.
	Separator byte
}

// Pairs parses a run of fields such as 12:0.5 into dst. It starts at position at
// of the current line, and stops before the first field that is anything else.
// It returns their count and the position after them.
func (l *Lines) Pairs(dst []blocks.Cell[float64], at int, shape *PairShape) (n, next int) {
	start := cursorAt(l.ready)
	field := start.skip(uint(at))
	for ; n < len(dst); n++ {
		c := field
		if c.byte() == shape.Separator {
			c = c.skip(1)
		} else if shape.Separator != ' ' {
			break
		}
		c = c.skipBlanks()
		word := c.word()
		count := countDigits(word)
		index := firstDigits(word, count)
		if c = c.skip(count); count-1 >= 7 {
			if index, c = c.rareIndex(index, count); index == 0 {
				break
			}
		}
		if index -= uint64(shape.Base); index >= uint64(shape.Cols) || c.byte() != ':' {
			break
		}
		c = c.skip(1)
		// Indicators and counts of one digit are much of all sparse data.
		v, ok := float64(c.byte()-'0'), true
		if c.byte()-'0' <= 9 && c.skip(1).byte() <= ' ' {
			c = c.skip(1)
		} else {
			v, c, ok = c.decimal()
		}
		if b := c.byte(); !ok || b != shape.Separator && !isLineEnd(b) && !isBlank(b) {
			break
		}
		dst[n], field = blocks.Cell[float64]{Row: shape.Row, Col: int64(index), Val: v}, c
	}
	return n, field.since(start)
}

// MayLeadWithZero is false if no field in the first end bytes of the current line
// starts with a 0 that follows a blank or a comma.
func (l *Lines) MayLeadWithZero(end int) bool {
	start := cursorAt(l.ready)
	var found uint64
	for c := start; c.since(start) < end; c = c.skip(8) {
		// Of the bytes of numbers and separators, only blanks have no bit of 0x16.
		before, digit := c.word()^0x3030303030303030, c.skip(1).word()
		blank, comma := before&0x1616161616161616|digit, before^0x2c2c2c2c2c2c2c2c|digit
		zeros := ((blank-0x0101010101010101)&^blank | (comma-0x0101010101010101)&^comma) & 0x8080808080808080
		if left := end - c.since(start); left < 8 {
			zeros &= 1<<(8*left) - 1
		}
		found |= zeros
	}
	return found != 0
}
