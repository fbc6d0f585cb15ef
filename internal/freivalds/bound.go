package freivalds

import (
	"math"

	"github.com/mapmm/mapmm/blocks"
)

// precision is what a floating-point type can lose and hold.
type precision struct{ unit, leastNormal, greatest float64 }

func precisionOf(t blocks.Type) precision {
	if t == blocks.Float32 {
		return precision{0x1p-24, 0x1p-126, math.MaxFloat32}
	}
	return precision{0x1p-53, 0x1p-1022, math.MaxFloat64}
}

// spareRoundings are for operands that were converted or scaled first, and a result that was printed.
const spareRoundings = 8

// growth bounds the error of a sum of products, in any order and fused or not, as a
// share of the sum of their magnitudes. It is at least (1 + unit)^roundings - 1.
func (p precision) growth(terms int64) float64 {
	n := (float64(terms) + spareRoundings) * p.unit
	if n < 1 {
		return n * (1 + n)
	}
	return math.Expm1(n)
}

// ownGrowth is growth for the check's own sums.
func ownGrowth(terms int64) float64 { return precisionOf(blocks.Float64).growth(terms) }

// underflow bounds what so many products and their additions lose below the normal range, even if they are flushed to zero.
func (p precision) underflow(terms float64) float64 { return 2 * terms * p.leastNormal }

// mayOverflow reports whether a sum of so many terms, whose magnitudes add up to size, may not be finite.
func (p precision) mayOverflow(size float64, terms int64) bool {
	return !(size*(1+p.growth(terms)) < p.greatest/2)
}

// chance bounds a row's errors times the random vectors, in root mean square, as a multiple of their
// l2 norm. The vectors are symmetric and at most 1, so each product is sub-Gaussian, and the odds
// that four exceed it are under (chance² e^(1 - chance²))², or 10^-18.
const chance = 5

// rowBound is the most by which a right row's probed sums differ from those of A × B, in root
// mean square. No row of B has more than longest cells.
func (p precision) rowBound(want, got *sums, longest int64) float64 {
	own := ownGrowth(want.terms + longest)
	bound := p.growth(want.terms)*(1+own)*min(want.size, chance*want.spread) + own*want.size + ownGrowth(got.terms)*got.size
	return bound + p.underflow(float64(want.terms)*float64(longest))
}

// isLoose reports whether rounding could explain a tenth of a row's values. A row that cancels further than
// random signs would, as in a product with a null vector, is measured against what those would leave.
func (p precision) isLoose(want, got *sums) bool {
	return 10*p.growth(want.terms)*want.size > max(got.size, want.size/math.Sqrt(float64(max(1, want.terms))))
}

// cellBound is the most by which a right cell differs from a plain sum in float64.
func (p precision) cellBound(size float64, terms int64) float64 {
	own := ownGrowth(terms)
	return (p.growth(terms)*(1+own)+own)*size + p.underflow(float64(terms)+1)
}

// distance returns the root mean square of the differences.
func distance(a, b probe) float64 {
	var largest, squares float64
	for i := range a {
		largest = max(largest, math.Abs(a[i]-b[i]))
	}
	if largest == 0 || !isFinite(largest) {
		return largest
	}
	for i := range a {
		share := (a[i] - b[i]) / largest
		squares += share * share
	}
	return largest * math.Sqrt(squares/float64(len(a)))
}
