package text

import "github.com/mapmm/mapmm/blocks"

// The methods here parse runs of ordinary lines in one pass, straight from the
// window. Each stops before the first line that is anything else, which its
// caller then takes apart with Fields: so they never have to word an error.

// CellShape says which lines Cells takes.
type CellShape struct {
	// Rows and Cols are the largest indices.
	Rows, Cols int64
	// Pattern says that lines have no value, which is then 1.
	Pattern bool
	// Diagonals is the range of row - column.
	Diagonals blocks.Range
}

// Cells parses lines of a 1-based row and column and a value into dst, and
// returns their count.
func (l *Lines) Cells(dst []blocks.Cell[float64], shape *CellShape) int {
	start, size := cursorAt(l.ready), len(l.ready)
	line, n := start, 0
	for ; n < len(dst) && line.since(start) < size; n++ {
		// An index with no digits is 0, and so out of range.
		c := line.skipBlanks()
		word := c.word()
		count := countDigits(word)
		row := firstDigits(word, count)
		if c = c.skip(count); count == 8 {
			row, c = c.longIndex(row)
		}
		if !isBlank(c.byte()) {
			break
		}

		c = c.skip(1).skipBlanks()
		word = c.word()
		count = countDigits(word)
		col := firstDigits(word, count)
		if c = c.skip(count); count == 8 {
			col, c = c.longIndex(col)
		}
		if row-1 >= uint64(shape.Rows) || col-1 >= uint64(shape.Cols) || !shape.Diagonals.Contains(int64(row-col)) {
			break
		}
		cell := &dst[n]
		cell.Row, cell.Col, cell.Val = int64(row-1), int64(col-1), 1

		var ok bool
		if !shape.Pattern {
			if !isBlank(c.byte()) {
				break
			}
			if cell.Val, c, ok = c.skip(1).skipBlanks().decimal(); !ok {
				break
			}
		}
		if c, ok = c.endLine(); !ok {
			break
		}
		line = c
	}
	l.advance(line.since(start))
	return n
}

// Numbers parses lines of one number into dst, and returns their count.
func (l *Lines) Numbers(dst []float64) int {
	start, size := cursorAt(l.ready), len(l.ready)
	line, n := start, 0
	for ; n < len(dst) && line.since(start) < size; n++ {
		v, c, ok := line.skipBlanks().decimal()
		if !ok {
			break
		}
		if c, ok = c.endLine(); !ok {
			break
		}
		dst[n], line = v, c
	}
	l.advance(line.since(start))
	return n
}

func (c cursor) skipBlanks() cursor {
	for c.byte() <= ' ' && isBlank(c.byte()) {
		c = c.skip(1)
	}
	return c
}

// longIndex finishes an index whose first eight digits are n. It gives 0 for
// one that may have overflowed.
func (c cursor) longIndex(n uint64) (uint64, cursor) {
	n, end := c.moreDigits(n)
	if 8+end.since(c) > maxDigits {
		return 0, end
	}
	return n, end
}

// endLine moves to the next line, if only blanks are left of this one. The byte
// after a CR is always in the window, since it decides where the line ends.
func (c cursor) endLine() (cursor, bool) {
	for {
		b := c.byte()
		c = c.skip(1)
		if b == '\n' || b == '\r' && c.byte() != '\n' {
			return c, true
		}
		if b != '\r' && !isBlank(b) {
			return c, false
		}
	}
}
