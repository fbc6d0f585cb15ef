package text

import (
	"bytes"
	"math"
	"math/bits"
)

const (
	// skimStreams is how many places are read at once. Each field's place depends on
	// the one before, so one stream leaves the processor half idle.
	skimStreams = 4
	skimBytes   = 16 << 10
	// maxSkimmed is the most indices on a line that is skimmed.
	maxSkimmed = 8
)

// LargestIndices passes lines that start with as many indices as largest has,
// none of them 0 unless zeros, and raises largest to them. It reports whether
// there was such a line. It does not look at what follows the indices.
func (l *Lines) LargestIndices(largest []int64, separator Separator, zeros bool) bool {
	least := uint64(1)
	if zeros {
		least = 0
	}
	if l.cursorBytes() == 0 && l.vectorIndices(largest, separator, int64(least)) || !vectorized && l.skimIndices(largest, separator, zeros) {
		return true
	}
	start, size := cursorAt(l.ready), min(l.cursorBytes(), skimBytes)
	line := start
lines:
	for line.since(start) < size {
		c := line
		for i := range largest {
			c = c.skipBlanks()
			word := c.word()
			count := countDigits(word)
			index := firstDigits(word, count)
			if c = c.skip(count); count-1 >= 7 {
				if index, c = c.rareIndex(index, count); index == 0 {
					break lines
				}
			}
			if index < least || !separator.has(c.byte()) {
				break lines
			}
			if int64(index) > largest[i] {
				largest[i] = int64(index)
			}
			c = c.skip(1)
		}
		line = c.nextLine()
	}
	l.advance(line.since(start))
	return line != start
}

// vectorIndices is LargestIndices for one stretch. If a line is declined, it passes none.
func (l *Lines) vectorIndices(largest []int64, separator Separator, least int64) bool {
	s, found := l.nextStretch('\n', stretchFields)
	n := found
	if lines := l.ready[:s.starts[n]]; bytes.IndexByte(lines, '\r') >= 0 && bytes.Count(lines, []byte("\r")) != bytes.Count(lines, []byte("\r\n")) {
		n = 0 // A lone CR ends a line too.
	}
	for i := 0; i < len(largest) && n > 0; i++ {
		clear(s.rows[:n])
		if s.indices(l.ready, n, least, Axis{Size: math.MaxUint32, RowStep: 1}, &separator) < n {
			n = 0
		}
		// What a line that is not passed has raised, it will raise again or be an error.
		for _, index := range s.rows[:n] {
			if int64(index)+least > largest[i] {
				largest[i] = int64(index) + least
			}
		}
	}
	l.endStretch(n, found)
	return n > 0
}

// skimIndices is LargestIndices for about skimBytes of the plainest lines, with one
// byte between indices of up to eight digits. If there is any other, it passes none.
func (l *Lines) skimIndices(largest []int64, separator Separator, zeros bool) bool {
	start, size := cursorAt(l.ready), len(l.ready)
	// Streams keep step, so some run on past their share, which does no harm.
	share := min(size-size/8, skimBytes) / skimStreams
	if share < 64 || len(largest) > maxSkimmed {
		return false
	}
	streams := [skimStreams]cursor{start}
	for s := 1; s < skimStreams; s++ {
		streams[s] = start.skip(uint(s * share)).nextLine()
	}
	// Digits in the order of their weight compare as their numbers do.
	var highest [maxSkimmed]uint64
	for behind := true; behind; {
		for _, c := range streams {
			if c.since(start) >= size {
				return false
			}
		}
		for i := range highest[:len(largest)] {
			for s := range streams {
				word := streams[s].word()
				count := countDigits(word)
				c := streams[s].skip(count)
				if digits := bits.ReverseBytes64(word * alignDigits[count&15]); digits-1 >= highest[i] {
					if count == 0 || digits == 0 && !zeros {
						return false
					}
					highest[i] = max(highest[i], digits)
				}
				if !separator.has(c.byte()) {
					return false
				}
				streams[s] = c.skip(1)
			}
		}
		behind = false
		for s := range streams {
			streams[s] = streams[s].nextLine()
			behind = behind || streams[s].since(start) <= (s+1)*share
		}
	}
	for i := range largest {
		largest[i] = max(largest[i], int64(eightDigits(bits.ReverseBytes64(highest[i]))))
	}
	l.advance(streams[skimStreams-1].since(start))
	return true
}
