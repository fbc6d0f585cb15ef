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
	return fma32(a, b, c)
}

// fma32 adds the exact product in float64. Narrowing that sum would round twice where it lands
// on the midpoint of two float32 values, so a sum that might be one is first rounded to odd.
func fma32[T Float](a, b, c T) T {
	const belowMidpoint = 1<<28 - 1 // clear in every midpoint, subnormal ones included
	product := float64(float64(a) * float64(b))
	sum := product + float64(c)
	bits := math.Float64bits(sum)
	if bits&belowMidpoint != 0 {
		return T(sum)
	}
	_, err := TwoSum(product, float64(c))
	switch outward := err * sum; { // NaN if the sum is not finite; too large to underflow
	case outward > 0:
		bits++
	case outward < 0:
		bits--
	}
	return T(math.Float64frombits(bits))
}

// TwoSum returns the rounded sum of a and b, and its exact rounding error (Knuth).
func TwoSum[T Float](a, b T) (sum, err T) {
	a, b = T(a), T(b) // once inlined, a product passed as an argument must not fuse
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

// Resolved returns the canonical sum + corr, or sum alone where corr is NaN or infinite.
func Resolved[T Float](sum, corr T) T {
	if corr-corr == 0 {
		sum += corr
	}
	return Canonical(sum)
}

// Canonical returns +0 for -0, the one quiet NaN for any NaN, and otherwise x.
func Canonical[T Float](x T) T {
	if x != x {
		return T(math.Float64frombits(canonicalNaN))
	}
	return T(x) + 0
}
