package mem

import (
	"fmt"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// Numeric is the types of number that a column may hold.
type Numeric interface {
	~float32 | ~float64 | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Column is the values of one column, in their own type. They are converted as they are read.
type Column struct {
	values formats.Array
	narrow bool
}

// Numbers returns a column in which every value stands for itself.
func Numbers[T Numeric](values []T) Column {
	_, narrow := any(values).([]float32)
	return Column{numbers[T]{values: values}, narrow}
}

// NumbersWithMissing returns a column in which the sentinel stands for a missing
// value, and is read as NaN.
func NumbersWithMissing[T Numeric](values []T, sentinel T) Column {
	return Column{numbers[T]{values, &sentinel}, Numbers(values).narrow}
}

// Bools returns a column of 1 for true and 0 for false.
func Bools(values []bool) Column {
	// Go stores a bool as a byte of 0 or 1.
	return Numbers(memory.Bytes(values))
}

// Columns returns a source for columns of equal length. It is float32 only if all of them are.
func Columns(columns ...Column) (formats.Source, error) {
	arrays, length, t := make([]formats.Array, len(columns)), int64(0), blocks.Float32
	for j, column := range columns {
		if arrays[j] = column.values; column.values == nil {
			return nil, fmt.Errorf("column %d was not made by Numbers, NumbersWithMissing or Bools", j)
		}
		if length = arrays[0].Len(); arrays[j].Len() != length {
			return nil, fmt.Errorf("column %d has %d values and column 0 has %d", j, arrays[j].Len(), length)
		}
		if !column.narrow {
			t = blocks.Float64
		}
	}
	count := int64(len(arrays))
	d := &dense{newSource(length, count, t), chained{count, length, func(j int64) formats.Array { return arrays[j] }}, length}
	d.info.ColMajor = true
	return d, nil
}

type numbers[T Numeric] struct {
	values   []T
	sentinel *T
}

func (c numbers[T]) Len() int64 { return int64(len(c.values)) }

func (c numbers[T]) ReadFloat32(at int64, dst []float32) error { return readNumbers(c, at, dst) }

func (c numbers[T]) ReadFloat64(at int64, dst []float64) error { return readNumbers(c, at, dst) }

func (c numbers[T]) ReadInt64(at int64, dst []int64) error { return readNumbers(c, at, dst) }

func readNumbers[From Numeric, To formats.Number](c numbers[From], at int64, dst []To) error {
	if err := formats.CheckRange(c.Len(), at, len(dst)); err != nil {
		return err
	}
	src := c.values[at:][:len(dst)]
	if same, ok := any(src).([]To); ok {
		copy(dst, same)
	} else {
		for i, v := range src {
			dst[i] = To(v)
		}
	}
	if c.sentinel != nil {
		// Integers are compared as they are: above 2^53, neighbours convert to one float.
		sentinel, missing := *c.sentinel, To(math.NaN())
		for i, v := range src {
			if v == sentinel {
				dst[i] = missing
			}
		}
	}
	return nil
}
