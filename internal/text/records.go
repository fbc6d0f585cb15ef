package text

// The methods here parse runs of ordinary lines in one pass, straight from the
// window. Each stops before the first line that is anything else, which its
// caller then takes apart with Fields: so they never have to word an error.

// Numbers parses lines of one number into dst, and returns their count.
func (l *Lines) Numbers(dst []float64) int {
	if l.cursorBytes() == 0 {
		if n := l.vectorNumbers(dst); n > 0 {
			return n
		}
	}
	start, size := cursorAt(l.ready), l.cursorBytes()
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

// vectorNumbers is Numbers for one stretch.
func (l *Lines) vectorNumbers(dst []float64) int {
	s, found := l.nextStretch('\n', len(dst))
	s.skipPadding(l.ready, found)
	s.decimals(l.ready, found, '.')
	taken := copy(dst, s.values[:s.wholeLines(l.ready, found, nil)])
	l.endStretch(taken, found)
	return taken
}

// endRecord is endLine that passes any more fields, if it is told what separates them.
func (c cursor) endRecord(open *Separator) (cursor, bool) {
	if open != nil && open.has(c.byte()) {
		return c.nextLine(), true
	}
	return c.endLine()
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
