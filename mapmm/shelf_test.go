package mapmm_test

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

// scatteredRows returns a matrix whose listed rows have entries at random multiples of spacing.
func scatteredRows[T blocks.Float](t *testing.T, rng *rand.Rand, rows, rowSpacing, cols, spacing int64, length func(row int64) int) mapmm.Operand {
	var row, col []int64
	var val []T
	for i := range rows {
		for range length(i) {
			row, col, val = append(row, i*rowSpacing), append(col, rng.Int64N(cols)*spacing), append(val, T(rng.NormFloat64()))
		}
	}
	source, err := mem.COO(rows*rowSpacing, cols*spacing, row, col, val)
	require.NoError(t, err)
	return mapmm.From(source)
}

// cellOutput lists the entries of sparse pieces.
type cellOutput[T blocks.Float] struct{ cells []blocks.Cell[T] }

func (*cellOutput[T]) Done(context.Context, mapmm.Task) error { return nil }

func (o *cellOutput[T]) Put(_ context.Context, _ mapmm.Task, block blocks.Block) error {
	o.cells = slices.AppendSeq(o.cells, block.(*blocks.Sparse[T]).Cells())
	return nil
}

func TestRowsGatheredFromScratchGiveTheBitsOfATableInMemory(t *testing.T) {
	t.Run("narrow", func(t *testing.T) { testShelf[float64](t, 1, 1, 0) })
	t.Run("wide", func(t *testing.T) { testShelf[float32](t, 5, 1000, 0) })
	t.Run("top-k", func(t *testing.T) { testShelf[float32](t, 1, 1000, 3) })
	t.Run("huge", func(t *testing.T) { testShelf[float64](t, 1<<30, 1<<30, 0) })
}

func testShelf[T blocks.Float](t *testing.T, innerSpacing, colSpacing, topK int64) {
	t.Parallel()
	const inner, cols = 40_000, 90_000
	rng := rand.New(rand.NewPCG(uint64(innerSpacing), 4))
	// B is several slabs. Some of its rows are empty, and some take more than a page.
	b := scatteredRows[T](t, rng, inner, innerSpacing, cols, colSpacing, func(row int64) int {
		if row%5000 == 7 {
			return 50_000
		}
		return rng.IntN(1 << rng.IntN(8))
	})
	// Some rows of A are too long to be sorted.
	a := scatteredRows[T](t, rng, 1500, 1, inner, innerSpacing, func(row int64) int {
		if row%700 == 0 {
			return 300
		}
		return rng.IntN(20)
	})
	want := &cellList[T]{}
	done, err := mapmm.Multiply(t.Context(), a, b, want, mapmm.Options{TopK: topK})
	require.NoError(t, err)

	job := done.Plan.Job
	job.A.Descriptor, job.B.Descriptor = "a", "b"
	job.Steps.SharedEntries, job.Steps.GatherEntries, job.Steps.BatchEntries = 0, 70_000, 1500
	gather := func(scratch string) ([]blocks.Cell[T], error) {
		runner, err := mapmm.OpenRunner(t.Context(), job, catalog{"a": a.Source(), "b": b.Source()}, mapmm.Options{Scratch: scratch})
		require.NoError(t, err)
		defer func() { require.NoError(t, runner.Close()) }()
		var got cellOutput[T]
		err = runner.Run(t.Context(), mapmm.Task{Rows: blocks.Range{To: job.Rows}, Cols: blocks.Range{To: job.Cols}}, &got)
		return got.cells, err
	}
	got, err := gather(t.TempDir())
	require.NoError(t, err)
	assert.True(t, slices.Equal(want.cells, got), "%d cells for %d", len(got), len(want.cells))

	if colSpacing == 1 {
		notAFolder := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(notAFolder, nil, 0o600))
		_, err = gather(notAFolder)
		assert.ErrorContains(t, err, "cannot use the scratch folder "+notAFolder)
	}
}
