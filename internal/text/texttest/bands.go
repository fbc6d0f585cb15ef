package texttest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// requireBands checks that a source's bands, if it has any, give what its splits gave.
func requireBands(t testing.TB, source formats.Banded, size int64, want Matrix) {
	t.Helper()
	bands, rows, err := source.Bands(t.Context(), size)
	require.NoError(t, err)
	if len(bands) == 0 {
		return
	}
	var (
		got   Matrix
		total formats.Tally
	)
	for i, band := range bands {
		whole := blocks.Box{Rows: blocks.Range{From: band.First, To: rows}, Cols: blocks.Range{To: want.Cols}}
		if i+1 < len(bands) {
			whole.Rows.To = bands[i+1].First
		}
		tally, err := source.Scan(t.Context(), band, 1<<20, func(batch formats.Batch) error {
			box := batch.(formats.AnyTile).Box()
			if !whole.Holds(box) || !want.ColMajor && box.Rows.From*want.Cols+box.Cols.From != int64(len(got.Cells)) {
				t.Fatalf("the tile %v follows %d cells, in the band %v", box, len(got.Cells), whole)
			}
			return got.Add(batch)
		})
		require.NoError(t, err)
		total = total.Add(tally)
	}
	info, err := source.Finish(total)
	require.NoError(t, err)
	require.Equal(t, want.Info, info)
	require.Equal(t, [2]int64{want.Rows, int64(len(want.Cells))}, [2]int64{rows, int64(len(got.Cells))})
	placed := make([]Cell, want.Rows*want.Cols)
	for _, c := range got.Cells {
		placed[c.Row*want.Cols+c.Col] = c
	}
	for _, c := range want.Cells {
		if other := placed[c.Row*want.Cols+c.Col]; other != c {
			t.Fatalf("the bands have %v for %v", other, c)
		}
	}
}
