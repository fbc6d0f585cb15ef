package text

import (
	"math/bits"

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
)

// TupleShape says which lines Tuples takes.
type TupleShape struct {
	Axes      []Axis
	Base      int64
	Separator Separator
	Valued    Valued
	// Open says that any fields after the value are ignored.
	Open bool
	// Convert, if set, may change or decline a value. It is also given the
	// 0-based index along the second axis, or 0 if there is none.
	Convert func(second int64, v float64) (float64, bool)
}

// Tuples parses lines of tuples into dst, and returns their count.
func (l *Lines) Tuples(dst []blocks.Cell[float64], shape *TupleShape) int {
	start, size := cursorAt(l.ready), len(l.ready)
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
		cell := &dst[n]
		cell.Row, cell.Col, cell.Val = row, col, 1

		ok := shape.Valued != WithValue
		switch b := c.byte(); {
		case b == '\n' && ok:
			line = c.skip(1)
			continue
		case !shape.Separator.has(b):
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
		if shape.Open && shape.Separator.has(c.byte()) {
			c = c.nextLine()
		} else if c, ok = c.endLine(); !ok {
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
		// Both line ends are below 14, and few other bytes are.
		word := c.word() ^ 0x3030303030303030
		low := (word - 0x0e0e0e0e0e0e0e0e) &^ word & 0x8080808080808080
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
