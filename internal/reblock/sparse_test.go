package reblock

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/spill"
)

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// randomIndex returns a generator of indices below n, with a random kind of skew.
func randomIndex(rng *rand.Rand, n int64) func() int64 {
	hot := rng.Int64N(n)
	return pick(rng,
		func() int64 { return rng.Int64N(n) },
		func() int64 { return rng.Int64N(n) >> rng.IntN(63) },
		func() int64 { return n - 1 - rng.Int64N(min(n, 40)) },
		func() int64 { return pick(rng, hot, hot, hot, rng.Int64N(n)) },
	)
}

// randomCells has values whose sum shows any change of order or early rounding.
func randomCells(rng *rand.Rand, rows, cols int64, n int) []cell {
	row, col := randomIndex(rng, rows), randomIndex(rng, cols)
	cells, plain := make([]cell, n), rng.IntN(3) == 0
	for i := range cells {
		cells[i] = cell{Row: row(), Col: col(), Val: 1 + rng.Float64()}
		if !plain {
			cells[i].Val = pick(rng, 0, 1, -1, 1e16, -1e16, 0x1p-150, 0x1.1p-150, rng.NormFloat64())
		}
	}
	if n > 0 && rng.IntN(4) == 0 {
		cells[rng.IntN(n)].Val = pick(rng, math.NaN(), math.Inf(1))
	}
	switch order := rng.IntN(7); order {
	case 0, 1:
		slices.SortStableFunc(cells, byKey)
		if order == 1 {
			slices.Reverse(cells)
		}
	case 2, 3, 4:
		cells = reference[float64](cells)
		if order == 4 && n > 0 { // Two sorted parts.
			at := rng.IntN(len(cells) + 1)
			cells = slices.Concat(cells[at:], cells[:at])
		}
	}
	return cells
}

// randomLimits are small enough for little inputs to need many runs and levels.
func randomLimits(rng *rand.Rand) func(int64, int64) limits {
	capacity := pick(rng, 30, 200, 5000)
	lim := limits{
		threads: pick(rng, 1, 2, 7), split: pick[int64](rng, 16*40, 16*700, 1<<30),
		capacity: capacity, batch: capacity / pick(rng, 1, 4),
		index: pick(rng, 10, 1<<20), spare: pick[int64](rng, 0, 20_000, 1<<24), borrows: rng.IntN(4) > 0,
	}
	return func(int64, int64) limits { return lim }
}

// requireMatrix checks the whole matrix, bands of it and boxes with edges near its entries.
func requireMatrix[T blocks.Float](t *testing.T, rng *rand.Rand, s *Sparse[T], rows, cols int64, want []blocks.Cell[T]) {
	t.Helper()
	var buf Buffer[T]
	defer buf.Free()
	requireBox(t, s, blocks.Whole(rows, cols), &buf, want)
	near := func(a, b, n int64) blocks.Range {
		return blocks.Range{From: min(a, b) + rng.Int64N(2), To: min(n, max(a, b)+rng.Int64N(3))}
	}
	for i := range min(len(want), 4) {
		a, b := pick(rng, want...), pick(rng, want...)
		box := blocks.Box{Rows: near(a.Row, b.Row, rows), Cols: near(a.Col, b.Col, cols)}
		switch i {
		case 0:
			box.Cols = blocks.Range{To: cols}
		case 1:
			box.Rows = blocks.Range{To: rows}
		}
		requireBox(t, s, box, &buf, want)
	}
	parts := 1 + rng.Int64N(50)
	cuts := s.RowCuts(parts)
	require.Less(t, int64(len(cuts)), parts)
	require.IsIncreasing(t, slices.Concat([]int64{-1}, cuts, []int64{rows}))
}

func testRandomSource[T blocks.Float](t *testing.T, rng *rand.Rand) {
	kind := pick(rng, "cells", "cells", "unshaped", "csr", "csc")
	sizes := []int64{1, 3, 100, 5000, 1 << 32, 1<<32 + 1, blocks.MaxDimension}
	if kind[1] == 's' {
		sizes = sizes[:4]
	}
	rows, cols, transpose := pick(rng, sizes...), pick(rng, sizes...), rng.IntN(2) == 0
	cells := randomCells(rng, rows, cols, pick(rng, 0, 1, 50, 2000, 6000))
	var src formats.Source = cellSource{fakeSource: shaped(rows, cols), cells: cells}
	switch kind {
	case "unshaped":
		src, rows, cols = cellSource{fakeSource: shaped(formats.Unknown, formats.Unknown), cells: cells}, 0, 0
		for _, c := range cells {
			rows, cols = max(rows, c.Row+1), max(cols, c.Col+1)
		}
	case "csr", "csc":
		src = compress(rows, cols, cells, kind == "csc")
	}
	// The watched scratch lends no memory, and the one inside it does.
	scratch := newScratch(t, pick[int64](rng, 0, 2<<20, 64<<20))
	res := Resources{Scratch: pick[formats.Scratch](rng, scratch, scratch.Scratch, scratch.Scratch)}
	s, info, err := loadSparse[T](t.Context(), src, transpose, res, randomLimits(rng))
	require.NoError(t, err)
	require.Equal(t, [2]int64{rows, cols}, [2]int64{info.Rows, info.Cols})
	if transpose {
		rows, cols, cells = cols, rows, transposed(cells)
	}
	want := reference[T](cells)
	if kind == "csr" && !transpose || kind == "csc" && transpose {
		require.Equal(t, int64(len(cells)), s.Entries())
	} else {
		require.Equal(t, int64(len(want)), s.Entries())
	}
	requireMatrix(t, rng, s, rows, cols, want)
	require.NoError(t, s.Close())
}

func TestSparseMatchesReference(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			pick(rng, testRandomSource[float32], testRandomSource[float64])(t, rng)
		})
	}
}

func TestSortRecordsIsStable(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 60 {
		rows, cols := pick[int64](rng, 1, 500, blocks.MaxDimension), pick[int64](rng, 1, 500, blocks.MaxDimension)
		cells := randomCells(rng, rows, cols, pick(rng, 2, 26, 27, 3000))
		records := make([]record[uint64], len(cells))
		for i := range cells {
			cells[i].Val = float64(i + 1)
		}
		toRecords(records, cells, false)
		sortRecords(records, make([]record[uint64], len(records)))
		slices.SortStableFunc(cells, byKey)
		require.True(t, slices.EqualFunc(cells, records, func(c cell, r record[uint64]) bool {
			return c == cell{Row: int64(r.row), Col: int64(r.col), Val: r.val}
		}))
	}
}

// longRows has rows 1 and 3 longer than a page, between short ones.
func longRows() (rows, cols int64, cells []cell) {
	for row, length := range []int64{5, 2*PageEntries + 7, 0, PageEntries + 1, PageEntries, 9} {
		for i := range length {
			cells = append(cells, cell{Row: int64(row), Col: 3 * i, Val: float64(i % 1000)})
		}
	}
	return 6, 7 * PageEntries, cells
}

func TestLongRows(t *testing.T) {
	rows, cols, cells := longRows()
	want, window := reference[float64](cells), blocks.Range{From: 50_000, To: 50_100}
	for _, name := range []string{"in order", "out of order"} {
		t.Run(name, func(t *testing.T) {
			if name == "out of order" {
				cells[100], cells[40_000] = cells[40_000], cells[100]
			}
			src, scratch := compress(rows, cols, cells, false), newScratch(t, 64<<20)
			values := &countedArray{Array: src.arrays.Values}
			src.arrays.Values = values
			s, _, err := LoadSparse[float64](t.Context(), src, false, Resources{Threads: 2, Memory: 32 << 20, Scratch: scratch})
			require.NoError(t, err)
			assert.Equal(t, name == "in order", scratch.files.Load() == 0, "whether it is read in place")
			requireMatrix(t, rand.New(rand.NewPCG(3, 3)), s, rows, cols, want)

			var buf Buffer[float64]
			defer buf.Free()
			entriesRead := func() int64 { return values.values.Load() + scratch.read.Load()/16 }
			before := entriesRead()
			requireBox(t, s, blocks.Box{Rows: blocks.Range{To: 4}, Cols: window}, &buf, want)
			assert.Less(t, entriesRead()-before, int64(PageEntries), "most of a long row is skipped")
			require.NoError(t, s.Close())
		})
	}
}

func TestMemoryHolds(t *testing.T) {
	const n, budget = 700_000, 12 << 20
	for name, at := range map[string]func(i int64) (row, col int64){
		"scattered": func(i int64) (int64, int64) { return i * 7919 % 1009, i * 104729 % 97 },
		"one row":   func(i int64) (int64, int64) { return 5, i * 7919 % 50_021 },
		"one cell":  func(int64) (int64, int64) { return 5, 6 },
	} {
		t.Run(name, func(t *testing.T) {
			cells := make([]cell, n)
			for i := range cells {
				cells[i].Row, cells[i].Col = at(int64(i))
				cells[i].Val = 1 / float64(i+1)
			}
			var peak, done int64
			start := memory.Mapped()
			s, _, err := LoadSparse[float64](t.Context(), cellSource{fakeSource: shaped(1e9, 1e9), cells: cells}, false, Resources{
				Threads: 64, Memory: budget, Scratch: newScratch(t, 0),
				Progress: func(now, total int64) {
					assert.True(t, done <= now && now <= total)
					peak, done = max(peak, memory.Mapped()-start), now
				},
			})
			require.NoError(t, err)
			assert.Equal(t, int64(progressTotal), done)
			assert.LessOrEqual(t, peak, int64(budget))
			assert.Equal(t, start, memory.Mapped())
			var buf Buffer[float64]
			requireBox(t, s, blocks.Whole(1e9, 1e9), &buf, reference[float64](cells))
			buf.Free()
			require.NoError(t, s.Close())
		})
	}
}

func TestLimitsFitTheMemory(t *testing.T) {
	for _, budget := range []int64{8 << 20, 32 << 20, 1 << 30, 1 << 40} {
		for _, threads := range []int{0, 1, 64} {
			for _, records := range []int64{formats.Unknown, 10, 1e7, math.MaxInt64} {
				lim := Resources{Threads: threads, Memory: budget}.limits(records, 24)
				assert.LessOrEqual(t, int64(lim.threads*(scanBytes+2*24*lim.capacity)+4*lim.index)+lim.spare, budget)
				assert.True(t, 1 <= lim.threads && lim.threads <= max(1, threads) && 0 < lim.batch && lim.batch <= lim.capacity && lim.split > 0)
			}
		}
	}
}

func diagonal(n int64) []cell {
	cells := make([]cell, n)
	for i := range n {
		cells[i] = cell{Row: i, Col: i, Val: 1}
	}
	return cells
}

func TestScratchIsSpared(t *testing.T) {
	load := func(cells []cell) *watchedScratch {
		scratch := newScratch(t, 0)
		s, _, err := LoadSparse[float64](t.Context(), cellSource{fakeSource: shaped(1e9, 1e9), cells: cells}, false,
			Resources{Threads: 2, Memory: 8 << 20, Scratch: scratch})
		require.NoError(t, err)
		require.NoError(t, s.Close())
		return scratch
	}
	tiny := diagonal(100)
	slices.Reverse(tiny)
	assert.Zero(t, load(tiny).files.Load(), "a tiny matrix stays on the heap")
	assert.Equal(t, int64(16*200_000), load(diagonal(200_000)).written.Load(), "cells in order are written once")
}

func TestPagesTakeThePlaceOfRuns(t *testing.T) {
	const n, size = 400_000, 5000
	for name, cells := range map[string][]cell{"shuffled": scattered(size, size, n, false), "in order": inOrder(scattered(size, size, n, false))} {
		for _, budget := range []int64{4 << 20, 12 << 20} {
			src, scratch := cellSource{fakeSource: shaped(size, size), cells: cells}, spill.NewStore(t.TempDir(), budget)
			src.info.Entries = n
			s, _, err := LoadSparse[float64](t.Context(), src, false, Resources{Threads: 1, Memory: 32 << 20, Scratch: scratch})
			require.NoError(t, err)
			assert.InDelta(t, max(0, 16*n-budget), scratch.Spilled(), 200_000, "%s: bytes on disk", name)
			var buf Buffer[float64]
			requireBox(t, s, blocks.Whole(size, size), &buf, reference[float64](cells))
			buf.Free()
			require.NoError(t, s.Close())
		}
	}
}

func TestRowCutsBalance(t *testing.T) {
	var cells []cell
	const rows, parts = 4000, 8
	for row := range int64(rows) {
		for col := range row / 200 {
			cells = append(cells, cell{Row: row, Col: col, Val: 1})
		}
	}
	for _, src := range []formats.Source{compress(rows, 20, cells, false), cellSource{fakeSource: shaped(rows, 20), cells: cells}} {
		s, _, err := LoadSparse[float64](t.Context(), src, false, Resources{Scratch: newScratch(t, 0)})
		require.NoError(t, err)
		cuts := s.RowCuts(parts)
		require.Len(t, cuts, parts-1)
		for i, cut := range cuts {
			before, _ := slices.BinarySearchFunc(cells, cell{Row: cut}, byKey)
			assert.InDelta(t, (i+1)*len(cells)/parts, before, 300)
		}
		assert.Empty(t, s.RowCuts(1))
		assert.IsIncreasing(t, s.RowCuts(math.MaxInt64))
		require.NoError(t, s.Close())
	}
}

func fixedLimits(int64, int64) limits {
	return limits{threads: 4, split: 16 * 1000, capacity: 1000, batch: 500, index: 1 << 20}
}

func TestFirstErrorInTheFileWins(t *testing.T) {
	laterFailed := make(chan struct{})
	src := cellSource{shaped(1e4, 1e4), diagonal(1e4), func(ctx context.Context, batch blocks.Range) error {
		switch batch.From {
		case 1000:
			<-laterFailed
			return fmt.Errorf("line %d", batch.From)
		case 2000: // It is cancelled by the failure before it, not by the one after.
			<-ctx.Done()
			return ctx.Err()
		case 3000:
			close(laterFailed)
			return fmt.Errorf("line %d", batch.From)
		}
		return nil
	}}
	_, _, err := loadSparse[float64](t.Context(), src, false, Resources{Scratch: newScratch(t, 0)}, fixedLimits)
	require.EqualError(t, err, "line 1000")
}

func skewedSource() cellSource {
	cells := diagonal(8000)
	for i := range cells {
		cells[i].Row >>= i % 4 * 4
	}
	return cellSource{fakeSource: shaped(8000, 8000), cells: cells}
}

func TestCancellation(t *testing.T) {
	for _, at := range []int64{0, scanShare / 2, scanShare + 1} {
		ctx, cancel := context.WithCancel(t.Context())
		_, _, err := loadSparse[float64](ctx, skewedSource(), false, Resources{
			Scratch: newScratch(t, 0),
			Progress: func(done, _ int64) {
				if done >= at {
					cancel()
				}
			},
		}, fixedLimits)
		require.ErrorIs(t, err, context.Canceled)
		cancel()
	}
}

func TestEveryScratchFailureIsReported(t *testing.T) {
	src, scratch := skewedSource(), newScratch(t, 0)
	for scratch.failAt = 1; ; scratch.failAt++ {
		scratch.operations.Store(0)
		s, _, err := loadSparse[float64](t.Context(), src, false, Resources{Scratch: scratch}, fixedLimits)
		if err == nil {
			var buf Buffer[float64]
			err = s.Scan(blocks.Whole(8000, 8000), &buf, func(*blocks.Sparse[float64]) error { return nil })
			buf.Free()
			require.NoError(t, s.Close())
		}
		if scratch.operations.Load() < scratch.failAt {
			require.NoError(t, err)
			require.Greater(t, scratch.failAt, int64(50))
			return
		}
		require.ErrorIs(t, err, errFull)
	}
}
