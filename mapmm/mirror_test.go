package mapmm_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

func TestHalfAGramMatrixGivesTheBitsOfTheWhole(t *testing.T) {
	t.Run("float64", testGram[float64])
	t.Run("float32", testGram[float32])
}

func testGram[T blocks.Float](t *testing.T) {
	t.Parallel()
	cutInner, seeds := 0, uint64(24)
	if clusterOf(t) != nil {
		seeds = 8
	}
	shapes := [][2]int{{97, 3000}, {230, 1100}, {700, 130}, {1300, 96}}
	if testing.Short() {
		seeds, shapes = 4, [][2]int{{97, 600}, {270, 96}}
	}
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 9))
		shape := shapes[int(seed)%len(shapes)]
		x := randomMatrix[T](rng, shape[0], shape[1], 1)
		x.Data[rng.IntN(len(x.Data))] = T(math.Inf(1))
		turned := matrix[T]{Dense: blocks.NewDense[T](x.Cols, x.Rows)}
		turned.CopyFrom(x.T())
		opts := randomOptions(rng, pick(rng, 100, 1024))
		if seed == 0 {
			opts.BlockSize, opts.Partitions = 100, 4
		}
		want, general := pair[T]{x, turned}.multiply(t, mapmm.Options{BlockSize: opts.BlockSize}, false)
		require.False(t, general.Mirrored)

		a, _, _ := pair[T]{x, turned}.open(t)
		if c := clusterOf(t); c != nil {
			opts.Executor, a = c.client, store(t, c, x, a)
		}
		var got mem.DenseResult[T]
		done, err := mapmm.Multiply(t.Context(), a, a.T(), &got, opts)
		require.NoError(t, err)
		require.True(t, done.Plan.Mirrored)
		requireSameBits(t, want, got.Cells, seed, done.Plan.Job)
		requireSameBits(t, want, got.Cells.T(), seed, done.Plan.Job)
		if done.Plan.TasksPerTile() > 1 {
			cutInner++
		}
	}
	assert.Positive(t, cutInner)
}

func TestASparseGramMatrixIsExactlySymmetric(t *testing.T) {
	// Rows of very different lengths would cut their common terms into different runs.
	rng := rand.New(rand.NewPCG(1, 9))
	x := matrix[float64]{Dense: blocks.NewDense[float64](12, 5000), sparse: true}
	for i := range x.Rows {
		for range 30 << (i % 10) {
			x.Set(i, rng.IntN(x.Cols), rng.NormFloat64())
		}
	}
	turned := matrix[float64]{Dense: blocks.NewDense[float64](x.Cols, x.Rows), sparse: true}
	turned.CopyFrom(x.T())
	p := pair[float64]{x, turned}
	general, _ := p.multiply(t, mapmm.Options{}, true)
	require.False(t, mat.Equal(general.Gonum(), general.T().Gonum()))

	a, _, _ := p.open(t)
	gram, plan := p.multiplyOpened(t, a, a.T(), mapmm.Options{}, true)
	require.True(t, plan.Symmetric)
	p.requireProduct(t, gram)
	requireSameBits(t, gram, gram.T())
	for _, room := range []int64{3000, 40} {
		job := plan.Job
		job.A.Descriptor, job.B.Descriptor, job.Steps.SharedEntries, job.Steps.GatherEntries = "x", "x", 0, room
		runner, err := mapmm.OpenRunner(t.Context(), job, catalog{"x": a.Source()}, mapmm.Options{})
		require.NoError(t, err)
		got := denseOutput{blocks.NewDense[float64](x.Rows, x.Rows)}
		whole := blocks.Range{To: int64(x.Rows)}
		require.NoError(t, runner.Run(t.Context(), mapmm.Task{Rows: whole, Cols: whole, Leaves: blocks.Range{To: 1}}, got))
		require.NoError(t, runner.Close())
		requireSameBits(t, gram, got.Dense, "B does not fit", room)
	}
}

func TestHalfASparseGramMatrixGivesTheBitsOfTheWhole(t *testing.T) {
	// Some rows are short, one is empty, and a cell has more terms than a run.
	rng := rand.New(rand.NewPCG(2, 9))
	x := randomMatrix[float64](rng, 150, 1500, 0.6)
	for i := range 5 {
		clear(x.Row(30 * i)[40*i:])
	}
	x.Set(7, 9, math.Inf(1))
	turned := matrix[float64]{Dense: blocks.NewDense[float64](x.Cols, x.Rows), sparse: true}
	turned.CopyFrom(x.T())
	x.sparse = true
	p := pair[float64]{x, turned}
	a, _, _ := p.open(t)
	half, plan := p.multiplyOpened(t, a, a.T(), mapmm.Options{Threads: 2}, true)
	require.True(t, plan.Mirrored)
	// So many threads would wait too long for the one that mirrors.
	whole, plan := p.multiplyOpened(t, a, a.T(), mapmm.Options{Threads: 16}, true)
	require.False(t, plan.Mirrored)
	requireSameBits(t, whole, half)
}

// denseOutput takes sparse pieces.
type denseOutput struct{ blocks.Dense[float64] }

func (denseOutput) Done(context.Context, mapmm.Task) error { return nil }

func (d denseOutput) Put(_ context.Context, _ mapmm.Task, block blocks.Block) error {
	for cell := range block.(*blocks.Sparse[float64]).Cells() {
		d.Set(int(cell.Row), int(cell.Col), cell.Val)
	}
	return nil
}

func TestTheOperandOfAGramMatrixIsReadOnce(t *testing.T) {
	entries, err := mem.COO(3, 2, []int{2, 0, 2}, []int{1, 1, 0}, []float64{2, 3, 4})
	require.NoError(t, err)
	cells := &bandedSource[float64]{cells: blocks.RowMajor(3, 2, []float64{0, 3, 0, 0, 4, 2}), band: 10, tileCells: 10}
	for _, scanner := range []formats.Scanner{entries.(formats.Scanner), cells} {
		source := &countingScanner{Scanner: scanner}
		var got mem.DenseResult[float64]
		_, err := mapmm.Multiply(t.Context(), mapmm.From(source).T(), mapmm.From(source), &got, mapmm.Options{})
		require.NoError(t, err)
		assert.Equal(t, []float64{16, 8, 8, 13}, got.Cells.Data)
		assert.Equal(t, int64(1), source.scans.Load())
	}
}

func TestOneNameOfTwoOpenersIsNotOneMatrix(t *testing.T) {
	var operands []mapmm.Operand
	for _, cell := range []float64{2, 3} {
		operand, err := mapmm.Open(t.Context(), catalog{"x": matrix[float64]{Dense: blocks.RowMajor(1, 1, []float64{cell})}.source(t)}, "x")
		require.NoError(t, err)
		operands = append(operands, operand)
	}
	var got mem.DenseResult[float64]
	_, err := mapmm.Multiply(t.Context(), operands[0].T(), operands[1], &got, mapmm.Options{})
	require.NoError(t, err)
	assert.Equal(t, []float64{6}, got.Cells.Data)
}
