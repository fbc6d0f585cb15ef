package generate

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

func TestStreamIsSplitMix64(t *testing.T) {
	// The first outputs of the reference implementation for this seed.
	for i, want := range []uint64{6457827717110365317, 3203168211198807973, 9817491932198370423} {
		assert.Equal(t, want, stream(1234567).at(uint64(i)))
	}
}

func TestParseShape(t *testing.T) {
	for text, want := range map[string]Shape{
		"5000x10": {Rows: 5000, Cols: 10}, "010X0": {Rows: 10}, "3 × 4": {Rows: 3, Cols: 4},
		"7": {Rows: 7, Cols: 1, Vector: true}, "4611686018427387904x1": {Rows: 1 << 62, Cols: 1},
	} {
		got, err := ParseShape(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "x", "5x", "-1x2", "2x3x4", "1.5x2", "1,000x2", "4611686018427387905"} {
		_, err := ParseShape(text)
		assert.ErrorContains(t, err, "is not a shape", text)
	}
}

// assertUniform fails if a χ² test finds the counts too uneven, or too even, to be random.
func assertUniform(t *testing.T, what string, counts []float64) {
	t.Helper()
	var mean, chi2 float64
	for _, c := range counts {
		mean += c / float64(len(counts))
	}
	for _, c := range counts {
		chi2 += (c - mean) * (c - mean) / mean
	}
	assert.InDelta(t, 0.5, distuv.ChiSquared{K: float64(len(counts) - 1)}.CDF(chi2), 0.4999, what)
}

func denseValues(t testing.TB, spec Spec) formats.Array {
	source, err := spec.Source()
	require.NoError(t, err)
	values, stride := source.(formats.DenseSource).Dense()
	require.Equal(t, spec.Cols, stride)
	return values
}

func TestDenseValues(t *testing.T) {
	for _, valueType := range []blocks.Type{blocks.Float32, blocks.Float64} {
		spec := Spec{Shape: Shape{Rows: 400, Cols: 250}, Density: 1, Type: valueType}
		array := denseValues(t, spec)
		all := make([]float64, array.Len())
		require.NoError(t, array.ReadFloat64(0, all))
		// Neighbours must be independent too, so the bins are of pairs.
		counts, exact := make([]float64, 100), true
		for i := 0; i < len(all); i += 2 {
			counts[int(math.Floor(5*all[i]+5))*10+int(math.Floor(5*all[i+1]+5))]++
			exact = exact && all[i] == float64(float32(all[i]))
		}
		assertUniform(t, "pairs of values", counts)
		assert.Equal(t, valueType == blocks.Float32, exact)

		part := make([]float32, 2)
		require.NoError(t, array.ReadFloat32(777, part))
		assert.Equal(t, []float32{float32(all[777]), float32(all[778])}, part)
		require.Error(t, array.ReadFloat32(array.Len()-1, part))

		spec.Seed++
		require.NoError(t, denseValues(t, spec).ReadFloat64(0, counts))
		assert.NotContains(t, all, counts[0], "the next seed is not a shift of this one")
	}
}

func scan(t testing.TB, spec Spec, splitSize int64) (cells formats.Cells) {
	source, err := spec.Source()
	require.NoError(t, err)
	scanner := source.(formats.Scanner)
	splits, err := scanner.Splits(t.Context(), splitSize)
	require.NoError(t, err)
	for _, split := range splits {
		_, err := scanner.Scan(t.Context(), split, 0, func(batch formats.Batch) error {
			cells = append(cells, batch.(formats.Cells)...)
			return nil
		})
		require.NoError(t, err)
	}
	return cells
}

func TestSparseEntries(t *testing.T) {
	const entries, bins = 20_000, 50
	for _, shape := range []Shape{{Rows: 2000, Cols: 1000}, {Rows: 1e7, Cols: 1}, {Rows: 2, Cols: 1e9}, {Rows: 1e9, Cols: 1e9}, {Rows: 1 << 62, Cols: 1 << 62}} {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			spec := Spec{Shape: shape, Density: entries / float64(shape.Rows) / float64(shape.Cols), Seed: 1}
			cells := scan(t, spec, 1<<30)
			require.Len(t, cells, entries)
			require.Equal(t, cells, scan(t, spec, 1000))
			distinct, stretches, diagonals := map[[2]int64]bool{}, make([]float64, bins), make([]float64, bins)
			for _, c := range cells {
				require.True(t, c.Row >= 0 && c.Row < shape.Rows && c.Col >= 0 && c.Col < shape.Cols && c.Val != 0)
				distinct[[2]int64{c.Row, c.Col}] = true
				stretches[int(bins*(float64(c.Row)+float64(c.Col)/float64(shape.Cols))/float64(shape.Rows))]++
				diagonals[(c.Row+c.Col)%bins]++
			}
			assert.Len(t, distinct, entries)
			assertUniform(t, "stretches of cells", stretches)
			assertUniform(t, "diagonals", diagonals)
		})
	}
}

func TestPlacesReachEveryCellOnce(t *testing.T) {
	for rows := range int64(12) {
		for cols := range int64(12) {
			p, seen := newPlaces(stream(rows), Shape{Rows: rows, Cols: cols}), make([]bool, rows*cols)
			for i := range rows * cols {
				row, col := p.at(i)
				seen[row*cols+col] = true
			}
			require.NotContains(t, seen, false)
		}
	}
}

func TestScanStopsWhenCancelled(t *testing.T) {
	source, err := Spec{Shape: Shape{Rows: 1e7, Cols: 1e7}, Density: 0.5}.Source()
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	splits, err := source.(formats.Scanner).Splits(ctx, 1<<20)
	require.NoError(t, err)
	_, err = source.(formats.Scanner).Scan(ctx, splits[0], 0, func(formats.Batch) error { cancel(); return nil })
	assert.ErrorIs(t, err, context.Canceled)
}

func BenchmarkDense(b *testing.B) {
	dst := make([]float64, 1<<15)
	array := denseValues(b, Spec{Shape: Shape{Rows: 1, Cols: int64(len(dst))}, Density: 1})
	b.SetBytes(8 * int64(len(dst)))
	for b.Loop() {
		require.NoError(b, array.ReadFloat64(0, dst))
	}
}
