package text

import (
	"math"
	"math/bits"
	"slices"

	"github.com/mapmm/mapmm/blocks"
)

// Like those in records.go, the methods here take runs of ordinary lines and
// leave any other line to their caller. A tuple is some indices and a value.

// Separator is the bytes that may follow a field, before any blanks.
type Separator [2]byte

// Blanks is the Separator of fields that have only spaces and tabs between them.
var Blanks = Separator{' ', '\t'}

// Axis is one index of a tuple.
type Axis struct {
	Size int64
	// RowStep and ColStep are what each step along the axis adds to a cell's place.
	RowStep, ColStep int64
}

// Valued says whether a value follows the indices.
type Valued int

// A tuple with no value, or with an ignored one, is a cell of 1.
const (
	WithValue Valued = iota
	OptionalValue
	IgnoredValue
	NoValue
)

// TupleShape says which lines Tuples takes.
type TupleShape struct {
	Axes      []Axis
	Base      int64
	Separator Separator
	Valued    Valued
	// Diagonals, if set, is the range of row - column.
	Diagonals *blocks.Range
	// Open says that any fields after the value are ignored.
	Open bool
	// Convert, if set, may change or decline a value. It is also given the
	// 0-based index along the second axis, or 0 if there is none.
	Convert func(second int64, v float64) (float64, bool)
}

// Tuples parses lines of tuples into dst, and returns their count.
func (l *Lines) Tuples(dst []blocks.Cell[float64], shape *TupleShape) int {
	size := l.cursorBytes()
	if !shape.suitsVectors() {
		size = len(l.ready)
	} else if size == 0 {
		if n := l.vectorTuples(dst, shape); n > 0 {
			return n
		}
		size = l.cursorBytes()
	}
	return l.cursorTuples(dst, shape, size)
}

func (s *TupleShape) suitsVectors() bool {
	return s.Convert == nil && !slices.ContainsFunc(s.Axes, func(a Axis) bool { return a.RowStep|a.ColStep > math.MaxUint32 })
}

// vectorTuples is Tuples for one stretch.
func (l *Lines) vectorTuples(dst []blocks.Cell[float64], shape *TupleShape) int {
	s, found := l.nextStretch('\n', len(dst))
	clear(s.rows[:found])
	clear(s.cols[:found])
	n, last := found, len(shape.Axes)-1
	for _, axis := range shape.Axes[:last] {
		n = s.indices(l.ready, n, shape.Base, axis, &shape.Separator)
	}
	if n == 0 {
		l.endStretch(0, found)
		return 0
	}
	// The first line shows whether they have values.
	text := cursorAt(l.ready)
	_, end := text.skip(uint(s.at[0])).moreDigits(0)
	valued := shape.Valued == WithValue || shape.Valued == OptionalValue && shape.Separator.has(end.byte())
	if valued {
		n = s.indices(l.ready, n, shape.Base, shape.Axes[last], &shape.Separator)
		s.skipPadding(l.ready, n)
		s.decimals(l.ready, n, '.')
	} else {
		n = s.indices(l.ready, n, shape.Base, shape.Axes[last], nil)
		for i, at := range s.at[:n] {
			s.at[i], s.values[i], s.after[i] = at-1, 1, text.skip(uint(at-1)).byte()
		}
	}
	taken := s.wholeLines(l.ready, n, shape.openAfter(valued))
	s.cells(dst[:taken])
	if shape.Diagonals != nil {
		if stray := slices.IndexFunc(dst[:taken], func(c blocks.Cell[float64]) bool { return !shape.Diagonals.Contains(c.Row - c.Col) }); stray >= 0 {
			taken = stray
		}
	}
	l.endStretch(taken, found)
	return taken
}

//go:noinline
func (s *stretch) cells(dst []blocks.Cell[float64]) {
	for i := range dst[:min(len(dst), stretchFields)] {
		dst[i] = blocks.Cell[float64]{Row: int64(s.rows[i]), Col: int64(s.cols[i]), Val: s.values[i]}
	}
}

// openAfter returns the separator if more fields may follow a value, or the indices of a line with none.
func (s *TupleShape) openAfter(value bool) *Separator {
	if s.Valued == IgnoredValue || s.Open && value {
		return &s.Separator
	}
	return nil
}

// cursorTuples is Tuples for the lines that start in the next size bytes.
func (l *Lines) cursorTuples(dst []blocks.Cell[float64], shape *TupleShape, size int) int {
	start := cursorAt(l.ready)
	line, n := start, 0
lines:
	for ; n < len(dst) && line.since(start) < size; n++ {
		var row, col, second int64
		c := line
		for i := 0; ; {
			c = c.skipBlanks()
			word := c.word()
			count := countDigits(word)
			index := firstDigits(word, count)
			if c = c.skip(count); count-1 >= 7 {
				if index, c = c.rareIndex(index, count); index == 0 {
					break lines
				}
			}
			axis := &shape.Axes[i]
			if index -= uint64(shape.Base); index >= uint64(axis.Size) {
				break lines
			}
			row, col = row+int64(index)*axis.RowStep, col+int64(index)*axis.ColStep
			if i == 1 {
				second = int64(index)
			}
			if i++; i == len(shape.Axes) {
				break
			}
			if !shape.Separator.has(c.byte()) {
				break lines
			}
			c = c.skip(1)
		}
		if shape.Diagonals != nil && !shape.Diagonals.Contains(row-col) {
			break
		}
		cell := &dst[n]
		cell.Row, cell.Col, cell.Val = row, col, 1

		ok := shape.Valued != WithValue
		switch b := c.byte(); {
		case b == '\n' && ok:
			line = c.skip(1)
			continue
		case !shape.Separator.has(b), shape.Valued == NoValue:
		case shape.Valued == IgnoredValue:
			line = c.nextLine()
			continue
		default:
			// Counts and ratings need no rounding.
			next := c.skip(1).skipBlanks()
			word := next.word()
			if count := countDigits(word); count > 0 && next.skip(count).byte() == '\n' {
				cell.Val, c, ok = float64(int64(firstDigits(word, count))), next.skip(count), true
			} else if !isLineEnd(next.byte()) {
				cell.Val, c, ok = next.decimal()
			}
		}
		if ok && shape.Convert != nil {
			cell.Val, ok = shape.Convert(second, cell.Val)
		}
		if !ok {
			break
		}
		if c, ok = c.endRecord(shape.openAfter(true)); !ok {
			break
		}
		line = c
	}
	l.advance(line.since(start))
	return n
}

func (s *Separator) has(b byte) bool { return b == s[0] || b == s[1] }

// rareIndex finishes an index of which count digits, none or eight, were read as
// n. It gives 0 for one that has no digits or is above the largest dimension.
func (c cursor) rareIndex(n uint64, count uint) (uint64, cursor) {
	if count == 0 {
		return 0, c
	}
	if n, c = c.longIndex(n); n > blocks.MaxDimension {
		return 0, c
	}
	return n, c
}

// nextLine moves to the next line, whatever is left of this one.
func (c cursor) nextLine() cursor {
	for {
		low := lowBytes(c.word() ^ zeroDigits)
		if low == 0 {
			c = c.skip(8)
			continue
		}
		c = c.skip(uint(bits.TrailingZeros64(low)) / 8)
		b := c.byte()
		if c = c.skip(1); b == '\n' || b == '\r' && c.byte() != '\n' {
			return c
		}
	}
}
