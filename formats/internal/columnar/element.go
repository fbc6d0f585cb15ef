package columnar

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/text"
)

// Kind is a family of types.
type Kind uint8

// The kinds from Bool to Decimal are numbers. Later ones can serve as ids.
const (
	Other Kind = iota
	Bool
	Int
	Uint
	Float
	Decimal
	Text
	UUID
	// Date counts days from 1970.
	Date
	// Timestamp counts from 1970 or, in 12 bytes, is nanoseconds and a Julian day.
	Timestamp
)

const (
	// MaxDecimalSize is the bytes of the widest decimal, which has 76 digits.
	MaxDecimalSize = 32
	// MaxFixedSize bounds any value of a fixed size, so that a run of them is small.
	MaxFixedSize = 256
)

// Element is the type of a value.
type Element struct {
	Kind Kind
	// Size is in bytes, or 0 if it varies. A Bool has a byte to itself.
	Size int
	// Scale is the digits after the point, in a Decimal or in a Timestamp's seconds.
	Scale int
	// BigEndian is for decimals. All else is little-endian.
	BigEndian bool
}

// IsNumber reports whether values of the type can be cells of a matrix.
func (e Element) IsNumber() bool { return e.Kind >= Bool && e.Kind <= Decimal }

func (e Element) is(kind Kind, size int) bool { return e.Kind == kind && e.Size == size }

func isStoredAs[T blocks.Float](e Element) bool { return e.is(Float, int(blocks.TypeOf[T]().Size())) }

// DType returns NumPy's equal of a number that is not a Decimal.
func (e Element) DType() ndarray.DType {
	kinds := [...]ndarray.Kind{Bool: ndarray.Bool, Int: ndarray.Int, Uint: ndarray.Uint, Float: ndarray.Float}
	return ndarray.DType{Kind: kinds[e.Kind], Size: int64(e.Size)}
}

// floats fills dst with a run of numbers, and returns how many are null.
func floats[T blocks.Float](e Element, dst []T, run Run, missing T) (nulls int) {
	nulls = bytes.Count(run.Present, []byte{0})
	values := dst[:run.Len-nulls]
	switch {
	case isStoredAs[T](e):
		copy(values, memory.View[T](run.Values))
	case e.Kind != Decimal:
		ndarray.Decode(e.DType(), run.Values, values)
	default:
		for i := range values {
			size := len(run.Values) / len(values)
			values[i] = T(e.decimal(run.Values[i*size:][:size]))
		}
	}
	for i, next := run.Len-1, len(values)-1; i > next; i-- {
		if run.Present[i] == 0 {
			dst[i] = missing
		} else {
			dst[i] = values[next]
			next--
		}
	}
	return nulls
}

// decimal returns the nearest float64, which is what the same digits give in a text file.
func (e Element) decimal(value []byte) float64 {
	// Where both sides of the division are exact, its one rounding is the right one.
	if n, fits := e.integer(value); fits && -1<<53 <= n && n <= 1<<53 && e.Scale >= 0 && e.Scale <= 22 {
		return float64(n) / math.Pow10(e.Scale)
	}
	var digits [96]byte
	v, _ := text.ParseFloat(strconv.AppendInt(append(e.appendInteger(digits[:0], value), 'e'), -int64(e.Scale), 10))
	return v
}

// integer reads two's complement of any length.
func (e Element) integer(value []byte) (n int64, fits bool) {
	for i := range value {
		b := value[i]
		if !e.BigEndian {
			b = value[len(value)-1-i]
		}
		switch {
		case i == 0:
			n = int64(int8(b))
		case n<<8>>8 != n:
			return 0, false
		default:
			n = n<<8 | int64(b)
		}
	}
	return n, true
}

func (e Element) appendInteger(dst, value []byte) []byte {
	if n, fits := e.integer(value); fits {
		return strconv.AppendInt(dst, n, 10)
	}
	if !e.BigEndian {
		value = slices.Clone(value)
		slices.Reverse(value)
	}
	n := new(big.Int).SetBytes(value)
	if int8(value[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
	}
	return n.Append(dst, 10)
}

// appendName appends a value as the text of an id. Integers keep all their digits.
func (e Element) appendName(dst, value []byte) []byte {
	switch {
	case e.Kind == Text:
		return append(dst, value...)
	case e.Kind == UUID:
		return fmt.Appendf(dst, "%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:])
	case e.Kind == Bool:
		return strconv.AppendBool(dst, value[0] != 0)
	case e.Kind == Int, e.Kind == Decimal && e.Scale == 0:
		return e.appendInteger(dst, value)
	case e.Kind == Uint:
		var wide [8]byte
		copy(wide[:], value)
		return strconv.AppendUint(dst, binary.LittleEndian.Uint64(wide[:]), 10)
	case e.Kind == Date:
		days, _ := e.integer(value)
		return time.Unix(days*secondsInDay, 0).UTC().AppendFormat(dst, time.DateOnly)
	case e.Kind == Timestamp:
		return e.time(value).UTC().AppendFormat(dst, time.DateTime+".999999999")
	}
	var v [1]float64
	if floats(e, v[:], Run{Len: 1, Values: value}, 0); e.is(Float, 4) {
		return text.AppendFloat(dst, float32(v[0]))
	}
	return text.AppendFloat(dst, v[0])
}

const secondsInDay = 24 * 60 * 60

func (e Element) time(value []byte) time.Time {
	ticks, _ := e.integer(value[:8])
	if e.Size == 12 {
		const julianDayOf1970 = 2440588
		day, _ := e.integer(value[8:])
		return time.Unix((day-julianDayOf1970)*secondsInDay, ticks)
	}
	inSecond := int64(math.Pow10(e.Scale))
	return time.Unix(ticks/inSecond, ticks%inSecond*(1e9/inSecond))
}
