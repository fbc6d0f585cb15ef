package mapmm_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

// exactlyScaled divides a row of finite values by its length, in 200 bits and any range.
func exactlyScaled[T blocks.Float](row []T, norm formats.Norm) []float64 {
	wide := func(v T) *big.Float { return new(big.Float).SetPrec(200).SetFloat64(float64(v)) }
	length, scaled := wide(0), make([]float64, len(row))
	for _, v := range row {
		term := wide(v)
		if term.Abs(term); norm == formats.L2 {
			term.Mul(term, term)
		}
		length.Add(length, term)
	}
	if length.Sign() == 0 {
		return scaled
	}
	if norm == formats.L2 {
		length.Sqrt(length)
	}
	for j, v := range row {
		scaled[j], _ = wide(0).Quo(wide(v), length).Float64()
	}
	return scaled
}

// layoutsOf returns the same matrix as a source of each kind. The last lists each entry as two parts.
func layoutsOf[T blocks.Float](t *testing.T, cells blocks.Dense[T]) map[string]formats.Source {
	must := func(source formats.Source, err error) formats.Source {
		require.NoError(t, err)
		return source
	}
	columns := blocks.ColMajor(cells.Rows, cells.Cols, make([]T, cells.Rows*cells.Cols))
	columns.CopyFrom(cells)
	pointers, rows, cols, values := []int{0}, []int{}, []int{}, []T{}
	for j := range cells.Cols {
		for i := range cells.Rows {
			if v := cells.At(i, j); v != 0 {
				rows, cols, values = append(rows, i), append(cols, j), append(values, v)
			}
		}
		pointers = append(pointers, len(values))
	}
	parts := slices.Concat(values, values)
	for e, v := range values {
		if parts[e], parts[len(values)+e] = v/2, v-v/2; math.IsInf(float64(v), 0) {
			parts[len(values)+e] = 0
		}
	}
	m, n := int64(cells.Rows), int64(cells.Cols)
	return map[string]formats.Source{
		"rows":            must(mem.Dense(cells)),
		"columns":         must(mem.Dense(columns)),
		"rows in file":    opaqueSource{must(mem.Dense(cells)).(formats.DenseSource)},
		"columns in file": opaqueSource{must(mem.Dense(columns)).(formats.DenseSource)},
		"CSR":             matrix[T]{Dense: cells, sparse: true}.source(t),
		"CSC":             must(mem.CSC(m, n, pointers, rows, values)),
		"duplicates":      must(mem.COO(m, n, slices.Concat(rows, rows), slices.Concat(cols, cols), parts)),
	}
}

func converted[T blocks.Float](t testing.TB, a mapmm.Operand, opts mapmm.Options) blocks.Dense[T] {
	var result mem.DenseResult[T]
	_, err := mapmm.Convert(t.Context(), a, &result, opts)
	require.NoError(t, err)
	return result.Cells
}

func TestNormalizedRowsAreRightInEveryLayout(t *testing.T) {
	t.Parallel()
	t.Run("float32", func(t *testing.T) { testNormalizedRows[float32](t, -149, 127, 0x1p-23) })
	t.Run("float64", func(t *testing.T) { testNormalizedRows[float64](t, -1074, 1023, 0x1p-52) })
}

func testNormalizedRows[T blocks.Float](t *testing.T, leastExponent, mostExponent int, epsilon float64) {
	rng := rand.New(rand.NewPCG(5, 1))
	// Some have more rows than a band or a stretch, and one has rows longer than a tile or a page.
	for _, shape := range [][2]int{{0, 3}, {3, 0}, {1, 1}, {60, 5}, {1100, 17}, {50_000, 2}, {4, 45_000}} {
		cells := blocks.NewDense[T](shape[0], shape[1])
		for i := range cells.Rows {
			top := pick(rng, mostExponent, leastExponent+3, 0, leastExponent+rng.IntN(mostExponent-leastExponent))
			spread := pick(rng, 1, 30, mostExponent-leastExponent)
			for j := range cells.Cols {
				if i%7 != 2 && rng.IntN(8) > 0 {
					cells.Set(i, j, T(math.Ldexp(3.9*rng.Float64()-1.95, top-rng.IntN(spread))))
				}
			}
		}
		original, sources := slices.Clone(cells.Data), layoutsOf(t, cells)
		for _, norm := range []formats.Norm{formats.L1, formats.L2} {
			first := converted[T](t, mapmm.From(formats.Normalize(sources["rows"], norm)), mapmm.Options{})
			for i := range min(cells.Rows, 1100) {
				for j, want := range exactlyScaled(cells.Row(i), norm) {
					if got := float64(first.At(i, j)); !(math.Abs(got-want) <= max(2*epsilon*math.Abs(want), math.Ldexp(1, leastExponent))) {
						t.Fatalf("%v by %s: cell (%d, %d) is %v, not %v", shape, norm, i, j, got, want)
					}
				}
			}
			// A value that underflows keeps its sign only in a dense matrix.
			unsigned := func(d blocks.Dense[T]) blocks.Dense[T] {
				for i := range d.Data {
					d.Data[i] += 0
				}
				return d
			}
			for name, source := range sources {
				a, opts := mapmm.From(formats.Normalize(source, norm)), mapmm.Options{Threads: 1 + rng.IntN(3), Memory: mapmm.MinMemory}
				requireSameBits(t, unsigned(first), unsigned(converted[T](t, a, opts)), shape, norm, name)
				requireSameBits(t, first.T(), unsigned(converted[T](t, a.T(), opts)), shape, norm, name, "transposed")
			}
		}
		require.Equal(t, original, cells.Data, "the caller's memory is only read")
	}
}

func TestNormalizedRowsThatAreNotFiniteBecomeNaN(t *testing.T) {
	t.Parallel()
	t.Run("float32", testRowsThatAreNotFinite[float32])
	t.Run("float64", testRowsThatAreNotFinite[float64])
}

func testRowsThatAreNotFinite[T blocks.Float](t *testing.T) {
	cells := blocks.RowMajor(3, 3, []T{1, 0, T(math.NaN()), T(math.Inf(-1)), 0, 2, 3, 0, -4})
	for name, source := range layoutsOf(t, cells) {
		want := "[NaN NaN NaN NaN NaN NaN 0.6 0 -0.8]"
		if source.Info().Sparse {
			want = "[NaN 0 NaN NaN 0 NaN 0.6 0 -0.8]"
		}
		assert.Equal(t, want, fmt.Sprint(converted[T](t, mapmm.From(formats.Normalize(source, formats.L2)), mapmm.Options{}).Data), name)
	}
}

func TestANormalizedVectorIsOneRow(t *testing.T) {
	t.Parallel()
	v := mapmm.From(formats.Normalize(mem.Vector([]float64{3, 0, -4}), formats.L2))
	assert.Equal(t, []float64{0.6, 0, -0.8}, converted[float64](t, v, mapmm.Options{}).Data)

	_, err := mapmm.Inspect(t.Context(), mapmm.From(formats.Normalize(v.Source(), "max")), mapmm.Options{})
	assert.EqualError(t, err, `a norm must be l1 or l2, not "max"`)
}

// Tasks read boxes of all forms, and in any order; a conversion reads them plainly.
func TestProductsOfNormalizedRowsAreThoseOfTheirCopies(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 2))
	for range 24 {
		m, k, n := pick(rng, 1, 30, 1500), pick(rng, 3, 40, 1200), pick(rng, 1, 20, 70)
		p := pair[float32]{randomMatrix[float32](rng, m, k, 0.3), randomMatrix[float32](rng, k, n, 0.3)}
		p.a.sparse, p.b.sparse = rng.IntN(2) == 0, rng.IntN(2) == 0
		opts := mapmm.Options{Threads: 1 + rng.IntN(3), BlockSize: pick[int64](rng, 0, 16), Partitions: pick[int64](rng, 0, 7)}
		a, b, _ := p.open(t)
		copies := p
		scaled := func(of *matrix[float32], operand mapmm.Operand) mapmm.Operand {
			if operand = mapmm.From(formats.Normalize(operand.Source(), formats.L2)); of.turned {
				operand = operand.T()
			}
			of.Dense = converted[float32](t, operand, mapmm.Options{})
			return operand
		}
		a, b = scaled(&copies.a, a), scaled(&copies.b, b)
		want, _ := copies.multiply(t, opts, false)
		if c := clusterOf(t); c != nil {
			opts.Executor = c.client
		}
		got, plan := p.multiplyOpened(t, a, b, opts, false)
		requireSameBits(t, want, got, p, plan.Job)
	}
}

func TestASourceTimesItsNormalizedSelfIsNotSymmetric(t *testing.T) {
	t.Parallel()
	x := randomMatrix[float64](rand.New(rand.NewPCG(5, 3)), 200, 100, 1)
	x.turned = false
	source := x.source(t)
	scaled := mapmm.From(formats.Normalize(source, formats.L2))
	p := pair[float64]{x, matrix[float64]{Dense: converted[float64](t, scaled.T(), mapmm.Options{})}}
	got, _ := p.multiplyOpened(t, mapmm.From(source), scaled.T(), mapmm.Options{}, false)
	p.requireProduct(t, got)
}
