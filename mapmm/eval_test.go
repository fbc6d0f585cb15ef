package mapmm_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

func TestChainsMatchGonum(t *testing.T) {
	for seed := range seedsOf(t, 24) {
		rng := rand.New(rand.NewPCG(seed, 3))
		operands, matrices, text := map[string]mapmm.Operand{}, []mat.Matrix{}, ""
		opts, rows, allSparse := randomOptions(rng, 1024), pick(rng, 1, 9, 150), rng.IntN(3) == 0
		for _, name := range []string{"A", "B", "C", "D"} {
			m := matrix[float64]{Dense: blocks.NewDense[float64](rows, pick(rng, 1, 9, 150)), sparse: allSparse || rng.IntN(3) == 0, turned: rng.IntN(2) == 0}
			for i := range m.Data {
				m.Data[i] = float64(rng.IntN(7)-3) * float64(rng.IntN(2)) // Whole numbers are exact in any order.
			}
			operand, _, _ := pair[float64]{m, m}.open(t)
			if c := clusterOf(t); c != nil {
				opts.Executor, operand = c.client, store(t, c, m, operand)
			}
			operands[name], matrices, rows, text = operand, append(matrices, m.Gonum()), m.Cols, text+" @ "+name
		}
		var want mat.Dense
		want.Product(matrices...)
		for text, want := range map[string]mat.Matrix{text[3:]: &want, "((A @ B) @ (C @ D)).T": want.T()} {
			e, err := mapmm.ParseExpression(text)
			require.NoError(t, err)
			var got mem.DenseResult[float64]
			done, err := mapmm.Eval(t.Context(), e, operands, &got, opts)
			require.NoError(t, err, seed)
			assert.Len(t, done, 3)
			require.True(t, mat.Equal(want, got.Cells.Gonum()), "%d: %s", seed, text)
		}
	}
}
