// Package saturate owns arithmetic on counts and sizes that stops at the
// largest int64. Dimensions reach 2^62, so their products overflow.
package saturate

import (
	"math"
	"math/bits"
)

// Mul returns the product of non-negative factors.
func Mul(factors ...int64) int64 {
	product := int64(1)
	for _, f := range factors {
		hi, lo := bits.Mul64(uint64(product), uint64(f))
		if product = int64(lo); hi != 0 || product < 0 {
			product = math.MaxInt64
		}
	}
	return product
}

// Add returns the sum of non-negative terms.
func Add(terms ...int64) int64 {
	sum := int64(0)
	for _, t := range terms {
		if sum += t; sum < 0 {
			return math.MaxInt64
		}
	}
	return sum
}

// Int returns the whole part of a non-negative x.
func Int(x float64) int64 {
	if x >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(x)
}

// CeilDiv returns a/b rounded up, for a ≥ 0 and b > 0.
func CeilDiv(a, b int64) int64 {
	if a == 0 {
		return 0
	}
	return (a-1)/b + 1
}
