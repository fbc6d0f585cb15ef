package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// exactFMA is a*b + c in arbitrary precision, rounded once. It shares nothing with FMA.
func exactFMA[T Float](a, b, c T) T {
	for _, x := range []T{a, b, c} {
		if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
			if x == c && !math.IsInf(float64(a), 0) && !math.IsInf(float64(b), 0) {
				return c // a finite product cannot overflow before it is added
			}
			return a*b + c // a or b is not finite, so there is nothing to round
		}
	}
	sum := new(big.Float).SetPrec(4400) // spans the largest product and the smallest
	sum.Mul(big.NewFloat(float64(a)), big.NewFloat(float64(b))).Add(sum, big.NewFloat(float64(c)))
	if sizeOf[T]() == 4 {
		narrow, _ := sum.Float32()
		return T(narrow)
	}
	wide, _ := sum.Float64()
	return T(wide)
}

func exactAdd[T Float](a, b T) T { return exactFMA(1, a, b) }

// storedBits returns the bits that a kernel must store for x.
func storedBits[T Float](x T) uint64 {
	switch {
	case x == 0:
		return 0
	case !math.IsNaN(float64(x)):
		return bitsOf(x)
	case sizeOf[T]() == 4:
		return 0x7FC00000
	}
	return 0x7FF8000000000000
}

func TestFMARoundsOnce(t *testing.T) {
	both(t, testFMARoundsOnce[float32], testFMARoundsOnce[float64])
}

func testFMARoundsOnce[T Float](t *testing.T) {
	check := func(a, b, c T) {
		if want, got := storedBits(exactFMA(a, b, c)), bitsOf(Canonical(FMA(a, b, c))); want != got {
			require.Equal(t, want, got, "FMA(%x, %x, %x)", a, b, c)
		}
	}
	for _, a := range specials[T]() {
		for _, b := range specials[T]() {
			for _, c := range specials[T]() {
				check(a, b, c)
			}
		}
	}
	// (1 + i·2⁻²³)(1 - i·2⁻²³) is just under 1, so each product is just under half a float32 ulp of
	// c: in float64 the sum lands on the midpoint. The exponents reach from subnormal to overflow.
	random := rand.New(rand.NewPCG(1, 1))
	for ulp := -149; ulp <= 104; ulp++ {
		for range 8 {
			i := float64(1+random.IntN(8)) / (1 << 23)
			a, b := T(math.Ldexp(1+i, ulp/2)), T(math.Ldexp(1-i, ulp-ulp/2-1))
			for _, units := range []int{1<<23 + random.IntN(1<<23), 1<<24 - 1, random.IntN(1 << 23)} {
				c := T(math.Ldexp(float64(units), ulp))
				check(a, b, c)
				check(-a, b, c)
				check(a, b, -c)
			}
		}
	}
}

func TestTwoSumIsExact(t *testing.T) {
	both(t, testTwoSumIsExact[float32], testTwoSumIsExact[float64])
}

func testTwoSumIsExact[T Float](t *testing.T) {
	exact := func(a, b T) *big.Rat {
		return new(big.Rat).Add(new(big.Rat).SetFloat64(float64(a)), new(big.Rat).SetFloat64(float64(b)))
	}
	f := newFixture[T](t)
	for range 1000 {
		a, b := f.value(), f.value()*T(math.Ldexp(1, f.IntN(120)-60))
		sum, err := TwoSum(a, b)
		require.Equal(t, exactAdd(a, b), sum)
		require.Zero(t, exact(a, b).Cmp(exact(sum, err)), "TwoSum(%x, %x)", a, b)
	}
}

func TestTwinFollowsTheOrder(t *testing.T) {
	both(t, testTwinFollowsTheOrder[float32], testTwinFollowsTheOrder[float64])
}

func testTwinFollowsTheOrder[T Float](t *testing.T) {
	twin, f := portable[T](), newFixture[T](t)
	// inRuns adds to start one run after another, each summed in so many lanes.
	inRuns := func(start T, a, b Matrix[T], i, j, lanes int) uint64 {
		for run := 0; run < a.Cols; run += 256 {
			chains := make([]T, lanes)
			for k := run; k < min(run+256, a.Cols); k++ {
				chains[k%lanes] = exactFMA(*cell(a, i, k), *cell(b, k, j), chains[k%lanes])
			}
			for ; len(chains) > 1; chains = chains[:len(chains)/2] {
				for l, upper := range chains[len(chains)/2:] {
					chains[l] = exactAdd(chains[l], upper)
				}
			}
			start = exactAdd(start, chains[0])
		}
		return storedBits(start)
	}

	for trial, k := range []int{1, 2, 3, 7, 19, 255, 256, 257, 530, 777, 4, 5} {
		f.flavour = flavour(trial % int(flavours))
		const m, n = 2, 5
		a, b, start := f.matrix(m, k, false), f.matrix(k, n, true), f.matrix(m, n, false)
		product, dots, chained := clone(start), clone(start), clone(start)
		twin.Gemm(product, a, InPlace(b), true, f.work)
		twin.Dot(dots.Data, dots.RowStride, a, b.Data, true)

		col, dense := make([]int64, k), rowMajor(make([]T, k*n), k, n, n)
		for e := range col {
			col[e] = int64(e) + 100
		}
		twin.copy(dense, b)
		twin.SparseRows(chained, []int64{11}, 10, []int64{0, int64(k)}, col, 100, a.Data, dense)

		for j := range n {
			for i := range m {
				require.Equal(t, inRuns(*cell(start, i, j), a, b, i, j, 1), bitsOf(*cell(product, i, j)), "Gemm, k=%d", k)
				require.Equal(t, inRuns(*cell(start, i, 0), a, b, i, 0, 64/sizeOf[T]()), bitsOf(*cell(dots, i, 0)), "Dot, k=%d", k)
			}
			chain := *cell(start, 1, j)
			for e := range k {
				chain = exactFMA(*cell(a, 0, e), *cell(b, e, j), chain)
			}
			require.Equal(t, storedBits(chain), bitsOf(*cell(chained, 1, j)), "SparseRows, k=%d", k)
		}
	}
}
