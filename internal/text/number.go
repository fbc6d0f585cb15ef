package text

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// maxNumber is the longest spelling that is read. The exact value of any
// float64 takes under 1,100 bytes.
const maxNumber = 4096

// ParseFloat returns the number that field spells, to the same bits as strconv.
// It also takes Fortran's 1.0D+00 and a signed nan, and gives an infinity past
// the range of float64. It takes neither hexadecimal nor underscores.
func ParseFloat(field []byte) (v float64, ok bool) {
	const longest = 31
	var padded [longest + 1 + padding]byte
	if len(field) <= longest {
		copy(padded[:], field)
		start := cursorAt(padded[:])
		if v, end, ok := start.decimal(); ok {
			return v, end.since(start) == len(field)
		}
	}
	if len(field) > maxNumber || bytes.ContainsAny(field, "xX_") {
		return 0, false
	}
	spelling := append(padded[:0], field...)
	if i := bytes.IndexAny(spelling, "dD"); i >= 0 {
		spelling[i] = 'e'
	}
	if len(field) == len("-nan") && signLength[field[0]] == 1 && bytes.EqualFold(field[1:], []byte("nan")) {
		return math.NaN(), true
	}
	v, err := strconv.ParseFloat(string(spelling), 64)
	return v, err == nil || errors.Is(err, strconv.ErrRange)
}

// ParseWhole returns the whole number that field spells. Tools that know only
// floats write 3 as 3.0 or 3e+00, which count for as long as they are exact.
func ParseWhole(field []byte) (n int64, ok bool) {
	if len(field) > maxNumber {
		return 0, false
	}
	if n, err := strconv.ParseInt(string(field), 10, 64); err == nil {
		return n, true
	}
	if v, ok := ParseFloat(field); ok && math.Abs(v) < 1<<53 && v == math.Trunc(v) {
		return int64(v), true
	}
	return 0, false
}
