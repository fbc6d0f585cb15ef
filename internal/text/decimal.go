package text

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
)

// padding is how many readable bytes must follow the line end that stops a
// cursor, because digits are loaded eight at a time.
const padding = 32

// cursor is a place in text that has a line end and padding ahead of it, so
// that no load needs a bounds check.
type cursor struct{ p unsafe.Pointer }

func cursorAt(padded []byte) cursor { return cursor{unsafe.Pointer(unsafe.SliceData(padded))} }

func (c cursor) byte() byte             { return *(*byte)(c.p) }
func (c cursor) skip(n uint) cursor     { return cursor{unsafe.Add(c.p, n)} }
func (c cursor) since(start cursor) int { return int(uintptr(c.p) - uintptr(start.p)) }

// word returns the next eight bytes, with each digit turned into its value.
func (c cursor) word() uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(c.p)[:]) ^ 0x3030303030303030
}

// countDigits returns how many bytes at the start of a word are digits.
func countDigits(word uint64) uint {
	return uint(bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080)) / 8
}

// eightDigits returns the number that a word of digits spells. Each step joins
// neighbours: into pairs, fours and then all eight.
func eightDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// firstDigits returns the number that the first n bytes of a word spell.
func firstDigits(word uint64, n uint) uint64 {
	// A product shifts by 64 too, where a shift instruction would need a test.
	return eightDigits(word * alignDigits[n&15])
}

var (
	alignDigits = [16]uint64{0, 1 << 56, 1 << 48, 1 << 40, 1 << 32, 1 << 24, 1 << 16, 1 << 8, 1}
	smallPowers = [16]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
	signLength  = [256]uint8{'+': 1, '-': 1}
	signBit     = [256]uint8{'-': 1}
)

const (
	// maxDigits is how many digits always fit in a uint64.
	maxDigits = 19
	// exactDigits is how many always fit in a float64.
	exactDigits = 15
	// log2Of10 has 16 bits after the point.
	log2Of10 = 217706
)

// moreDigits appends to n the run of digits at c. It wraps on overflow.
func (c cursor) moreDigits(n uint64) (uint64, cursor) {
	for {
		word := c.word()
		count := countDigits(word)
		n, c = n*smallPowers[count&15]+firstDigits(word, count), c.skip(count)
		if count < 8 {
			return n, c
		}
	}
}

// decimal reads a number such as -1.25e3, and returns the place after it. It
// gives up on all that is rare: words, more than 19 significant digits, ties,
// subnormals and overflow. What varies at random from one number to the next
// (the signs, the count of digits) takes no branch.
func (c cursor) decimal() (v float64, end cursor, ok bool) { return c.decimalWith('.') }

// decimalWith is decimal for any decimal mark.
func (c cursor) decimalWith(point byte) (v float64, end cursor, ok bool) {
	sign := uint64(signBit[c.byte()]) << 63
	c = c.skip(uint(signLength[c.byte()]))
	start := c

	mantissa := uint64(c.byte() - '0')
	if mantissa <= 9 && c.skip(1).byte() == point {
		c = c.skip(1)
	} else {
		word := c.word()
		count := countDigits(word)
		mantissa, c = firstDigits(word, count), c.skip(count)
		if count == 8 {
			mantissa, c = c.moreDigits(mantissa)
		}
	}
	digits, power := c.since(start), 0

	if c.byte() == point {
		c = c.skip(1)
		word := c.word()
		count := countDigits(word)
		if count < 8 {
			mantissa = mantissa*smallPowers[count] + firstDigits(word, count)
		} else {
			second, third := c.skip(8).word(), c.skip(16).word()
			n2 := countDigits(second)
			n3 := countDigits(third) & -(n2 / 8)
			if n3 == 8 {
				return 0, c, false
			}
			mantissa = mantissa*1e8 + eightDigits(word)
			mantissa = mantissa*smallPowers[n2&15] + firstDigits(second, n2)
			mantissa = mantissa*smallPowers[n3&15] + firstDigits(third, n3)
			count = 8 + n2 + n3
		}
		c, digits, power = c.skip(count), digits+int(count), -int(count)
	} else if uint(digits-1) < exactDigits && c.byte()|0x21 != 'e' {
		return math.Float64frombits(sign | math.Float64bits(float64(int64(mantissa)))), c, true
	}
	if uint(digits-1) >= maxDigits && (digits == 0 || digits-start.leadingZeros(point) > maxDigits) {
		return 0, c, false
	}

	if c.byte()|0x21 == 'e' { // Any of e, E, d and D.
		c = c.skip(1)
		negative := -int(signBit[c.byte()])
		c = c.skip(uint(signLength[c.byte()]))
		// The count of digits here seldom varies, so a loop is predicted well.
		first, exponent := c, 0
		for ; c.byte()-'0' <= 9; c = c.skip(1) {
			exponent = exponent*10 + int(c.byte()-'0')
		}
		if uint(c.since(first)-1) >= 4 {
			return 0, c, false
		}
		power += exponent ^ negative - negative
	}

	if mantissa == 0 {
		return math.Float64frombits(sign), c, true
	}
	if uint(power-minPower) >= uint(len(powersOfTen)) {
		return 0, c, false
	}
	// Eisel and Lemire's method, on one word. Both the power and the product are
	// rounded down, so the true product lies in [product, product+2). That
	// settles the rounding unless a midpoint between two floats lies there too.
	zeros := bits.LeadingZeros64(mantissa)
	product, _ := bits.Mul64(mantissa<<(zeros&63), powersOfTen[power-minPower])
	top := product >> 63
	half := uint64(1<<9) << top
	exponent := uint64(power*log2Of10>>16-zeros+63+1022) + top
	if (product+1-half)&(2*half-1) <= 1 || exponent >= 2046 {
		return 0, c, false
	}
	// The leading bit adds the 1 that the exponent lacks, and so does a carry.
	return math.Float64frombits(sign | (exponent<<52 + (product>>(9+top)+1)>>1)), c, true
}

// leadingZeros counts the zeros before the first other digit of a number.
func (c cursor) leadingZeros(point byte) (n int) {
	for ; c.byte() == '0'; c = c.skip(1) {
		n++
	}
	if c.byte() == point {
		for c = c.skip(1); c.byte() == '0'; c = c.skip(1) {
			n++
		}
	}
	return n
}
