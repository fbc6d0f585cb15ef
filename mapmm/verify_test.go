package mapmm_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

func (p pair[T]) verify(t *testing.T, c matrix[T]) (mapmm.Verification, error) {
	a, b, _ := p.open(t)
	result := mapmm.From(c.source(t))
	if c.turned {
		result = result.T()
	}
	return mapmm.Verify(t.Context(), a, b, result, 7, mapmm.Options{})
}

func TestVerifyPassesProductsWithNaNAndChecksTheRest(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(6, 1))
	for range 200 {
		const m, k, n = 7, 5, 6
		p := pair[float32]{randomMatrix[float32](rng, m, k, 0.6), randomMatrix[float32](rng, k, n, 0.6)}
		p.a.sparse, p.b.sparse = rng.IntN(2) == 0, rng.IntN(2) == 0
		// Only row 1 and column 2 of the product can be other than finite.
		p.a.Set(1, rng.IntN(k), float32(pick(rng, math.NaN(), math.Inf(1), 1)))
		p.b.Set(rng.IntN(k), 2, float32(pick(rng, math.NaN(), math.Inf(-1), 1)))
		cells, _ := p.multiply(t, mapmm.Options{}, false)
		c := matrix[float32]{Dense: cells, sparse: rng.IntN(2) == 0, turned: rng.IntN(2) == 0}
		found, err := p.verify(t, c)
		require.NoError(t, err, "%v", p)
		require.LessOrEqual(t, max(found.UncheckedRows, found.UncheckedCols), int64(1))

		row, col := pick(rng, 0, 2, 6), pick(rng, 0, 3, 5)
		c.Set(row, col, float32(pick(rng, math.NaN(), math.Inf(1), 1e9)))
		_, err = p.verify(t, c)
		var wrong *mapmm.WrongError
		require.ErrorAs(t, err, &wrong, "%v", p)
		require.Equal(t, [2]int64{int64(row), int64(col)}, [2]int64{wrong.Row, wrong.Col})
	}
}

func TestVerifyOnWhatIsNotFinite(t *testing.T) {
	t.Parallel()
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	for name, c := range map[string]struct {
		a, b, c   float32
		sparse    bool
		message   string
		unchecked int64
	}{
		"lost NaN":       {a: 0, b: nan, c: 0, message: "it is all finite, but the operands give NaN or an infinity there"},
		"absent cell":    {a: 0, b: nan, c: 0, sparse: true},
		"kept infinity":  {a: inf, b: 2, c: inf, unchecked: 1},
		"overflow":       {a: 1e30, b: 1e30, c: inf, unchecked: 1},
		"no overflow":    {a: 1e10, b: 1e10, c: inf, message: "column 0 holds +Inf and should hold 1e+20"},
		"lost overflow":  {a: 1e30, b: 1e30, c: 1, message: "it is off by about"},
		"underflow":      {a: 1e-30, b: 1e-30, c: 0},
		"NaN of nothing": {a: 0, b: 0, c: nan, sparse: true, message: "it holds NaN or an infinity, which the operands cannot give there"},
	} {
		one := func(v float32) matrix[float32] {
			return matrix[float32]{Dense: blocks.RowMajor(1, 1, []float32{v}), sparse: c.sparse}
		}
		found, err := pair[float32]{one(c.a), one(c.b)}.verify(t, one(c.c))
		if assert.Equal(t, c.unchecked, found.UncheckedRows, name); c.message == "" {
			require.NoError(t, err, name)
		} else {
			require.ErrorContains(t, err, c.message, name)
		}
	}
}

func TestVerifyRefusesNilAndStopsWhenCancelled(t *testing.T) {
	t.Parallel()
	v := mapmm.From(mem.Vector([]float64{2}))
	_, err := mapmm.Verify(t.Context(), v, v, mapmm.Operand{}, 0, mapmm.Options{})
	require.EqualError(t, err, "an operand is nil")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = mapmm.Verify(ctx, v, v, v, 0, mapmm.Options{})
	require.ErrorIs(t, err, context.Canceled)
}
