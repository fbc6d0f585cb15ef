package mem_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

func TestEitherResultTakesEitherProduct(t *testing.T) {
	m := wholeNumbers(rand.New(rand.NewPCG(1, 1)), 400, 5)
	var want mat.Dense
	want.Mul(m, m.T())
	for form, source := range everyAdapter[int, float32](m) {
		a, opts := mapmm.From(source), mapmm.Options{Type: blocks.Float32}
		var sparse mem.SparseResult[float32]
		must(mapmm.Multiply(t.Context(), a, a.T(), &sparse, opts))
		got := blocks.NewDense[float32](int(sparse.Rows), int(sparse.Cols))
		sparse.Entries.Scatter(blocks.Whole(sparse.Rows, sparse.Cols), got)
		assert.True(t, mat.Equal(&want, got.Gonum()), form)
		assert.NotContains(t, sparse.Entries.Val, float32(0), form)

		// A view of the caller's is overwritten, and nothing around it is.
		around := blocks.RowMajor(400, 401, slices.Repeat([]float32{7}, 400*401))
		dense := mem.DenseResult[float32]{Cells: around.Slice(blocks.Whole(400, 400))}
		must(mapmm.Multiply(t.Context(), a, a.T(), &dense, opts))
		assert.True(t, mat.Equal(&want, around.Slice(blocks.Whole(400, 400)).Gonum()), form)
		assert.Equal(t, slices.Repeat([]float64{7}, 400), mat.Col(nil, 400, around.Gonum()), form)
	}
}

func TestUnfitResultsAreRefused(t *testing.T) {
	values := []float64{1, 2, 3, 4}
	a := mapmm.From(must(mem.Flat(2, 2, values)))
	for want, target := range map[string]formats.Target{
		"the result is float64 and its target holds float32": &mem.DenseResult[float32]{},
		"set Options.Type": &mem.SparseResult[float32]{},
		"the result is 2 × 2 and its target is 1 × 2": &mem.DenseResult[float64]{Cells: blocks.NewDense[float64](1, 2)},
		"needs 4 values and has 3":                    &mem.DenseResult[float64]{Cells: blocks.RowMajor(2, 2, make([]float64, 3))},
		"strides of 1 and 2":                          &mem.DenseResult[float64]{Cells: blocks.NewDense[float64](2, 2).T()},
		"shares its memory":                           &mem.DenseResult[float64]{Cells: blocks.RowMajor(2, 2, values)},
	} {
		_, err := mapmm.Multiply(t.Context(), a, a, target, mapmm.Options{})
		require.ErrorContains(t, err, want)
	}
	_, err := read(t, must(mem.COO[int, float64](1<<40, 1<<40, nil, nil, nil)))
	assert.ErrorContains(t, err, "does not fit in memory; write it to a file")
}

func TestAFailedJobLeavesAResultAsItWas(t *testing.T) {
	bad := mapmm.From(must(mem.COO(2, 2, []int{0}, []int{2}, []float64{1})))
	dense, sparse := mem.DenseResult[float64]{}, mem.SparseResult[float64]{Rows: 9}
	for _, target := range []formats.Target{&dense, &sparse} {
		_, err := mapmm.Multiply(t.Context(), bad, bad, target, mapmm.Options{})
		require.Error(t, err)
	}
	assert.Nil(t, dense.Cells.Data)
	assert.Equal(t, mem.SparseResult[float64]{Rows: 9}, sparse)
}
