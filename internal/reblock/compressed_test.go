package reblock

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

func scanAll(s *Sparse[float64]) error {
	var buf Buffer[float64]
	defer buf.Free()
	return s.Scan(blocks.Whole(blocks.MaxDimension, blocks.MaxDimension), &buf, func(*blocks.Sparse[float64]) error { return nil })
}

func TestMalformedCompressed(t *testing.T) {
	type ints = formats.Slice[int64]
	for want, arrays := range map[string][2]ints{
		"3 rows need 4 pointers, but there are 3":                            {{0, 1, 3}, {0, 1, 2}},
		"the row pointers start at 1, not at 0":                              {{1, 1, 2, 3}, {0, 1, 2}},
		"the row pointers end at 4, but there are 4 indices and 3 values":    {{0, 1, 2, 4}, {0, 1, 2, 3}},
		"the row pointers end at -1, but there are 3 indices and 3 values":   {{0, 1, 2, -1}, {0, 1, 2}},
		"the pointers of row 1 go from 2 to 1, but must ascend from 0 to 3":  {{0, 2, 1, 3}, {0, 1, 2}},
		"the pointers of row 0 go from 0 to 99, but must ascend from 0 to 3": {{0, 99, 2, 3}, {0, 1, 2}},
		"row 2 has the column index 5, but there are 5 columns":              {{0, 1, 1, 3}, {0, 1, 5}},
		"row 0 has the column index -1, but there are 5 columns":             {{0, 1, 1, 3}, {-1, 1, 2}},
	} {
		src := compressedSource{shaped(3, 5), formats.Compressed{Pointers: arrays[0], Indices: arrays[1], Values: formats.Slice[float64]{1, 2, 3}}}
		for _, transpose := range []bool{false, true} {
			s, _, err := LoadSparse[float64](t.Context(), src, transpose, Resources{})
			if err == nil {
				err = scanAll(s)
			}
			require.EqualError(t, err, "fake is malformed: "+want)
		}
	}
}

func TestBadIndexInALongRow(t *testing.T) {
	rows, _, cells := longRows()
	_, _, err := LoadSparse[float64](t.Context(), compress(rows, 150_000, cells, false), false, Resources{Scratch: newScratch(t, 0)})
	require.EqualError(t, err, "fake is malformed: row 1 has the column index 150000, but there are 150000 columns")
}

func TestPointersThatChangeAfterLoading(t *testing.T) {
	src := compress(4, 4, diagonal(4), false)
	s, _, err := LoadSparse[float64](t.Context(), src, false, Resources{})
	require.NoError(t, err)
	src.arrays.Pointers.(formats.Slice[int64])[2] = 1 << 40
	require.ErrorContains(t, scanAll(s), "the pointers of row 1")
}

func TestManyEmptyLines(t *testing.T) {
	const n = 3 * PageEntries
	cells := []cell{{Row: 5, Col: 1, Val: 1}, {Row: 2*PageEntries + 1, Col: 0, Val: 2}, {Row: n - 1, Col: 1, Val: 3}}
	var buf Buffer[float64]
	defer buf.Free()
	for _, transpose := range []bool{false, true} {
		s, _, err := LoadSparse[float64](t.Context(), compress(n, 2, cells, false), transpose, Resources{})
		require.NoError(t, err)
		want := cells
		if transpose {
			want = transposed(cells)
		}
		requireBox(t, s, blocks.Whole(n, n), &buf, reference[float64](want))
		require.NoError(t, s.Close())
	}
}
