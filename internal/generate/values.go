package generate

import (
	"fmt"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// stream is the SplitMix64 sequence of a seed. Unlike the generators of
// math/rand, it can be entered at any position.
type stream uint64

func (s stream) at(i uint64) uint64 {
	z := uint64(s) + (i+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// values is a formats.Array of odd multiples of step between -1 and 1. They are
// exact in their type, so nothing rounds to 1, and none is zero.
type values struct {
	bits   stream
	length int64
	// drop is the number of random bits that the type cannot hold.
	drop uint
	step float64
}

func newValues(bits stream, length int64, t blocks.Type) values {
	precision := 53
	if t == blocks.Float32 {
		precision = 24
	}
	return values{bits: bits, length: length, drop: uint(63 - precision), step: math.Ldexp(1, -precision)}
}

func (v values) at(i int64) float64 {
	return float64(int64(v.bits.at(uint64(i)))>>(v.drop&63)|1) * v.step
}

func (v values) Len() int64                                { return v.length }
func (v values) ReadFloat32(at int64, dst []float32) error { return fill(v, at, dst) }
func (v values) ReadFloat64(at int64, dst []float64) error { return fill(v, at, dst) }
func (v values) ReadInt64(at int64, dst []int64) error     { return fill(v, at, dst) }

func fill[T formats.Number](v values, at int64, dst []T) error {
	if at < 0 || int64(len(dst)) > v.length-at {
		return fmt.Errorf("cannot read %d random values from position %d of %d", len(dst), at, v.length)
	}
	for i := range dst {
		dst[i] = T(v.at(at + int64(i)))
	}
	return nil
}

// dense is a formats.DenseSource.
type dense struct {
	matrix
	values values
}

func (d dense) Dense() (formats.Array, int64) { return d.values, d.info.Cols }
