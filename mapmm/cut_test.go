package mapmm_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/mapmm"
)

// cellList is a target that lists the entries as they come.
type cellList[T blocks.Float] struct {
	bestFirst bool
	cells     []blocks.Cell[T]
}

func (l *cellList[T]) Create(formats.Header, formats.Scratch) (formats.Sink, error) { return l, nil }
func (l *cellList[T]) BestFirst() bool                                              { return l.bestFirst }
func (*cellList[T]) Commit() error                                                  { return nil }
func (*cellList[T]) Abort()                                                         {}

func (*cellList[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	part.Streams[0] = append(part.Streams[0], memory.Bytes(slices.Collect(entries.Cells()))...)
}

func (l *cellList[T]) Append(part *formats.Part) error {
	l.cells = append(l.cells, memory.View[blocks.Cell[T]](part.Streams[0])...)
	return nil
}

// cutByHand sorts each row of a whole product.
func cutByHand[T blocks.Float](product blocks.Dense[T], sparse bool, opts mapmm.Options, bestFirst bool) (kept []blocks.Cell[T]) {
	for i := range product.Rows {
		var row []blocks.Cell[T]
		for j := range product.Cols {
			v := product.At(i, j)
			if math.IsNaN(float64(v)) || sparse && v == 0 || opts.SkipDiagonal && i == j || opts.Threshold != nil && v < T(*opts.Threshold) {
				continue
			}
			row = append(row, blocks.Cell[T]{Row: int64(i), Col: int64(j), Val: v})
		}
		slices.SortStableFunc(row, func(a, b blocks.Cell[T]) int { return cmp.Compare(b.Val, a.Val) })
		if opts.TopK > 0 {
			row = row[:min(int64(len(row)), opts.TopK)]
		}
		if !bestFirst {
			slices.SortFunc(row, func(a, b blocks.Cell[T]) int { return cmp.Compare(a.Col, b.Col) })
		}
		kept = append(kept, row...)
	}
	return kept
}

func (p pair[T]) requireCut(t *testing.T, opts mapmm.Options, bestFirst bool) *mapmm.Plan {
	t.Helper()
	whole, _ := p.multiply(t, mapmm.Options{BlockSize: opts.BlockSize}, false)
	a, b, _ := p.open(t)
	if c := clusterOf(t); c != nil {
		opts.Executor, a, b = c.client, store(t, c, p.a, a), store(t, c, p.b, b)
	}
	got := &cellList[T]{bestFirst: bestFirst}
	done, err := mapmm.Multiply(t.Context(), a, b, got, opts)
	require.NoError(t, err, p)
	want := cutByHand(whole, p.a.sparse && p.b.sparse, opts, bestFirst)
	require.True(t, slices.Equal(want, got.cells), "%v, %+v: %d cells for %d", p, done.Plan.Job, len(got.cells), len(want))
	return done.Plan
}

// roundToTie makes all cells small whole numbers.
func (p pair[T]) roundToTie() {
	for _, data := range [][]T{p.a.Data, p.b.Data} {
		for i, v := range data {
			data[i] = T(math.Round(math.Tanh(float64(v))))
		}
	}
}

func TestACutKeepsWhatSortingTheWholeProductWould(t *testing.T) {
	t.Run("float64", testCuts[float64])
	t.Run("float32", testCuts[float32])
}

func testCuts[T blocks.Float](t *testing.T) {
	t.Parallel()
	seeds, methods, tiled := uint64(200), map[mapmm.Method]bool{}, 0
	if clusterOf(t) != nil || testing.Short() {
		seeds = 30
	}
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 6))
		p, blockSize := randomPair[T](rng)
		if seed%5 == 0 {
			k, wide := pick(rng, 3, 10), p
			p = pair[T]{randomMatrix[T](rng, pick(rng, 1, 30), k, 0.5), randomMatrix[T](rng, k, 9000, 0.3)}
			p.a.sparse, p.b.sparse = wide.a.sparse, wide.b.sparse
		}
		if rng.IntN(2) == 0 {
			p.roundToTie()
		}
		opts := randomOptions(rng, blockSize)
		opts.TopK, opts.SkipDiagonal = pick[int64](rng, 0, 1, 3, 20, 5000, math.MaxInt64), rng.IntN(2) == 0
		if opts.TopK == 0 || rng.IntN(2) == 0 {
			opts.Threshold = new(pick(rng, 0, 1, -0.7, 2.5, math.Inf(-1), math.Inf(1)))
		}
		plan := p.requireCut(t, opts, rng.IntN(2) == 0)
		if methods[plan.Method] = true; plan.Tasks > 0 && plan.Steps.CutCols < plan.Cols {
			tiled++
		}
	}
	assert.GreaterOrEqual(t, len(methods), 3)
	assert.Positive(t, tiled)
}

func TestATopKOfFewRowsIsSharedOutByColumns(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 7))
		p := pair[float32]{randomMatrix[float32](rng, pick(rng, 1, 1, 5), 40, 0.5), randomMatrix[float32](rng, 40, 3000, 0.1)}
		p.a.sparse, p.b.sparse = seed%3 == 1, seed%3 == 2
		if seed%2 == 0 {
			p.roundToTie()
		}
		opts := mapmm.Options{Partitions: 6, TopK: pick[int64](rng, 1, 7), SkipDiagonal: rng.IntN(2) == 0}
		plan := p.requireCut(t, opts, rng.IntN(2) == 0)
		assert.Less(t, plan.Task(0).Cols.Len(), plan.Cols)
	}
}

// A row has more terms than are sieved at a time, and many of its cells have several.
func TestASparseJoinKeepsItsTiesAndDropsItsNaNs(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 8))
		p := pair[float32]{randomMatrix[float32](rng, 30, 60, 0.5), randomMatrix[float32](rng, 60, 3000, 0.05)}
		if p.a.sparse, p.b.sparse = true, true; seed%2 == 0 {
			p.roundToTie()
		}
		// Each row's best match is on the diagonal.
		for i := range p.a.Rows {
			p.a.Set(i, i, 3)
			p.b.Set(i, i, 1e30)
		}
		for range seed % 3 * 100 {
			p.b.Data[rng.IntN(len(p.b.Data))] = float32(math.NaN())
		}
		opts := mapmm.Options{TopK: pick[int64](rng, 1, 2, 40), SkipDiagonal: seed%4 < 2}
		if seed > 8 {
			opts.TopK, opts.Threshold = opts.TopK-1, new(1.0)
		}
		p.requireCut(t, opts, false)
	}
}

func TestMatchesThatOutgrowTheCapAreKeptInSeveralBands(t *testing.T) {
	testenv.Long(t)
	rng := rand.New(rand.NewPCG(1, 6))
	opts := mapmm.Options{Threads: 2, Memory: mapmm.MinMemory, Threshold: new(-1e30)}
	for _, bestFirst := range []bool{false, true} {
		p := pair[float64]{randomMatrix[float64](rng, 60, 2, 1), randomMatrix[float64](rng, 2, 9000, 1)}
		plan := p.requireCut(t, opts, bestFirst)
		assert.Less(t, plan.Steps.KeptEntries, plan.Task(0).Rows.Len()*plan.Cols)
	}

	// One such row can be passed on in pieces, but not ranked.
	p := pair[float64]{randomMatrix[float64](rng, 2, 2, 1), randomMatrix[float64](rng, 2, 200_000, 1)}
	assert.Less(t, p.requireCut(t, opts, false).Steps.KeptEntries, int64(200_000))
	a, b, _ := p.open(t)
	_, err := mapmm.Multiply(t.Context(), a, b, &cellList[float64]{bestFirst: true}, opts)
	assert.ErrorContains(t, err, "row 0 of the result has more than the")
}

func TestALargeTopKTakesFewerThreads(t *testing.T) {
	testenv.Long(t)
	rng := rand.New(rand.NewPCG(2, 6))
	p := pair[float64]{randomMatrix[float64](rng, 8, 2, 1), randomMatrix[float64](rng, 2, 110_000, 1)}
	assert.Equal(t, 1, p.requireCut(t, mapmm.Options{Threads: 2, Memory: mapmm.MinMemory, TopK: 100_000}, true).Threads)
}

func TestACutNeedsSense(t *testing.T) {
	for message, opts := range map[string]mapmm.Options{
		"the top-k cannot be -1":                             {TopK: -1},
		"the threshold cannot be NaN":                        {Threshold: new(math.NaN())},
		"skipping the diagonal needs a top-k or a threshold": {SkipDiagonal: true},
	} {
		assert.EqualError(t, opts.Validate(), message)
	}
}
