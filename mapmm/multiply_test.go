package mapmm_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

func pick[V any](rng *rand.Rand, choices ...V) V { return choices[rng.IntN(len(choices))] }

// randomPair draws shapes around the edges of blocks and runs.
func randomPair[T blocks.Float](rng *rand.Rand) (p pair[T], blockSize int) {
	blockSize = pick(rng, 1, 2, 3, 8, 17, 32, 300, 1024)
	side := func() int {
		edge := min(blockSize, 32) * (1 + rng.IntN(2))
		return pick(rng, rng.IntN(2), 1, 2, edge-1, edge, edge+1, 1+rng.IntN(40), 1+rng.IntN(40))
	}
	m, n := side(), side()
	k := pick(rng, side(), blockSize-1, blockSize, blockSize+1, 2*blockSize+1, 255+rng.IntN(3), rng.IntN(1500))
	density := func() float64 { return pick(rng, 0, 0.002, 0.05, 0.5, 1, 1, 1) }
	p = pair[T]{randomMatrix[T](rng, m, k, density()), randomMatrix[T](rng, k, n, density())}
	p.a.sparse, p.b.sparse = rng.IntN(5) < 2, rng.IntN(5) < 2
	for _, m := range []matrix[T]{p.a, p.b} {
		for range pick(rng, 0, 0, 0, 1, 3) * min(1, len(m.Data)) {
			m.Data[rng.IntN(len(m.Data))] = T(pick(rng, math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)))
		}
	}
	return p, blockSize
}

func randomOptions(rng *rand.Rand, blockSize int) mapmm.Options {
	return mapmm.Options{
		BlockSize: int64(blockSize), Threads: pick(rng, 1, 2, 7), Partitions: pick[int64](rng, 0, 1, 3, 16, 100),
		Broadcast: pick(rng, "", partition.Left, partition.Right), Memory: pick[int64](rng, 0, mapmm.MinMemory),
	}
}

func TestProductsAreRightAndHaveTheSameBits(t *testing.T) {
	t.Run("float64", testProducts[float64])
	t.Run("float32", testProducts[float32])
}

func testProducts[T blocks.Float](t *testing.T) {
	t.Parallel()
	methods := map[mapmm.Method]int{}
	cutInner, scattered, picked := 0, 0, 0
	seeds := 400
	if clusterOf(t) != nil {
		seeds = 70
	}
	for seed := range uint64(seeds) {
		rng := rand.New(rand.NewPCG(seed, 1))
		p, blockSize := randomPair[T](rng)
		first, plan := p.multiply(t, mapmm.Options{BlockSize: int64(blockSize)}, false)
		p.requireProduct(t, first)
		methods[plan.Method]++
		for round := range 4 {
			opts := randomOptions(rng, blockSize)
			if round%2 == 1 {
				opts.Executor = &remoteExecutor{rng: rng}
			}
			again, plan := p.multiply(t, opts, round >= 2)
			requireSameBits(t, first, again, seed, p, opts, plan.Job)
			if plan.Tasks > 1 && plan.Task(1).Leaves.From > 0 {
				cutInner++
			}
			if plan.Steps.Scatter {
				scattered++
			}
			if plan.Steps.PickRight {
				picked++
			}
		}
	}
	assert.Len(t, methods, 4)
	if clusterOf(t) == nil {
		assert.Greater(t, scattered, 20)
		assert.Positive(t, picked)
	}
	assert.Greater(t, cutInner, seeds/8, "too few jobs went through the sum by key")
}

// The shapes are large enough that threads, bands, strips and shared pieces come into play.
func TestLargerProductsMatchGonumOnAnyThreads(t *testing.T) {
	t.Parallel()
	shapes := [][3]int{{700, 1100, 650}, {5000, 100, 9}, {7, 90, 9000}, {20, 40000, 20}, {900, 3000, 1}, {1, 3000, 900}, {1100, 5, 2300}}
	for i, shape := range shapes {
		for kind := range 4 {
			rng := rand.New(rand.NewPCG(uint64(i), uint64(kind)))
			sparseA, sparseB := kind&1 != 0, kind&2 != 0
			density := map[bool]float64{false: 1, true: 0.03}
			p := pair[float64]{randomMatrix[float64](rng, shape[0], shape[1], density[sparseA]), randomMatrix[float64](rng, shape[1], shape[2], density[sparseB])}
			p.a.sparse, p.b.sparse = sparseA, sparseB
			blockSize := pick(rng, 40, 1024)
			first, _ := p.multiply(t, mapmm.Options{Threads: 1, BlockSize: int64(blockSize)}, false)

			// A product with a random vector checks every cell in square time.
			x := randomMatrix[float64](rng, shape[2], 1, 1).Gonum()
			var want, got mat.Dense
			want.Product(p.a.Gonum(), p.b.Gonum(), x)
			got.Mul(first.Gonum(), x)
			got.Sub(&got, &want)
			require.LessOrEqual(t, mat.Norm(&got, 2), 1e-12*mat.Norm(&want, 2), "%v", p)

			for _, threads := range []int{2, 7} {
				opts := randomOptions(rng, blockSize)
				opts.Threads = threads
				again, plan := p.multiply(t, opts, threads == 7 && kind == 3)
				requireSameBits(t, first, again, p, opts, plan.Job)
			}
		}
	}
}

func TestMulMatchesGonum(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(7, 7))
	integers := func(n int) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = float64(rng.IntN(19) - 9)
		}
		return values
	}
	const n = 40
	big := mat.NewDense(50, 60, integers(3000))
	square := []mat.Matrix{
		mat.NewDense(n, n, integers(n*n)), mat.NewDense(n, n, integers(n*n)).T(), big.Slice(3, 3+n, 5, 5+n),
		mat.NewSymDense(n, integers(n*n)), mat.NewTriDense(n, mat.Lower, integers(n*n)).TTri(), mat.NewDiagDense(n, integers(n)),
	}
	column := big.Slice(1, 1+n, 0, 60).(*mat.Dense).ColView(4)
	for _, a := range append(square, column.T()) {
		for _, b := range append(square, column, mat.NewVecDense(n, integers(n))) {
			var want mat.Dense
			want.Mul(a, b)
			got, err := mapmm.Mul(t.Context(), a, b)
			require.NoError(t, err)
			require.True(t, mat.Equal(&want, got), "%T times %T", a, b)
		}
	}
}

// ones returns a matrix whose product with terms adds them up in every cell.
func ones(rows, cols int) matrix[float64] {
	m := matrix[float64]{Dense: blocks.NewDense[float64](rows, cols)}
	for i := range m.Data {
		m.Data[i] = 1
	}
	return m
}

func TestSumAcrossBlocksIsStable(t *testing.T) {
	t.Parallel()
	inf := math.Inf(1)
	for _, c := range []struct {
		terms []float64
		want  float64
	}{
		{[]float64{1e16, 1, -1e16}, 1},
		{[]float64{1, 1e100, 1, -1e100}, 2},
		{[]float64{1e16, 1, 0, 1, 1, 0, -1e16}, 3},
		{[]float64{1, inf, 1}, inf},
		{[]float64{1e308, 1e308, 1}, inf},
		{[]float64{inf, 1, -inf}, math.Float64frombits(0x7FF8000000000000)},
	} {
		for _, side := range []int{1, 20} {
			k := len(c.terms) * mapmm.DefaultBlockSize
			p := pair[float64]{matrix[float64]{Dense: blocks.NewDense[float64](side, k)}, ones(k, side)}
			want := blocks.NewDense[float64](side, side)
			for i := range side {
				for block, term := range c.terms {
					p.a.Set(i, block*mapmm.DefaultBlockSize+i, term)
				}
				for j := range side {
					want.Set(i, j, c.want)
				}
			}
			for _, partitions := range []int64{1, 2, 8} {
				got, _ := p.multiply(t, mapmm.Options{Partitions: partitions}, false)
				requireSameBits(t, want, got, c.terms, side, partitions)
			}
		}
	}
}

func TestSumAcrossSparseRunsIsStable(t *testing.T) {
	t.Parallel()
	// Each run's other entries meet zeros, so the runs' values are the three terms.
	const k = 3 * blocks.RunLength
	p := pair[float64]{ones(1, k), matrix[float64]{Dense: blocks.NewDense[float64](k, 1)}}
	p.a.sparse = true
	for run, term := range []float64{1e16, 1, -1e16} {
		p.b.Set(run*blocks.RunLength, 0, term)
	}
	for _, p.b.sparse = range []bool{false, true} {
		for _, blockSize := range []int64{16, 23, 1024} {
			got, _ := p.multiply(t, mapmm.Options{BlockSize: blockSize, Partitions: 4}, false)
			assert.Equal(t, 1.0, got.At(0, 0), "sparse B: %t, block size %d", p.b.sparse, blockSize)
		}
	}
}

func TestZeroTimesNaNDependsOnTheFormatAlone(t *testing.T) {
	t.Parallel()
	const side, k = 32, 96
	for _, sparse := range []bool{false, true} {
		for _, blockSize := range []int64{32, 1024} {
			zeros := matrix[float64]{Dense: blocks.NewDense[float64](side, k), sparse: sparse}
			other := ones(k, side)
			other.Set(40, 5, math.NaN())
			got, _ := pair[float64]{zeros, other}.multiply(t, mapmm.Options{BlockSize: blockSize}, false)
			assert.Equal(t, !sparse, math.IsNaN(got.At(9, 5)))
			assert.Zero(t, got.At(9, 6))

			zeros.Dense, other.Dense = zeros.T(), other.T()
			zeros.turned, other.turned = true, true
			got, _ = pair[float64]{other, zeros}.multiply(t, mapmm.Options{BlockSize: blockSize}, false)
			assert.Equal(t, !sparse, math.IsNaN(got.At(5, 9)))
			assert.Zero(t, got.At(6, 9))
		}
	}
}

func TestSparseTimeFollowsTheEntries(t *testing.T) {
	t.Parallel()
	const huge = blocks.MaxDimension
	row, err := mem.CSR(2, huge, []int64{0, 2, 3}, []int64{5, huge - 1, 5}, []float64{2, 3, 7})
	require.NoError(t, err)
	a := mapmm.From(row)
	for _, c := range []struct {
		a, b mapmm.Operand
		want []blocks.Cell[float64]
	}{
		{a, a.T(), []blocks.Cell[float64]{{Val: 13}, {Col: 1, Val: 14}, {Row: 1, Val: 14}, {Row: 1, Col: 1, Val: 49}}},
		{a.T(), a, []blocks.Cell[float64]{
			{Row: 5, Col: 5, Val: 53}, {Row: 5, Col: huge - 1, Val: 6}, {Row: huge - 1, Col: 5, Val: 6}, {Row: huge - 1, Col: huge - 1, Val: 9},
		}},
	} {
		var product mem.SparseResult[float64]
		var opts mapmm.Options
		if c := clusterOf(t); c != nil {
			opts.Executor = c.client
		}
		_, err := mapmm.Multiply(t.Context(), c.a, c.b, &product, opts)
		require.NoError(t, err)
		var got []blocks.Cell[float64]
		for cell := range product.Entries.Cells() {
			got = append(got, cell)
		}
		assert.Equal(t, c.want, got)
	}
}
