package formats

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
)

// Array is a flat run of numbers. Each method fills dst with the numbers from
// position at on, converted, or fails. They are safe for concurrent use.
type Array interface {
	Len() int64
	ReadFloat32(at int64, dst []float32) error
	ReadFloat64(at int64, dst []float64) error
	ReadInt64(at int64, dst []int64) error
}

// ReadValues calls the method of a that reads T.
func ReadValues[T blocks.Float](a Array, at int64, dst []T) error {
	if narrow, ok := any(dst).([]float32); ok {
		return a.ReadFloat32(at, narrow)
	}
	return a.ReadFloat64(at, any(dst).([]float64))
}

// Number is the set of types that a Slice holds.
type Number interface {
	blocks.Float | int | int32 | int64
}

// Slice is an Array in memory. The engine uses it without a copy where it can.
type Slice[T Number] []T

// Len returns the number of values.
func (s Slice[T]) Len() int64 { return int64(len(s)) }

// ReadFloat32 implements Array.
func (s Slice[T]) ReadFloat32(at int64, dst []float32) error { return readSlice(s, at, dst) }

// ReadFloat64 implements Array.
func (s Slice[T]) ReadFloat64(at int64, dst []float64) error { return readSlice(s, at, dst) }

// ReadInt64 implements Array.
func (s Slice[T]) ReadInt64(at int64, dst []int64) error { return readSlice(s, at, dst) }

// CheckRange fails unless an array of the given length has n values from position at on.
func CheckRange(length, at int64, n int) error {
	if at < 0 || at > length-int64(n) {
		return fmt.Errorf("%d values from position %d are outside an array of %d", n, at, length)
	}
	return nil
}

func readSlice[From, To Number](src []From, at int64, dst []To) error {
	if err := CheckRange(int64(len(src)), at, len(dst)); err != nil {
		return err
	}
	src = src[at:][:len(dst)]
	if same, ok := any(src).([]To); ok {
		copy(dst, same)
		return nil
	}
	for i, v := range src {
		dst[i] = To(v)
	}
	return nil
}
