package text

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"unsafe"

	"github.com/mapmm/mapmm/blocks"
)

// AppendFloat appends the shortest digits that read back as v. NaN and Infinity
// are spelled as Java does, which is the only way that SystemDS reads.
func AppendFloat[T blocks.Float](dst []byte, v T) []byte {
	raw := math.Float64bits(float64(v))
	// margin is how close to a tie a decision may come: see shortest.
	dropped, least, margin := 0, -1022, uint64(8)
	if unsafe.Sizeof(v) == 4 {
		// This one also covers readers that round to float64 first.
		dropped, least, margin = 52-23, -126, 1<<37
	}
	fraction, exponent := raw&(1<<52-1), int(raw>>52&0x7ff)-1023
	switch {
	case raw == 0:
		return append(dst, '0')
	case uint(exponent) <= uint(52-dropped) && fraction<<((12+exponent)&127) == 0:
		if exponent < 26 {
			return appendWhole(dst, raw>>63, (1<<52|fraction)>>((52-exponent)&63))
		}
	case fraction != 0 && exponent >= least && exponent < 1024:
		// A power of two is left out because its neighbours are not equally far.
		if digits, power, ok := shortest((1<<52|fraction)>>dropped, exponent-52+dropped, margin); ok {
			if dropped > 0 {
				digits, power = digits*1e8, power-8
				if digits < 1e15 {
					digits, power = digits*10, power-1
				}
			}
			return appendDigits(dst, raw>>63, digits, power)
		}
	}
	return appendSlowly(dst, v)
}

// appendSlowly is AppendFloat by strconv, for any value.
func appendSlowly[T blocks.Float](dst []byte, v T) []byte {
	wide, narrow := float64(v), blocks.TypeOf[T]() == blocks.Float32
	size := math.Abs(wide)
	switch {
	case size >= 1 && size == math.Trunc(size) && (size <= 1<<24 || !narrow && size <= 1<<53):
		return strconv.AppendInt(dst, int64(wide), 10)
	case math.IsInf(wide, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(wide, -1):
		return append(dst, "-Infinity"...)
	case !narrow || math.IsNaN(wide):
		return strconv.AppendFloat(dst, wide, 'g', -1, 64)
	}
	// Most readers parse to float64 and round again, which can turn a float32's
	// shortest digits into its neighbour, as with 7.038531e-26.
	out := strconv.AppendFloat(dst, wide, 'g', -1, 32)
	for digits := 8; ; digits++ {
		if back, _ := ParseFloat(out[len(dst):]); T(back) == v {
			return out
		}
		out = strconv.AppendFloat(dst, wide, 'g', digits, 32)
	}
}

// log10Of2 has 20 bits after the point.
const log10Of2 = 315653

// shortest returns the decimal digits × 10^power, with the most trailing zeros,
// that rounds to mantissa × 2^exponent.
//
// As in Giulietti's Schubfach, the scale is such that floats are 1 to 10 apart.
// Then the answer is the one multiple of ten within half that gap, if there is
// one, and else the nearest integer. The arithmetic has 60 bits after the point
// and errs by under 4 units, so it gives up on what is within margin of a tie.
func shortest(mantissa uint64, exponent int, margin uint64) (digits uint64, power int, ok bool) {
	const one, ten = 1 << 60, 10 << 60
	power = exponent * log10Of2 >> 20
	index := uint(-power - minPower)
	if index >= uint(len(powersOfTen)) {
		return 0, 0, false
	}
	shift := uint(exponent+(-power*log2Of10>>16)+1) & 7
	whole, fraction := bits.Mul64(mantissa<<shift, powersOfTen[index])
	rest, _ := bits.Mul64(mantissa<<shift, powerRests[index])
	fraction, carry := bits.Add64(fraction, rest, 0)
	whole += carry

	tens := whole / 10 * 10
	above := (whole-tens)*one | fraction>>4
	halfGap := powersOfTen[index] >> ((5 - shift) & 63)
	if min(above-halfGap+margin, above+halfGap-ten+margin, fraction>>4-one/2+margin) <= 2*margin {
		return 0, 0, false
	}
	// The outcome is random, so masks choose it.
	_, down := bits.Sub64(above, halfGap, 0)
	_, up := bits.Sub64(ten, above+halfGap, 0)
	digits = whole + fraction>>63
	return digits ^ (digits^(tens+10*up))&-(down|up), power, true
}

// spread returns the eight digits of n, one in each byte, the first lowest.
func spread(n uint64) uint64 {
	high := n * 109951163 >> 40
	word := high | (n-high*1e4)<<32
	high = word * 10486 >> 20 & 0x0000007f0000007f
	word = high | (word-high*100)<<16
	high = word * 103 >> 10 & 0x000f000f000f000f
	return high | (word-high*10)<<8
}

const (
	zeroDigits = 0x3030303030303030
	// room is the most that a number and the stores past its end touch.
	room = 32
)

// signed makes room for a number, and returns dst with its sign and the room after that.
func signed(dst []byte, sign uint64) ([]byte, *[room]byte) {
	n := len(dst)
	dst = slices.Grow(dst, 1+room)[:n+1+room]
	dst[n] = '-'
	n += int(sign)
	return dst[:n], (*[room]byte)(dst[n:])
}

// appendWhole appends a number from 1 to 10^8 - 1.
func appendWhole(dst []byte, sign, n uint64) []byte {
	dst, out := signed(dst, sign)
	word := spread(n)
	zeros := bits.TrailingZeros64(word) / 8
	binary.LittleEndian.PutUint64(out[:], word>>(8*zeros&63)|zeroDigits)
	return dst[:len(dst)+8-zeros]
}

// appendDigits appends digits × 10^power as strconv's format 'g' does. There are
// 16 or 17 digits, and the number is not a whole one below a million.
func appendDigits(dst []byte, sign, digits uint64, power int) []byte {
	dst, out := signed(dst, sign)
	short := (digits - 1e16) >> 63
	digits, power = digits*(1+9*short), power+16-int(short)
	upper := digits / 1e8
	first := upper / 1e8
	middle, last := spread(upper-first*1e8), spread(digits-upper*1e8)
	count := 17 - bits.LeadingZeros64(last)/8
	if last == 0 {
		count -= bits.LeadingZeros64(middle) / 8
	}

	zeros, point, scientific := 0, 1, uint(power+4) >= 10
	if !scientific {
		negative := power >> 63
		zeros, point = -power&negative&7, 1+power&^negative
	}
	// All digits go where they belong after the point. The first word is then
	// written again, with the point in it.
	binary.LittleEndian.PutUint64(out[2+zeros:], middle|zeroDigits)
	binary.LittleEndian.PutUint64(out[10+zeros:], last|zeroDigits)
	head := (first | middle<<8) << (8 * zeros & 63)
	unit := uint64(1) << (8 * point & 63)
	head = head&(unit-1) | head&-unit<<8
	binary.LittleEndian.PutUint64(out[:], head^zeroDigits^('0'^'.')*unit)
	if !scientific {
		return dst[:len(dst)+1+zeros+count]
	}

	dst = append(dst[:len(dst)+count+min(count-1, 1)], 'e', '+')
	if power < 0 {
		dst[len(dst)-1], power = '-', -power
	}
	if power >= 100 {
		dst, power = append(dst, byte('0'+power/100)), power%100
	}
	return append(dst, byte('0'+power/10), byte('0'+power%10))
}
