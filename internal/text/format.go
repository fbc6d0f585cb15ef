package text

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/mapmm/mapmm/blocks"
)

// room is the most that a number, its separator and the stores past them touch.
const room = 32

// AppendFloat appends the shortest digits that read back as v. NaN and Infinity
// are spelled as Java does, which is the only way that SystemDS reads.
func AppendFloat[T blocks.Float](dst []byte, v T) []byte {
	var scratch [1]decimal
	dst = appendRun(dst, []T{v}, scratch[:])
	return dst[:len(dst)-1]
}

// AppendRows is AppendFloat for the cells of rows of some width, from that at
// position at on. Each is followed by sep or, at the end of its row, a newline.
func AppendRows[T blocks.Float](dst []byte, values []T, sep byte, at, width int64) []byte {
	var scratch [64]decimal
	start, count := len(dst), len(values)
	for left := width - at%max(1, width); len(values) > 0; {
		run := scratch[:min(len(values), len(scratch))]
		for i := range run {
			run[i].after = sep
		}
		for ; left <= int64(len(run)); left += width {
			run[left-1].after = '\n'
		}
		dst = reserve(dst, room*len(run), len(dst)-start, count-len(values), len(values))
		dst, values, left = appendRun(dst, values[:len(run)], run), values[len(run):], left-int64(len(run))
	}
	return dst
}

// reserve makes room for need bytes. If dst has to move, it also gets about enough
// for the items that are left, given that those done took some length.
func reserve(dst []byte, need, length, done, left int) []byte {
	if cap(dst)-len(dst) >= need {
		return dst
	}
	return slices.Grow(dst, need+(length+length/8)*left/max(1, done))
}

// appendRun takes two short loops, so that the processor works on several numbers at once.
func appendRun[T blocks.Float](dst []byte, values []T, decimals []decimal) []byte {
	fillQuads()
	shorten(decimals, values)
	for {
		dst = slices.Grow(dst, room*len(decimals))
		count, length := spell(dst[len(dst):cap(dst)], decimals)
		if dst = dst[:len(dst)+length]; count == len(decimals) {
			return dst
		}
		start := len(dst)
		dst = append(appendSlowly(dst, values[count]), decimals[count].after)
		decimals[count].length = uint8(len(dst) - start)
		values, decimals = values[count+1:], decimals[count+1:]
	}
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

// quads has the four digits of each index, one in each byte, the first lowest.
var quads [10000]uint32

var fillQuads = sync.OnceFunc(func() {
	for n := range uint32(len(quads)) {
		quads[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24
	}
})

// spread returns the digits of a number below 10^8, as quads does.
func spread(n uint64) uint64 {
	high := n * 109951163 >> 40
	return uint64(quads[high]) | uint64(quads[n-high*1e4])<<32
}

const zeroDigits = 0x3030303030303030

func put(at unsafe.Pointer, offset int, word uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(at, offset))[:], word)
}

// putWhole writes a number below 10^8, and returns the count of its digits.
func putWhole(at unsafe.Pointer, n uint64) int {
	word := spread(n)
	zeros := bits.TrailingZeros64(word|1<<56) / 8
	put(at, 0, word>>(8*zeros&63)|zeroDigits)
	return 8 - zeros
}

// spell writes decimals as strconv's format 'g' does, up to the first that is
// undecided. It returns their count and length. out has room for each.
func spell(out []byte, decimals []decimal) (count, length int) {
	start := unsafe.Pointer(unsafe.SliceData(out))
	for ; count < len(decimals) && decimals[count].form != undecided; count++ {
		d := &decimals[count]
		*(*byte)(unsafe.Add(start, length)) = '-'
		length += int(d.sign)
		at := unsafe.Add(start, length)
		if d.form == whole {
			end := putWhole(at, d.digits)
			*(*byte)(unsafe.Add(at, end)) = d.after
			length, d.length = length+end+1, d.sign+uint8(end+1)
			continue
		}

		upper := d.digits / 1e8
		first := upper * 1441151881 >> 57
		middle, last := spread(upper-first*1e8), spread(d.digits-upper*1e8)
		end := 18 - bits.LeadingZeros64(last)/8
		if last == 0 {
			end -= bits.LeadingZeros64(middle) / 8
		}
		// All digits go where they belong after the point. The first word is then
		// written again, with the point in it.
		place := &places[min(uint(d.power+4), uint(len(places)-1))]
		put(at, place.zeros+2, middle|zeroDigits)
		put(at, place.zeros+10, last|zeroDigits)
		head := (first | middle<<8) * place.shift
		put(at, 0, (head+head&place.afterPoint*255)^place.text)
		if end += place.zeros; uint(d.power+4) >= uint(len(places)-1) {
			if end == 2 {
				end = 1 // One digit takes no point.
			}
			sign, power := uint64('+'), int(d.power)
			if power < 0 {
				sign, power = '-', -power
			}
			digits := 2 + min(power/100, 1)
			put(at, end, 'e'|sign<<8|uint64(quads[power]|0x30303030)>>(32-8*digits)<<16)
			end += 2 + digits
		}
		*(*byte)(unsafe.Add(at, end)) = d.after
		length, d.length = length+end+1, d.sign+uint8(end+1)
	}
	return count, length
}

// place is how the first eight bytes of a number are made from its digits.
type place struct {
	// zeros come before the digits, which a product with shift moves past them.
	zeros int
	shift uint64
	// The bytes in afterPoint move by one more, and text makes characters of all.
	afterPoint, text uint64
}

// places is for a first digit worth 10^-4 to 10^5, and then for any with an exponent.
var places = func() (table [11]place) {
	for i := range table {
		power := (i - 4) % 6
		zeros, unit := max(0, -power), uint64(1)<<(8*(1+max(0, power)))
		table[i] = place{zeros, 1 << (8 * zeros), -unit, zeroDigits ^ ('0'^'.')*unit}
	}
	return table
}()
