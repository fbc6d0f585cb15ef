package mapmm_test

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/generate"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/mapmm"
)

func TestOnePassGivesTheBitsOfTwoProducts(t *testing.T) {
	t.Run("float64", testOnePass[float64])
	t.Run("float32", testOnePass[float32])
}

func testOnePass[T blocks.Float](t *testing.T) {
	onePass := map[[2]mapmm.Method]int{}
	for seed := range seedsOf(t, 100) {
		rng := rand.New(rand.NewPCG(seed, 5))
		p, blockSize := randomPair[T](rng)
		// Either dimension of X may be the long one.
		x := p.a
		if x.sparse = seed%3 == 0; seed%4 > 0 {
			x.Dense = blocks.NewDense[T](p.a.Cols, p.a.Rows)
			x.CopyFrom(p.a.T())
		}
		there := pair[T]{x, randomMatrix[T](rng, x.Cols, pick(rng, 1, 1, 2, 9), 1)}
		opts := randomOptions(rng, blockSize)
		opts.Broadcast = ""

		a, v, _ := there.open(t)
		if c := clusterOf(t); c != nil {
			opts.Executor, a, v = c.client, store(t, c, there.a, a), store(t, c, there.b, v)
		}
		alone := mapmm.Options{BlockSize: opts.BlockSize}
		between, _ := there.multiplyOpened(t, a, v, alone, false)
		there.requireProduct(t, between)
		back := pair[T]{matrix[T]{Dense: x.T(), sparse: x.sparse}, matrix[T]{Dense: between}}
		want, _ := back.multiplyOpened(t, a.T(), mapmm.From(back.b.source(t)), alone, false)
		back.requireProduct(t, want)

		got, done := evaluate[T](t, "X.T @ (X @ v)", map[string]mapmm.Operand{"X": a, "v": v}, opts)
		requireSameBits(t, want, got, seed, there, opts)
		if plan := done.Products[0].Plan; plan.IsOnePass() {
			onePass[[2]mapmm.Method{plan.First.Method, plan.Method}]++
		}
	}
	assert.Len(t, onePass, 4, "mixed twice, dense twice, and dot on either side: %v", onePass)
}

// countingArray counts the values that are read.
type countingArray struct {
	formats.Array
	count *atomic.Int64
}

func (a countingArray) ReadFloat64(at int64, dst []float64) error {
	a.count.Add(int64(len(dst)))
	return a.Array.ReadFloat64(at, dst)
}

type countingDense struct {
	formats.DenseSource
	count *atomic.Int64
}

func (s countingDense) Dense() (formats.Array, int64) {
	values, stride := s.DenseSource.Dense()
	return countingArray{values, s.count}, stride
}

type countingCompressed struct {
	formats.CompressedSource
	count *atomic.Int64
}

func (s countingCompressed) Compressed() formats.Compressed {
	arrays := s.CompressedSource.Compressed()
	arrays.Values = countingArray{arrays.Values, s.count}
	return arrays
}

func TestOnePassReadsEachValueOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 6))
	for _, x := range []matrix[float64]{{}, {turned: true}, {sparse: true}} {
		x.Dense = randomMatrix[float64](rng, 5000, 200, 1).Dense
		var count atomic.Int64
		source := x.source(t)
		if x.sparse {
			source = countingCompressed{source.(formats.CompressedSource), &count}
		} else {
			source = countingDense{source.(formats.DenseSource), &count}
		}
		a := mapmm.From(source)
		if x.turned {
			a = a.T()
		}
		for _, threads := range []int{1, 3} {
			count.Store(0)
			opts := mapmm.Options{Threads: threads, BlockSize: 32}
			_, done := evaluate[float64](t, "X.T @ X @ v", map[string]mapmm.Operand{"X": a, "v": vectorOf(t, x.Cols, 1.0)}, opts)
			assert.Len(t, done.Products, 1)
			assert.Equal(t, int64(len(x.Data)), count.Load(), "%v on %d threads", pair[float64]{a: x}, threads)
		}
	}
}

func TestOnePassTakesRowsThatOverflowItsWindow(t *testing.T) {
	const rows, cols = 50, reblock.WindowEntries + 9
	pointers, indices, values := []int{0}, []int{}, []float64{}
	for i := range rows {
		step := cols / 7
		if i == 20 {
			step = 1
		}
		for j := 0; j < cols; j += step {
			indices, values = append(indices, j), append(values, float64((i+j)%5+1))
		}
		pointers = append(pointers, len(values))
	}
	source, err := mem.CSR(rows, cols, pointers, indices, values)
	require.NoError(t, err)
	got, done := evaluate[float64](t, "X.T @ (X @ v)", map[string]mapmm.Operand{"X": mapmm.From(source), "v": vectorOf(t, cols, 1.0)}, mapmm.Options{Threads: 1})
	require.Len(t, done.Products, 1)

	want := blocks.NewDense[float64](cols, 1)
	for i := range rows {
		var dot float64
		for e := pointers[i]; e < pointers[i+1]; e++ {
			dot += values[e] * float64(indices[e]%7)
		}
		for e := pointers[i]; e < pointers[i+1]; e++ {
			want.Data[indices[e]] += values[e] * dot
		}
	}
	requireSameBits(t, want, got)
}

func TestOnePassIsPlannedOnlyWhereItFits(t *testing.T) {
	e, err := mapmm.ParseExpression("X.T @ (X @ v)")
	require.NoError(t, err)
	shape := func(rows, cols int64, density float64) mapmm.Operand {
		source, err := generate.Spec{Shape: generate.Shape{Rows: rows, Cols: cols}, Density: density, Type: blocks.Float64}.Source()
		require.NoError(t, err)
		return mapmm.From(source)
	}
	products := func(rows, cols, width int64, density float64, opts mapmm.Options) int {
		planned, err := mapmm.ExplainEval(t.Context(), e, map[string]mapmm.Operand{"X": shape(rows, cols, density), "v": shape(cols, width, 1)}, opts)
		require.NoError(t, err)
		for _, product := range planned.Products {
			require.LessOrEqual(t, product.Plan.BufferBytes(), mapmm.WorkBytes(opts.Memory), "%d × %d × %d", rows, cols, width)
		}
		return len(planned.Products)
	}
	small, large := mapmm.Options{Threads: 2, Memory: mapmm.MinMemory}, mapmm.Options{Threads: 64, Memory: 64 << 30}
	assert.Equal(t, 1, products(1e8, 1000, 1, 1, small))
	assert.Equal(t, 1, products(1e8, 1e5, 1, 1e-4, small))
	assert.Equal(t, 1, products(1e6, 1e5, 8, 1, large))
	assert.Equal(t, 2, products(1e6, 1e5, 8, 1, small), "a band does not fit")
	assert.Equal(t, 2, products(1e8, 1e8, 1, 1e-7, small), "the result does not fit")
	assert.Equal(t, 2, products(2000, 1e5, 1, 1, large), "most threads would have no leaf")
	small.TopK = 1
	assert.Equal(t, 2, products(1e8, 1000, 4, 1, small), "the result is cut")
}
