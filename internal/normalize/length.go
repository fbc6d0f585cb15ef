// Package normalize owns the scaling of a matrix's rows to a length of 1.
//
// A row's length is summed in float64, from left to right. Zeros add nothing, so the
// scaled values are the same for every format and layout, and however the row is cut.
package normalize

import (
	"math"
	"unsafe"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/kernel"
)

// float64 values are summed times a power of two. It starts at rescale, and falls
// by as much whenever a value would pass ceiling, so no square that counts is out of range.
const rescale, ceiling = 0x1p600, 0x1p400

var scales = [...]float64{rescale, 1, 1 / rescale}

// length is the running measure of one row. The zero value is ready.
type length[T blocks.Float] struct {
	sum, lost float64
	// falls is an index of scales.
	falls int
}

func isNarrow[T blocks.Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

// add takes the next values of the row.
func (l *length[T]) add(values []T, norm formats.Norm) {
	if isNarrow[T]() {
		l.sum = addNarrow(l.sum, values, norm == formats.L2)
		return
	}
	sum, lost, scale, squares := l.sum, l.lost, scales[l.falls], norm == formats.L2
	for _, v := range values {
		size := math.Abs(float64(v))
		for size*scale > ceiling && l.falls < len(scales)-1 {
			l.falls++
			if scale, sum, lost = scales[l.falls], sum/rescale, lost/rescale; squares {
				sum, lost = sum/rescale, lost/rescale
			}
		}
		if size = float64(size * scale); squares {
			size *= size
		}
		var err float64
		sum, err = kernel.TwoSum(sum, size)
		lost += err
	}
	l.sum, l.lost = sum, lost
}

// addNarrow needs no scale and no correction: float64 has the range and the digits to spare.
func addNarrow[T blocks.Float](sum float64, values []T, squares bool) float64 {
	if squares {
		for _, v := range values {
			sum += float64(v) * float64(v) // The square is exact, so it may be fused.
		}
		return sum
	}
	for _, v := range values {
		sum += math.Abs(float64(v))
	}
	return sum
}

// divisor is the length of a row, as by / scale. It is never the zero value.
type divisor[T blocks.Float] struct{ scale, by float64 }

// divisor returns one that leaves a row of zeros alone, and is NaN for a row that is not finite.
func (l *length[T]) divisor(norm formats.Norm) divisor[T] {
	by := l.sum + l.lost
	if norm == formats.L2 {
		by = math.Sqrt(by)
	}
	switch scale := scales[l.falls]; {
	case by == 0:
		return divisor[T]{1, 1}
	case !(by <= math.MaxFloat64):
		return divisor[T]{1, math.NaN()}
	case isNarrow[T]():
		return divisor[T]{1 / by, 1}
	case scale < 1 && by/scale <= math.MaxFloat64:
		// Scaling down would cost the row's small values their digits.
		return divisor[T]{1, by / scale}
	default:
		return divisor[T]{scale, by}
	}
}

// divide returns a value of the row, scaled.
func (d divisor[T]) divide(v T) T {
	switch {
	case math.IsNaN(d.by):
		return kernel.Canonical(T(d.by))
	case isNarrow[T]():
		return T(float64(v) * d.scale)
	}
	return T(float64(v) * d.scale / d.by)
}

// divideAll scales src into dst, which may be the same.
func (d divisor[T]) divideAll(dst, src []T) {
	dst = dst[:len(src)]
	if isNarrow[T]() && !math.IsNaN(d.by) {
		for i, v := range src {
			dst[i] = T(float64(v) * d.scale)
		}
		return
	}
	for i, v := range src {
		dst[i] = d.divide(v)
	}
}
