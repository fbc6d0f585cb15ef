package thin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/mapmm/mapmm/internal/text"
)

// Number returns the nearest float64.
func (v Value) Number() (float64, error) {
	if !v.IsNumber() {
		return 0, fmt.Errorf("expected a number, found the type %s", v.Kind)
	}
	r := v.reader()
	if v.code == codeDecimal {
		return r.decimal(), r.err
	}
	return numberOf(v.code, r.fixed(int(sizes[v.code]))), r.err
}

// Whole returns a number that has no fraction. Node.js stores even keys as doubles.
func (v Value) Whole() (int64, error) {
	if v.code == codeLong {
		r := v.reader()
		return r.int64(), r.err
	}
	x, err := v.Number()
	if err == nil && (x != math.Trunc(x) || math.Abs(x) >= 1<<53) {
		err = fmt.Errorf("expected a whole number below 2^53, found %v", x)
	}
	return int64(x), err
}

func numberOf(c code, bytes []byte) float64 {
	switch c {
	case codeDouble:
		return math.Float64frombits(le.Uint64(bytes))
	case codeFloat:
		return float64(math.Float32frombits(le.Uint32(bytes)))
	case codeLong:
		return float64(int64(le.Uint64(bytes)))
	case codeInt:
		return float64(int32(le.Uint32(bytes)))
	case codeShort:
		return float64(int16(le.Uint16(bytes)))
	case codeBool:
		return float64(min(bytes[0], 1))
	}
	return float64(int8(bytes[0]))
}

// decimal gives what the same digits give in a text file.
func (r *reader) decimal() float64 {
	const longest, signBit = 1 << 10, 0x80
	scale, bytes := r.int32(), r.take(r.count(1))
	if len(bytes) == 0 || len(bytes) > longest {
		r.fail("a decimal has %d bytes", len(bytes))
		return 0
	}
	n := new(big.Int).SetBytes(bytes)
	if bytes[0]&signBit != 0 {
		n.Neg(n.SetBit(n, 8*len(bytes)-1, 0))
	}
	x, _ := text.ParseFloat(strconv.AppendInt(append(n.Append(nil, 10), 'e'), -int64(scale), 10))
	return x
}

// List is the numbers of an array or a list, which are read a part at a time.
type List struct {
	Len    int
	packed code
	rest   reader
}

// List starts to read a value for which IsList holds.
func (v Value) List() (List, error) {
	l, ordered := List{packed: v.code.element(), rest: v.reader()}, true
	switch {
	case !v.IsList():
		return l, fmt.Errorf("expected a list of numbers, found the type %s", v.Kind)
	case l.packed != 0:
		l.Len = l.rest.count(int(sizes[l.packed]))
	default:
		l.Len, ordered = l.rest.container(v.code)
	}
	if !ordered {
		return l, errors.New("expected a list of numbers, found a set, which has no order")
	}
	return l, l.rest.err
}

// Read fills dst with the next numbers, and returns how many were null and became missing.
func (l *List) Read(dst []float64, missing float64) (nulls int64, err error) {
	if l.packed != 0 {
		unpack(dst, l.packed, l.rest.take(len(dst)*int(sizes[l.packed])))
		return 0, l.rest.err
	}
	for i := 0; i < len(dst) && err == nil && l.rest.err == nil; i++ {
		if v := l.rest.value(); v.IsNull() {
			dst[i], nulls = missing, nulls+1
		} else {
			dst[i], err = v.Number()
		}
	}
	return nulls, cmp.Or(l.rest.err, err)
}

func unpack(dst []float64, c code, bytes []byte) {
	switch size := int(sizes[c]); c {
	case codeDouble:
		for i := range len(bytes) / 8 {
			dst[i] = math.Float64frombits(le.Uint64(bytes[8*i:]))
		}
	case codeFloat:
		for i := range len(bytes) / 4 {
			dst[i] = float64(math.Float32frombits(le.Uint32(bytes[4*i:])))
		}
	default:
		for i := range len(bytes) / size {
			dst[i] = numberOf(c, bytes[size*i:])
		}
	}
}
