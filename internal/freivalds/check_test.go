package freivalds

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/spill"
)

type grid = blocks.Dense[float64]

func random(rng *rand.Rand, rows, cols int, value func() float64) grid {
	g, density := blocks.NewDense[float64](rows, cols), []float64{1, 0.2}[rng.IntN(2)]
	for i := range g.Data {
		if rng.Float64() < density {
			g.Data[i] = value()
		}
	}
	return g
}

// plainProduct adds in T, in order or, if it is given a source of chance, in any.
func plainProduct[T blocks.Float](a, b grid, rng *rand.Rand) grid {
	c, order := blocks.NewDense[float64](a.Rows, b.Cols), make([]int, a.Cols)
	for k := range order {
		order[k] = k
	}
	if rng != nil {
		order = rng.Perm(a.Cols)
	}
	for i := range a.Rows {
		for j := range b.Cols {
			var sum T
			for _, k := range order {
				sum += T(T(a.At(i, k)) * T(b.At(k, j))) //nolint:unconvert // It must not be fused.
			}
			c.Set(i, j, float64(sum))
		}
	}
	return c
}

// dense holds a matrix by rows or by columns.
func dense(t *testing.T, g grid, colMajor bool) Matrix {
	if colMajor {
		turned := blocks.ColMajor(g.Rows, g.Cols, make([]float64, g.Rows*g.Cols))
		turned.CopyFrom(g)
		g = turned
	}
	source, err := mem.Dense(g)
	require.NoError(t, err)
	cells, _, err := reblock.LoadDense[float64](t.Context(), source, reblock.Resources{})
	require.NoError(t, err)
	return Matrix{Rows: int64(g.Rows), Cols: int64(g.Cols), Dense: cells, ColMajor: colMajor}
}

// sparse holds the non-zeros, with all indices multiplied by apart.
func sparse(t *testing.T, g grid, apart int64) Matrix {
	var rows, cols []int64
	var values []float64
	for e, v := range g.Data {
		if v != 0 {
			rows, cols, values = append(rows, int64(e/g.Cols)*apart), append(cols, int64(e%g.Cols)*apart), append(values, v)
		}
	}
	m := Matrix{Rows: int64(g.Rows) * apart, Cols: int64(g.Cols) * apart}
	source, err := mem.COO(m.Rows, m.Cols, rows, cols, values)
	require.NoError(t, err)
	var scratch formats.Scratch = spill.NewStore(t.TempDir(), 1<<26)
	m.Sparse, _, err = reblock.LoadSparse[float64](t.Context(), source, false, reblock.Resources{Threads: 1, Memory: 1 << 25, Scratch: scratch})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Sparse.Close()) })
	return m
}

func checkIn(t *testing.T, p Product, seed uint64, threads int, memory int64) Verdict {
	verdict, err := Check(t.Context(), p, seed, Resources{threads, memory, func(done, total int64) { assert.LessOrEqual(t, done, total) }})
	require.NoError(t, err)
	return verdict
}

func TestTheFirstSpoiledRowIsFoundInAnyLayoutAndMemory(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 1))
	for round := range 300 {
		size := func() int { return []int{0, 1, 2, 9, 9, 40, 40}[rng.IntN(7)] }
		m, k, n := size(), size(), size()
		if round%50 == 0 {
			// Rows are longer than a tile.
			m, k, n = 3, []int{4200, 5}[round/50%2], []int{5, 4200}[round/50%2]
		}
		exponent := []int{0, 0, -70, 50}[rng.IntN(4)]
		value := func() float64 { return math.Ldexp(rng.NormFloat64(), exponent+rng.IntN(6)) }
		valueType, multiply := blocks.Float32, plainProduct[float32]
		if rng.IntN(2) == 0 {
			valueType, multiply, exponent = blocks.Float64, plainProduct[float64], []int{0, -300, -530, 480}[rng.IntN(4)]
		}
		a, b := random(rng, m, k, value), random(rng, k, n, value)
		c, apart := multiply(a, b, rng), []int64{1, 1, 1 << 40}[rng.IntN(3)]
		hold := func(g grid) Matrix {
			if apart > 1 || rng.IntN(2) == 0 {
				return sparse(t, g, apart)
			}
			return dense(t, g, rng.IntN(2) == 0)
		}
		p, threads, memory := Product{hold(a), hold(b), hold(c), valueType}, 1+rng.IntN(3), []int64{1, 2000, 1 << 20}[rng.IntN(3)]
		right := checkIn(t, p, rng.Uint64(), threads, memory)
		require.Equal(t, Verdict{Tolerance: right.Tolerance}, right, "round %d", round)
		if m*n == 0 {
			continue
		}
		row := rng.IntN(m)
		for _, i := range []int{row, row + rng.IntN(m-row)} {
			c.Row(i)[rng.IntN(n)] += max(3*right.Tolerance, 0x1p-1000)
		}
		p.C = hold(c)
		wrong := checkIn(t, p, rng.Uint64(), threads, memory).Wrong
		require.NotNil(t, wrong, "round %d", round)
		require.Equal(t, int64(row)*apart, wrong.Row, "round %d", round)
	}
}

// Each addition of these sums rounds down by almost half a unit, in every cell.
func TestTheWorstRoundingPassesAndTwiceAsMuchDoesNot(t *testing.T) {
	const k, n = 3000, 4
	a, b := blocks.NewDense[float64](1, k), blocks.NewDense[float64](k, n)
	for i := range a.Data {
		a.Data[i] = 0x1p-24 - 0x1p-40
	}
	for i := range b.Data {
		b.Data[i] = 1
	}
	a.Data[0] = 1
	c := plainProduct[float32](a, b, nil)
	require.Equal(t, []float64{1, 1, 1, 1}, c.Data)
	p := Product{dense(t, a, false), dense(t, b, false), dense(t, c, false), blocks.Float32}
	for seed := range uint64(200) {
		require.Nil(t, checkIn(t, p, seed, 1, 1<<20).Wrong)
	}
	for j := range c.Data {
		c.Data[j] -= k * 0x1p-24
	}
	assert.NotNil(t, checkIn(t, p, 1, 1, 1<<20).Wrong)
}

func TestACellThatHidesInItsRowsBoundIsFound(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 2))
	a, b := blocks.NewDense[float64](20, 1000), blocks.NewDense[float64](1000, 1000)
	for _, g := range []grid{a, b} {
		for i := range g.Data {
			g.Data[i] = rng.NormFloat64()
		}
	}
	c := plainProduct[float32](a, b, nil)
	p := Product{dense(t, a, false), dense(t, b, false), dense(t, c, false), blocks.Float32}
	right := checkIn(t, p, 1, 2, 1<<20)
	require.Nil(t, right.Wrong)
	require.Greater(t, right.Tolerance, 5.0)
	c.Row(11)[500] += 0.05
	for _, p.B = range []Matrix{p.B, dense(t, b, true), sparse(t, b, 1)} {
		wrong := checkIn(t, p, 1, 2, 1<<20).Wrong
		require.NotNil(t, wrong)
		assert.Equal(t, [2]int64{11, 500}, [2]int64{wrong.Row, wrong.Col})
	}
}

func TestSwappedCellsDoNotCancel(t *testing.T) {
	one, b, c := blocks.RowMajor(1, 1, []float64{1}), blocks.RowMajor(1, 2, []float64{1, 2}), blocks.RowMajor(1, 2, []float64{2, 1})
	p := Product{dense(t, one, false), dense(t, b, false), dense(t, c, false), blocks.Float64}
	for seed := range uint64(1000) {
		require.NotNil(t, checkIn(t, p, seed, 1, 1<<20).Wrong)
	}
}
