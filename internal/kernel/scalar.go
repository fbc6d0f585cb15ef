package kernel

import (
	"math"
	"unsafe"
)

// Float is an element type.
type Float interface{ float32 | float64 }

// RunLength is the number of consecutive k that one chain of fused multiply-adds covers.
const RunLength = 256

const (
	lineBytes    = 64                 // a cache line, and the widest vector
	canonicalNaN = 0x7FF8000000000000 // narrows to 0x7FC00000
)

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// perLine is the number of elements in a cache line.
func perLine[T Float]() int { return lineBytes / sizeOf[T]() }

func ceilDiv(n, d int) int { return (n + d - 1) / d }

func roundUp(n, multiple int) int { return ceilDiv(n, multiple) * multiple }

// FMA returns a*b + c, rounded once.
func FMA[T Float](a, b, c T) T {
	if unsafe.Sizeof(a) == 8 {
		return T(math.FMA(float64(a), float64(b), float64(c)))
	}
	return T(sumRoundedToOdd(float64(a)*float64(b), float64(c)))
}

// sumRoundedToOdd returns x + y cut towards zero, with its last bit set if anything was lost.
// Narrowing that to float32 rounds as if once. It is just small enough for FMA to inline.
func sumRoundedToOdd(x, y float64) float64 {
	sum := x + y
	// TwoSum's error, made negative if the sum was rounded away from zero. NaN if it is not finite.
	x = ((x - (sum - (sum - x))) + (y - (sum - x))) * sum
	if x*x > 0 { // underflows only if the sum narrows to zero anyway
		return math.Float64frombits((math.Float64bits(sum) - math.Float64bits(x)>>63) | 1)
	}
	return sum
}

// TwoSum returns the rounded sum of a and b, and its exact rounding error (Knuth).
func TwoSum[T Float](a, b T) (sum, err T) {
	a, b = T(a), T(b) //nolint:unconvert // once inlined, a product passed in must not fuse with the add
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

// Resolved returns the canonical sum + corr, or sum alone where corr is NaN or infinite.
func Resolved[T Float](sum, corr T) T {
	if corr*0 == 0 { // false for NaN and the infinities
		sum += corr
	}
	return Canonical(sum)
}

// Canonical returns +0 for -0, the one quiet NaN for any NaN, and otherwise x.
func Canonical[T Float](x T) T {
	if math.IsNaN(float64(x)) {
		return T(math.Float64frombits(canonicalNaN))
	}
	return T(x) + 0 //nolint:unconvert // as in TwoSum
}
