package mem_test

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/mapmm"
)

// once yields each batch to the first loop that asks for it, as a stream does.
func once(batches ...mem.Dataset) iter.Seq2[mem.Dataset, error] {
	return func(yield func(mem.Dataset, error) bool) {
		for len(batches) > 0 {
			next := batches[0]
			if batches = batches[1:]; !yield(next, nil) {
				return
			}
		}
	}
}

func stack(t *testing.T, batches iter.Seq2[mem.Dataset, error]) mem.Dataset {
	all, err := mem.Batches(t.Context(), batches, t.TempDir())
	require.NoError(t, err)
	require.NoError(t, all.Check())
	t.Cleanup(func() { assert.NoError(t, all.Values.Close()) })
	return all
}

func TestBatchesOfEveryAdapterStack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	top, bottom := wholeNumbers(rng, 900, 41), wholeNumbers(rng, 7, 41)
	var whole, gram mat.Dense
	whole.Stack(top, bottom)
	gram.Mul(whole.T(), &whole)
	for _, adapters := range []func(*mat.Dense) map[string]formats.Source{everyAdapter[int32, float32], everyAdapter[int, float64]} {
		second := adapters(bottom)
		for form, first := range adapters(top) {
			all := stack(t, once(mem.Dataset{Values: first}, mem.Dataset{Values: second[form]})).Values
			assert.Equal(t, first.Info().Type, all.Info().Type)
			assert.True(t, mat.Equal(&whole, must(read(t, all)).Gonum()), form)
			assert.True(t, mat.Equal(&gram, product(t, mapmm.From(all).T(), mapmm.From(all))), form)
		}
	}
}

func TestWhatTravelsBesideTheBatchesStacksToo(t *testing.T) {
	entry := func(rows, col int64) formats.Source {
		return must(mem.COO(rows, unknown, []int64{0}, []int64{col}, []float64{5}))
	}
	all := stack(t, once(
		mem.Dataset{Values: must(mem.COO[int, float64](0, unknown, nil, nil, nil))},
		mem.Dataset{Values: entry(1, 0), Labels: []float64{1}, Weights: []float64{2}, BaseMargins: []float64{3, 4}, QueryIDs: []int64{1<<60 + 1}},
		mem.Dataset{Values: entry(2, 1), Labels: []float64{5, 6}, Weights: []float64{7, 8}, BaseMargins: []float64{9, 10, 11, 12}, QueryIDs: []int64{2, 2}},
	))
	assert.Equal(t, mem.Dataset{
		Values: all.Values, Labels: []float64{1, 5, 6}, Weights: []float64{2, 7, 8},
		BaseMargins: []float64{3, 4, 9, 10, 11, 12}, QueryIDs: []int64{1<<60 + 1, 2, 2},
	}, all)
	assert.Equal(t, blocks.RowMajor(3, 2, []float64{5, 0, 0, 5, 0, 0}), must(read(t, all.Values)))
	assert.True(t, all.Values.Info().InferredCols)
	assert.Zero(t, stack(t, once()).Values.Info().Rows)
}

func TestBatchesThatDisagree(t *testing.T) {
	zeros := func(rows, cols int64) formats.Source { return must(mem.Flat(rows, cols, make([]float64, rows*cols))) }
	sparse := func(rows, cols, col int64) mem.Dataset {
		return mem.Dataset{Values: must(mem.COO(rows, cols, []int64{0}, []int64{col}, []float64{1}))}
	}
	plain, two := mem.Dataset{Values: zeros(1, 2)}, []float64{1, 2}
	for want, batches := range map[string][]mem.Dataset{
		"batch 2: it has 3 columns, and the batches before it have 2":    {plain, {Values: zeros(1, 3)}},
		"batch 3: it has 1 columns":                                      {plain, plain, {Values: zeros(0, 1)}},
		"it has 4 columns, and the batches before it have 2":             {sparse(1, 2, 0), sparse(1, unknown, 3)},
		"it has 2 columns, and the batches before it have 4":             {sparse(1, unknown, 3), sparse(1, 2, 0)},
		"it is sparse float64, and the batches before it are dense":      {plain, sparse(1, 2, 0)},
		"it is dense float32":                                            {plain, {Values: must(mem.Flat(1, 2, []float32{1, 2}))}},
		"it has 2 labels for each row, and the batches before it have 0": {plain, {Values: zeros(1, 2), Labels: two}},
		"2 weights do not go with 1 rows":                                {{Values: zeros(1, 2), Weights: two}},
		"2 base margins do not go with 3 rows":                           {{Values: zeros(3, 2), BaseMargins: two}},
		"2 labels do not go with 1 rows":                                 {{Values: sparse(unknown, 2, 0).Values, Labels: two}},
		"batch 1: a matrix in memory is malformed":                       {sparse(1, 2, 2)},
		"more than 2^62 rows":                                            {sparse(1<<62, 2, 0), sparse(1, 2, 0)},
		"batch 2: the values are nil":                                    {plain, {}},
	} {
		_, err := mem.Batches(t.Context(), once(batches...), t.TempDir())
		assert.ErrorContains(t, err, want)
	}
}

func TestLargeBatchesGoToScratchAndFailuresFreeIt(t *testing.T) {
	const cols, count = 100_000, 30
	broken, mapped := errors.New("broken"), memory.Mapped()
	batches := func(last error) iter.Seq2[mem.Dataset, error] {
		return func(yield func(mem.Dataset, error) bool) {
			row := make([]float64, cols)
			for i := range count {
				if row[cols-1] = float64(i); !yield(mem.Dataset{Values: must(mem.Flat(1, cols, row))}, nil) {
					return
				}
			}
			if last != nil {
				yield(mem.Dataset{}, last)
			}
		}
	}
	_, err := mem.Batches(t.Context(), batches(broken), t.TempDir())
	require.ErrorIs(t, err, broken)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = mem.Batches(cancelled, batches(nil), t.TempDir())
	require.ErrorIs(t, err, context.Canceled)
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err = mem.Batches(t.Context(), batches(nil), file)
	require.ErrorContains(t, err, "cannot use the scratch folder")
	assert.Equal(t, mapped, memory.Mapped())

	cells := must(read(t, stack(t, batches(nil)).Values))
	for i := range count {
		assert.Equal(t, float64(i), cells.At(i, cols-1))
	}
}

func TestAClosedStackIsAnError(t *testing.T) {
	all := must(mem.Batches(t.Context(), once(mem.Dataset{Values: mem.Vector([]float64{1})}), "")).Values
	require.NoError(t, all.Close())
	_, err := read(t, all)
	assert.ErrorContains(t, err, "is closed")
}
