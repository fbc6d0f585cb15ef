package text

import (
	"cmp"
	"math"
	"math/bits"
)

// RowShape says which cells Numbers takes.
type RowShape struct {
	// Separator is a space for any run of blanks. Point is the decimal mark.
	Separator, Point byte
	// Width is the number of cells on a line. Empty ones may follow them.
	Width int
	// If Fills is set, a cell after the first that is empty or NA reads as Filler,
	// and is counted in Filled.
	Fills  bool
	Filler float64
	Filled int64
}

// Numbers parses cells into dst, from that in column col on and across lines.
// It stops before the first that is not an ordinary number, and returns the
// count and the column that is next.
func (p Pieces) Numbers(dst []float64, shape *RowShape, col int) (n, next int) {
	l, left := p.lines, shape.Width-col
	for ok := true; ok && n < len(dst) && len(l.ready) > 0; {
		var count int
		if size := l.cursorBytes(); size == 0 && len(dst)-n >= lanes && shape.suitsVectors() {
			count, left = l.vectorCells(dst[n:], shape, left)
		} else {
			count, left, ok = p.cursorCells(dst[n:], shape, left, cmp.Or(size, len(l.ready)))
		}
		n += count
	}
	return n, shape.Width - left
}

// suitsVectors reports whether the separator can be no part of a number.
func (s *RowShape) suitsVectors() bool {
	b := s.Separator
	return b != 0 && b-'0' > 9 && signLength[b] == 0 && b|0x21 != 'e' && b != s.Point
}

// vectorCells is Numbers for one stretch, with left cells to go on the line.
func (l *Lines) vectorCells(dst []float64, shape *RowShape, left int) (n, nextLeft int) {
	s, found := l.nextStretch(shape.Separator, len(dst))
	if shape.Separator != ' ' {
		s.skipPadding(l.ready, found)
	}
	s.decimals(l.ready, found, shape.Point)
	text, reread := cursorAt(l.ready), 0
	for n < found {
		count := s.endingIn(shape.Separator, n, min(found, n+left-1)) - n
		if n, left = n+count, left-count; n == found {
			break
		}
		v, c, filled, ok := s.values[n], text.skip(uint(s.at[n])), int64(0), true
		if cell := text.skip(uint(s.starts[n])); cell.byte() == shape.Separator && shape.Separator != ' ' && left < shape.Width {
			v, c, filled, ok = shape.Filler, cell, 1, shape.Fills
		} else if math.IsNaN(v) {
			reread++
			if v, c, ok = cell.decimalWith(shape.Point); !ok {
				v, c, filled, ok = shape.unusual(cell, left)
			}
		}
		if left > 1 && c.byte() == shape.Separator {
			c = c.skip(1)
		} else if ok {
			c, ok = shape.endCell(c, left == 1)
		}
		if !ok || c.since(text) != s.starts[n+1] {
			break
		}
		if left--; left == 0 {
			left = shape.Width
		}
		s.values[n], shape.Filled = v, shape.Filled+filled
		n++
	}
	copy(dst, s.values[:n])
	if l.endStretch(n, found); n == found && 2*reread > n {
		l.yieldToCursors()
	}
	return n, left
}

// cursorCells is Numbers for the cells that start in the next reach bytes. It
// reports whether it took all of those that fit in dst.
func (p Pieces) cursorCells(dst []float64, shape *RowShape, left, reach int) (n, nextLeft int, all bool) {
	start, size := cursorAt(p.lines.ready), len(p.lines.ready)
	cell := start
	for short := true; n < len(dst) && cell.since(start) < reach; n++ {
		if short {
			var count int
			count, cell, left = shape.shortNumbers(dst[n:], cell, reach-cell.since(start), left)
			if n += count; n == len(dst) {
				break
			}
		}
		v, c, ok := cell.decimalWith(shape.Point)
		short = c.since(cell) <= 8
		var filled int64
		if left > 1 && ok && c.byte() == shape.Separator {
			c = c.skip(1)
		} else {
			if !ok {
				v, c, filled, ok = shape.unusual(cell, left)
				short = short && c.since(cell) <= 3
			}
			if ok {
				c, ok = shape.endCell(c, left == 1)
			}
		}
		// What lies past the ready text is another span's, or incomplete.
		if !ok || c.since(start) > size {
			break
		}
		if left--; left == 0 {
			left = shape.Width
		}
		dst[n], cell, shape.Filled = v, c, shape.Filled+filled
	}
	p.Advance(cell.since(start))
	return n, left, n == len(dst) || cell.since(start) >= reach
}

var exactPowers = [16]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// shortNumbers is Numbers for bare cells of a sign and up to eight bytes, in the
// next size bytes. Their digits and their power of ten are exact floats, so one
// division rounds them right. Where the point is, if anywhere, takes no branch.
func (s *RowShape) shortNumbers(dst []float64, cell cursor, size, left int) (n int, next cursor, nextLeft int) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	start, points, separators := cell, ones*uint64(s.Point^'0'), ones*uint64(s.Separator^'0')
	for ; n < len(dst); n++ {
		// The next cell waits only for this one's end, so that is found by itself.
		ends := separators
		if left == 1 {
			ends = ones * ('\n' ^ '0')
		}
		first, second := cell.word()^ends, cell.skip(8).word()^ends
		span := uint(bits.TrailingZeros64((first-ones)&^first&highBits)) / 8
		span += uint(bits.TrailingZeros64((second-ones)&^second&highBits|1<<63)) / 8 & -(span / 8)

		negative := uint(signBit[cell.byte()])
		word := cell.skip(negative).word()
		others := (word + 0x7676767676767676 | word) & highBits
		// point is the high bit of the first byte that is no digit, if that is the mark.
		point := others & -others &^ ((word^points)&^highBits + 0x7f7f7f7f7f7f7f7f | word)
		length := uint(bits.TrailingZeros64(others^point)) / 8
		digits := length - uint((point|-point)>>63)
		if length+negative != span || cell.since(start)+int(span) >= size {
			break
		}
		switch {
		case digits > 0:
			word ^= (word ^ word>>8) & -(point >> 7)
			v := float64(int64(firstDigits(word, digits))) / exactPowers[(digits-uint(bits.TrailingZeros64(others))/8)&15]
			dst[n] = math.Float64frombits(math.Float64bits(v) | uint64(negative)<<63)
		case span == 0 && s.Fills && left < s.Width && s.Separator != ' ':
			dst[n] = s.Filler
			s.Filled++
		default:
			return n, cell, left
		}
		cell = cell.skip(span + 1)
		if left--; left == 0 {
			left = s.Width
		}
	}
	return n, cell, left
}

// unusual reads a cell that is padded, quoted, missing or NaN. It returns the
// place after what it read, and the number of cells that it filled.
func (s *RowShape) unusual(cell cursor, left int) (v float64, end cursor, filled int64, ok bool) {
	c := cell
	for c.byte() == ' ' || c.byte() == '\t' && s.Separator == ' ' {
		c = c.skip(1)
	}
	letters, fills := c.word()^zeroDigits, s.Fills && left < s.Width
	switch b := c.byte(); {
	case b == '"':
		v, c, ok = c.skip(1).decimalWith(s.Point)
		return v, c.skip(1), 0, ok && c.byte() == '"'
	case letters&0xffffff|0x202020 == 'n'|'a'<<8|'n'<<16:
		return math.NaN(), c.skip(3), 0, true
	case letters&0xffff == 'N'|'A'<<8:
		return s.Filler, c.skip(2), 1, fills
	case b == s.Separator || isLineEnd(b):
		return s.Filler, c, 1, fills && s.Separator != ' '
	case c == cell:
		return 0, c, 0, false
	}
	v, c, ok = c.decimalWith(s.Point)
	return v, c, 0, ok
}

// endCell moves past the padding and the separator, or the end of the line.
func (s *RowShape) endCell(c cursor, last bool) (cursor, bool) {
	if last {
		for c.byte() == s.Separator {
			c = c.skip(1)
		}
		return c.endLine()
	}
	if s.Separator == ' ' {
		return c.skip(1), isBlank(c.byte())
	}
	for c.byte() == ' ' {
		c = c.skip(1)
	}
	return c.skip(1), c.byte() == s.Separator
}
