package text

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/mapmm/mapmm/blocks"
)

// decimal is a number that is ready to be spelled.
type decimal struct {
	digits uint64
	// power is the power of ten that the first of 17 digits is worth.
	power int32
	sign  uint8
	form  form
	// after is the byte that follows the number, and length that of both once spelled.
	after, length byte
}

type form uint8

const (
	undecided form = iota // It is left to strconv.
	whole                 // digits is the number, and below 10^8.
	seventeen             // digits has 17 digits, with as many zeros at the end as can be.
)

// log10Of2 has 20 bits after the point.
const log10Of2 = 315653

// shorten finds the shortest digits that round to each value.
//
// As in Giulietti's Schubfach, a value is scaled so that floats are 1 to 10 apart.
// The answer is then the one multiple of ten within half that gap, if there is
// one, and else the nearest integer. The arithmetic has 60 bits after the point
// and errs by under 4 units, so it gives up on what is within a margin of a tie.
func shorten[T blocks.Float](dst []decimal, values []T) {
	const one, ten = 1 << 60, 10 << 60
	// Below the least exponent, floats are subnormal or the table of powers ends.
	dropped, least, margin := 0, -970, uint64(8)
	if unsafe.Sizeof(T(0)) == 4 {
		// This margin also covers readers that round to float64 first.
		dropped, least, margin = 52-23, -126, 1<<37
	}
	dst = dst[:len(values)]
	for i, v := range values {
		d, raw := &dst[i], math.Float64bits(float64(v))
		mantissa, exponent := 1<<52|raw&(1<<52-1), int(raw>>52&0x7ff)-1023
		d.sign, d.form = uint8(raw>>63), undecided
		// With no low bits, it may be whole. Or it is a power of two, whose neighbours are not equally far.
		if zeros := bits.TrailingZeros64(mantissa); zeros+exponent >= 52 || zeros == 52 || exponent < least {
			switch {
			case raw<<1 == 0:
				d.digits, d.form = 0, whole
				continue
			case exponent >= 0 && exponent <= min(25, 52-dropped):
				d.digits, d.form = mantissa>>((52-exponent)&63), whole
				continue
			case exponent <= 52-dropped || exponent == 1024 || zeros == 52:
				continue
			}
		}

		exponent += dropped - 52
		power := exponent * log10Of2 >> 20
		shift := uint(exponent+(-power*log2Of10>>16)+1) & 7
		mantissa = mantissa >> dropped << shift
		scale := powersOfTen[-power-minPower]
		rest, _ := bits.Mul64(mantissa, powerRests[-power-minPower])
		integer, fraction := bits.Mul64(mantissa, scale)
		fraction, carry := bits.Add64(fraction, rest, 0)
		integer += carry

		tens := integer / 10 * 10
		above, halfGap := (integer-tens)*one|fraction>>4, scale>>((5-shift)&63)
		below, beyond := above-halfGap, ten-above-halfGap
		if below+margin <= 2*margin || beyond+margin <= 2*margin || fraction>>4-one/2+margin <= 2*margin {
			continue
		}
		// The outcome is random, so it takes no branch.
		_, down := bits.Sub64(above, halfGap, 0)
		_, up := bits.Sub64(ten, above+halfGap, 0)
		digits := integer + fraction>>63
		digits ^= (digits ^ (tens + 10*up)) & -(down | up)
		if dropped > 0 {
			short := (digits - 1e7) >> 63
			digits, power = digits*(1e8+9e8*short), power-8-int(short)
		}
		short := (digits - 1e16) >> 63
		d.digits, d.power, d.form = digits*(1+9*short), int32(power+16-int(short)), seventeen
	}
}
