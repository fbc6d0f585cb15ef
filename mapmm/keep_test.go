package mapmm_test

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/generate"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

func TestAKeptOperandGivesTheBitsOfSingleProducts(t *testing.T) {
	for seed := range seedsOf(t, 25) {
		rng := rand.New(rand.NewPCG(seed, 4))
		p, blockSize := randomPair[float64](rng)
		opts := randomOptions(rng, blockSize)
		a, _, _ := p.open(t)
		if c := clusterOf(t); c != nil {
			opts.Executor, a = c.client, store(t, c, p.a, a)
		}
		kept, err := mapmm.Keep(t.Context(), a, opts)
		require.NoError(t, err)
		for range 4 {
			p.b = randomMatrix[float64](rng, p.a.Cols, pick(rng, 1, 1, 9), pick(rng, 0.1, 1))
			p.b.sparse = rng.IntN(3) == 0
			single, b, _ := p.open(t)
			want, _ := p.multiplyOpened(t, single, b, mapmm.Options{BlockSize: opts.BlockSize}, false)
			var got mem.DenseResult[float64]
			_, err := kept.Multiply(t.Context(), b, &got)
			require.NoError(t, err, p)
			requireSameBits(t, want, got.Cells, seed, p)
		}
		kept.Close()
	}
}

func TestAKeptOperandTimesItsTransposeIsTheGramMatrix(t *testing.T) {
	cells := randomMatrix[float64](rand.New(rand.NewPCG(1, 4)), 1500, 12, 0.5)
	cells.sparse = true
	a, opts := mapmm.From(cells.source(t)), mapmm.Options{}
	if c := clusterOf(t); c != nil {
		opts.Executor = c.client
	}
	var want, got mem.DenseResult[float64]
	_, err := mapmm.Multiply(t.Context(), a.T(), a, &want, mapmm.Options{})
	require.NoError(t, err)
	kept, err := mapmm.Keep(t.Context(), a.T(), opts)
	require.NoError(t, err)
	defer kept.Close()
	_, err = kept.Multiply(t.Context(), mapmm.From(formats.Normalize(cells.source(t), "l3")), &got)
	require.ErrorContains(t, err, "l3")
	_, err = kept.Multiply(t.Context(), a, &got)
	require.NoError(t, err)
	assert.Equal(t, want.Cells.Data, got.Cells.Data)
}

func TestAKeptOperandIsNormalizedOnce(t *testing.T) {
	for _, sparse := range []bool{false, true} {
		cells := matrix[float64]{Dense: blocks.RowMajor(2, 3, []float64{0, 1, 3, 2, 2, 0}), sparse: sparse}
		a, opts := mapmm.From(formats.Normalize(cells.source(t), formats.L1)), mapmm.Options{}
		if c := clusterOf(t); c != nil {
			opts.Executor = c.client
		}
		kept, err := mapmm.Keep(t.Context(), a.T(), opts)
		require.NoError(t, err)
		for _, scale := range []float64{2, 4} {
			var got mem.DenseResult[float64]
			_, err = kept.Multiply(t.Context(), vectorOf(t, 2, scale), &got)
			require.NoError(t, err)
			assert.Equal(t, []float64{scale / 2, scale / 2, 0}, got.Cells.Data)
		}
		kept.Close()
	}
}

// countingScanner counts the splits that are scanned.
type countingScanner struct {
	formats.Scanner
	scans atomic.Int64
}

func (s *countingScanner) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	s.scans.Add(1)
	return s.Scanner.Scan(ctx, split, maxLine, yield)
}

func vectorOf[T blocks.Float](t *testing.T, n int, value T) mapmm.Operand {
	cells := blocks.NewDense[T](n, 1)
	for i := range cells.Data {
		cells.Data[i] = value * T(i%7)
	}
	source, err := mem.Dense(cells)
	require.NoError(t, err)
	return mapmm.From(source)
}

func TestAKeptOperandIsReadOnceAndOutlivesMistakes(t *testing.T) {
	cells, err := mem.COO(2, 3, []int{1, 0}, []int{2, 1}, []float32{5, 3})
	require.NoError(t, err)
	source := &countingScanner{Scanner: cells.(formats.Scanner)}
	before := memory.Mapped()
	kept, err := mapmm.Keep(t.Context(), mapmm.From(source), mapmm.Options{})
	require.NoError(t, err)
	scans := source.scans.Load()
	require.Positive(t, scans)

	var got mem.DenseResult[float32]
	_, err = kept.Multiply(t.Context(), vectorOf[float32](t, 4, 1), &got)
	require.ErrorContains(t, err, "the inner dimensions are 3 and 4")
	_, err = kept.Multiply(t.Context(), vectorOf[float64](t, 3, 1), &got)
	require.ErrorContains(t, err, "is kept as float32")
	for _, scale := range []float32{1, 2} {
		_, err = kept.Multiply(t.Context(), vectorOf(t, 3, scale), &got)
		require.NoError(t, err)
		assert.Equal(t, []float32{3 * scale, 10 * scale}, got.Cells.Data)
	}
	assert.Equal(t, scans, source.scans.Load())

	kept.Close()
	kept.Close()
	assert.Equal(t, before, memory.Mapped())
	_, err = kept.Multiply(t.Context(), vectorOf[float32](t, 3, 1), &got)
	assert.EqualError(t, err, "the kept operand is closed")
}

func TestAStepOnAClusterMovesOnlyVectorsAndSurvivesALoss(t *testing.T) {
	const n, entries, vectorBytes = 20_000, 1_000_000, 20_000 * 8
	started := testenv.NewCluster(t, 3)
	client := clientOf(t, started)
	graph := randomFile(t, filepath.Join(started.Dir, "graph.mtx"), n, n, float64(entries)/n/n)

	here, err := mapmm.Keep(t.Context(), graph.T(), mapmm.Options{})
	require.NoError(t, err)
	defer here.Close()
	there, err := mapmm.Keep(t.Context(), graph.T(), mapmm.Options{Executor: client})
	require.NoError(t, err)
	defer there.Close()
	var total int64
	step := func(i int) (moved, retries int64) {
		var want, got mem.DenseResult[float64]
		_, err := here.Multiply(t.Context(), vectorOf(t, n, float64(i+1)), &want)
		require.NoError(t, err)
		done, err := there.Multiply(t.Context(), vectorOf(t, n, float64(i+1)), &got)
		require.NoError(t, err)
		requireSameBits(t, want.Cells, got.Cells, i)
		moved, total = -total, 0
		for _, worker := range done.Workers {
			total += worker.BytesReceived
		}
		return moved + total, done.Retries
	}
	// A backup of a slow task may move a band too, so one step of several is held to the limit.
	least := func(first int) (moved int64) {
		moved, _ = step(first)
		for i := range 3 {
			next, _ := step(first + 1 + i)
			moved = min(moved, next)
		}
		return moved
	}
	first, _ := step(0)
	assert.Greater(t, first, int64(entries), "the first step brings each worker its rows")
	assert.Less(t, least(1), int64(4*vectorBytes))

	started.Workers[2].Kill()
	_, retries := step(5)
	assert.Positive(t, retries)
	assert.Less(t, least(6), int64(3*vectorBytes))
}

func TestALargeKeptOperandGivesTheSameBitsWhetherOrNotItFits(t *testing.T) {
	testenv.Long(t)
	const rows, cols = 30_000, 40_000
	source, err := generate.Spec{Shape: generate.Shape{Rows: rows, Cols: cols}, Density: 0.0025, Type: blocks.Float64}.Source()
	require.NoError(t, err)
	var want mem.DenseResult[float64]
	_, err = mapmm.Multiply(t.Context(), mapmm.From(source), vectorOf(t, cols, 0.1), &want, mapmm.Options{BlockSize: 190})
	require.NoError(t, err)
	for _, limit := range []int64{mapmm.MinMemory, 1 << 30} {
		kept, err := mapmm.Keep(t.Context(), mapmm.From(source), mapmm.Options{BlockSize: 190, Memory: limit, Scratch: t.TempDir()})
		require.NoError(t, err)
		var got mem.DenseResult[float64]
		done, err := kept.Multiply(t.Context(), vectorOf(t, cols, 0.1), &got)
		require.NoError(t, err)
		requireSameBits(t, want.Cells, got.Cells, limit)
		assert.Less(t, done.Plan.LeafSize, int64(cols))
		assert.Less(t, memory.Mapped(), limit)
		kept.Close()
	}
}
