package text

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync"
	"unsafe"
)

// A cursor learns where a field starts only by reading the one before. The vector
// routines first find the starts in a stretch of text, and then read many fields
// at once. They take only the plainest ones, and cursors, their portable twins,
// read all that they decline.

const (
	// stretchFields is the most that are read at once. Their arrays fit the L1 cache.
	stretchFields = 128
	// lanes is the most that one instruction takes.
	lanes = 8
	// vectorMargin is how far the routines may read before and after the text.
	vectorMargin = 96

	// The bytes of a stretch double from leastReach for as long as all are taken.
	// After one that is not, cursors take a turn, which doubles in the same way
	// while stretches fail early. So little is read twice.
	leastReach, mostReach = 256, 64 << 10
	leastTurn, mostTurn   = 1 << 10, 32 << 10
)

// stretch is some fields, or lines, at the start of the ready text.
type stretch struct {
	// starts has room for all that the last 64 bytes may add.
	starts [1 + stretchFields + 64 + lanes]int
	// at is how far each has been read.
	at, rows, cols [stretchFields + lanes]int
	values         [stretchFields + lanes]float64
	// after is the byte that follows each value. It is 0 where a value is NaN.
	after [stretchFields + lanes]byte

	// The rest passes from one routine for decimals to the next. lengths is without
	// any exponent, and unmoved counts the digits after any point, or else all.
	lengths, digits, unmoved [stretchFields + lanes]uint32 //nolint:unused // Assembly uses it.
	// signs is the top of a value's bits, and powers is its place in vectorTables.
	signs, powers [stretchFields + lanes]uint32 //nolint:unused // Assembly uses it.
	// groups is 32 digits, by fours.
	groups [stretchFields + lanes][8]uint32 //nolint:unused // Assembly uses it.
}

// pace decides whose turn it is to read.
type pace struct {
	reach, turn int
	// cursorsUntil is the offset at which the vector routines try again.
	cursorsUntil int64
}

// cursorBytes returns how much of the ready text cursors should read next, if any.
func (l *Lines) cursorBytes() int {
	if !vectorized {
		return len(l.ready)
	}
	return int(min(max(0, l.cursorsUntil-l.offset), int64(len(l.ready))))
}

// nextStretch finds up to most fields that end in a separator or an LF. It returns
// their count, and their starts are followed by that of the next.
func (l *Lines) nextStretch(separator byte, most int) (s *stretch, n int) {
	s, most = &l.window.stretch, min(most, stretchFields)
	l.reach = min(max(2*l.reach, leastReach), mostReach)
	size := min(len(l.ready), l.reach)
	n = min(most, findStarts(unsafe.SliceData(l.ready), size, separator, &s.starts[1], most))
	for s.starts[n] > size {
		n--
	}
	copy(s.at[:], s.starts[:n])
	return s, n
}

// endStretch moves past the fields that were taken, of those that were found.
func (l *Lines) endStretch(taken, found int) {
	l.advance(l.window.stretch.starts[taken])
	if taken < max(found, 1) {
		l.yieldToCursors()
	}
}

func (l *Lines) yieldToCursors() {
	turn := leastTurn
	if l.reach <= leastTurn {
		turn = min(max(turn, 2*l.turn), mostTurn)
	}
	l.pace = pace{turn: turn, cursorsUntil: l.offset + int64(turn)}
}

// vectorAxis is an Axis, and what must follow an index along it.
type vectorAxis struct {
	base, size, rowStep, colStep int64
	// The byte after the digits, under mask, must equal one of these.
	mask  int64
	after [2]int64
}

// indices reads an index of up to eight digits in each of n lines, and the byte
// after it, which may be any if after is nil. It adds the steps, which are below
// 2^32, to the rows and columns. It returns how many lines come before one that fails.
func (s *stretch) indices(text []byte, n int, base int64, axis Axis, after *Separator) int {
	wanted := vectorAxis{base: base, size: axis.Size, rowStep: axis.RowStep, colStep: axis.ColStep}
	if after != nil {
		wanted.mask, wanted.after = 0xff, [2]int64{int64(after[0]), int64(after[1])}
	}
	*(*[lanes]int)(s.at[n:]) = [lanes]int{}
	return min(n, addIndices(unsafe.SliceData(text), &s.at[0], &s.rows[0], &s.cols[0], n, &wanted))
}

// decimals reads a number in each of n fields. The value
// is NaN unless it has at most 23 digits, a power of ten in the table, and is no tie.
//
// The digits are exactly the sum of two floats, and the power is within 2^-104 of
// one. So their product is known to 2^-100, which settles how it rounds unless a
// midpoint between two floats is within the margin of 2^-96.
func (s *stretch) decimals(text []byte, n int, point byte) {
	if n > 0 {
		measureDecimals(unsafe.SliceData(text), s, n, point)
		cutDecimals(unsafe.SliceData(text), s, n, tables())
		roundDecimals(s, n, tables())
	}
}

// skipPadding moves each of n fields past one space, if the first or the second has one.
func (s *stretch) skipPadding(text []byte, n int) {
	start := cursorAt(text)
	if n > 1 && (start.skip(uint(s.at[0])).byte() == ' ' || start.skip(uint(s.at[1])).byte() == ' ') {
		for i, at := range s.at[:n] {
			if start.skip(uint(at)).byte() == ' ' {
				s.at[i]++
			}
		}
	}
}

// endingIn returns the first position from one on, and at most another, whose value is not plainly followed by b.
func (s *stretch) endingIn(b byte, from, to int) int {
	for ; from < to; from += 8 {
		if other := binary.LittleEndian.Uint64(s.after[from:]) ^ 0x0101010101010101*uint64(b); other != 0 {
			return min(to, from+bits.TrailingZeros64(other)/8)
		}
	}
	return to
}

// wholeLines returns how many of n lines come before one that has no value, or
// goes on after it. It takes open as endRecord does.
func (s *stretch) wholeLines(text []byte, n int, open *Separator) int {
	start := cursorAt(text)
	for i := s.endingIn('\n', 0, n); i < n; i = s.endingIn('\n', i+1, n) {
		if math.IsNaN(s.values[i]) {
			return i
		}
		if c, ok := start.skip(uint(s.at[i])).endRecord(open); !ok || c.since(start) != s.starts[i+1] {
			return i
		}
	}
	return n
}

type vectorTables struct {
	// From byte n on, last selects the last n of 32 bytes, and a saturating
	// subtraction of digits turns those into their values and clears the others.
	last, digits [64]byte
	// powers[q+128] is 10^q.
	powers [256][2]float64
}

var tables = sync.OnceValue(func() *vectorTables {
	t := new(vectorTables)
	for i := range 32 {
		t.last[32+i], t.digits[i], t.digits[32+i] = 0xff, 0xff, '0'
	}
	for i := range t.powers {
		q := i - len(t.powers)/2
		lead, rest, exponent := powersOfTen[q-minPower], powerRests[q-minPower], q*log2Of10>>16
		t.powers[i] = [2]float64{math.Ldexp(float64(lead>>11), exponent-52), math.Ldexp(float64(lead<<53|rest>>11), exponent-116)}
	}
	return t
})
