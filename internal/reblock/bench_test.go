package reblock

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/spill"
)

// scattered returns n cells. With skew, a few rows hold many of them.
func scattered(rows, cols int64, n int, skew bool) []cell {
	rng, cells := rand.New(rand.NewPCG(1, 1)), make([]cell, n)
	for i := range cells {
		u := rng.Float64()
		if skew {
			u *= u * u
		}
		cells[i] = cell{Row: int64(u * float64(rows)), Col: rng.Int64N(cols), Val: 1}
	}
	return cells
}

func inOrder(cells []cell) []cell {
	return slices.CompactFunc(slices.SortedFunc(slices.Values(cells), byKey), func(a, b cell) bool { return byKey(a, b) == 0 })
}

func reportPerEntry(b *testing.B, entries int64) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(entries), "ns/entry")
}

// BenchmarkLoadSparse runs on one thread, so that time is CPU time.
func BenchmarkLoadSparse(b *testing.B) {
	const rows, cols, n, ample = 500_000, 100_000, 8_000_000, 1 << 30
	shuffled := func() []cell { return scattered(rows, cols, n, false) }
	for _, c := range []struct {
		name            string
		rows, cols      int64
		cells           func() []cell
		memory, scratch int64
	}{
		{"shuffled", rows, cols, shuffled, ample, ample},
		{"row order", rows, cols, func() []cell { return inOrder(shuffled()) }, ample, ample},
		{"column order", rows, cols, func() []cell { return transposed(inOrder(transposed(shuffled()))) }, ample, ample},
		{"skewed", rows, cols, func() []cell { return scattered(rows, cols, n, true) }, ample, ample},
		{"one row", 1, 1e9, func() []cell { return scattered(1, 1e9, n, false) }, ample, ample},
		{"64-bit", 1 << 60, 1 << 60, func() []cell { return scattered(1<<60, 1<<60, n, false) }, ample, ample},
		{"on disk", rows, cols, shuffled, 32 << 20, 0},
		{"hypersparse", 1e9, 1e9, func() []cell { return scattered(1e9, 1e9, 1e5, false) }, ample, ample},
		{"tiny", 10, 10, func() []cell { return scattered(10, 10, 30, false) }, ample, ample},
	} {
		b.Run(c.name, func(b *testing.B) {
			src := cellSource{fakeSource: shaped(c.rows, c.cols), cells: c.cells()}
			src.info.Entries = int64(len(src.cells))
			res := Resources{Threads: 1, Memory: c.memory, Scratch: spill.NewStore(b.TempDir(), c.scratch)}
			for b.Loop() {
				s, _, err := LoadSparse[float64](b.Context(), src, false, res)
				require.NoError(b, err)
				require.NoError(b, s.Close())
			}
			reportPerEntry(b, src.info.Entries)
		})
	}
}

// BenchmarkScan reads bands of a few thousand rows. Times include the copy from the source or scratch.
func BenchmarkScan(b *testing.B) {
	const rows, cols = 160_000, 100_000
	cells := inOrder(scattered(rows, cols, 25*rows, true))
	for name, src := range map[string]formats.Source{
		"in place":  compress(rows, cols, cells, false),
		"reblocked": cellSource{fakeSource: shaped(rows, cols), cells: cells},
	} {
		b.Run(name, func(b *testing.B) {
			s, _, err := LoadSparse[float64](b.Context(), src, false, Resources{Memory: 1 << 30, Scratch: spill.NewStore(b.TempDir(), 1<<30)})
			require.NoError(b, err)
			var buf Buffer[float64]
			defer buf.Free()
			for b.Loop() {
				for band := range (blocks.Range{To: rows}).Steps(2000) {
					box := blocks.Box{Rows: band, Cols: blocks.Range{To: cols}}
					require.NoError(b, s.Scan(box, &buf, func(*blocks.Sparse[float64]) error { return nil }))
				}
			}
			reportPerEntry(b, s.Entries())
			require.NoError(b, s.Close())
		})
	}
}
