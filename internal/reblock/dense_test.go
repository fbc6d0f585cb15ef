package reblock

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/partition"
)

type arraySource struct {
	fakeSource
	values formats.Array
	stride int64
}

func (s arraySource) Dense() (formats.Array, int64) { return s.values, s.stride }

// tileSource has one tile in each split.
type tileSource struct {
	fakeSource
	tiles   []formats.Tile
	settled formats.Info
	failure error
}

func (s tileSource) Splits(context.Context, int64) ([]partition.Split, error) {
	return partition.Splits(blocks.Range{To: int64(len(s.tiles))}, 1), nil
}

func (s tileSource) Scan(_ context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	return formats.Tally{}, yield(s.tiles[split.Span.From])
}

func (s tileSource) Finish(formats.Tally) (formats.Info, error) { return s.settled, s.failure }

// valueAt is different for each cell, and not exact in float32.
func valueAt(row, col int64) float64 { return float64(row*100_003+col) + 0.1 }

// filled returns the cells of box, in lines that have padding between them.
func filled(box blocks.Box, colMajor bool, padding int) blocks.Dense[float64] {
	rows, cols := int(box.Rows.Len()), int(box.Cols.Len())
	d := blocks.NewDense[float64](rows, cols+padding)
	if colMajor {
		d = blocks.NewDense[float64](cols, rows+padding).T()
	}
	d.Rows, d.Cols = rows, cols
	for i := range rows {
		for j := range cols {
			d.Set(i, j, valueAt(box.Rows.From+int64(i), box.Cols.From+int64(j)))
		}
	}
	return d
}

func testRandomDense[T blocks.Float](t *testing.T, rng *rand.Rand) {
	shape := pick(rng, [2]int64{0, 3}, [2]int64{1, 1}, [2]int64{9, 7}, [2]int64{1, 20_000}, [2]int64{3, 17_000}, [2]int64{5000, 4}, [2]int64{30, 1500}, [2]int64{200, 200})
	rng.Shuffle(2, func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
	rows, cols := shape[0], shape[1]
	base, whole, hole := shaped(rows, cols), blocks.Whole(rows, cols), blocks.Box{}
	base.info.ColMajor = rng.IntN(2) == 0
	var src formats.Source
	if rng.IntN(3) == 0 {
		padding := pick(rng, 0, 3)
		array := arraySource{base, formats.Slice[float64](filled(whole, base.info.ColMajor, padding).Data), cols + int64(padding)}
		if base.info.ColMajor {
			array.stride = rows + int64(padding)
		}
		array.values = pick[formats.Array](rng, array.values, &countedArray{Array: array.values})
		src = array
	} else {
		tiles := tileSource{fakeSource: base, settled: base.info}
		if !base.info.ColMajor && rng.IntN(2) == 0 {
			tiles.info.Rows = formats.Unknown
		}
		for tileRows := range whole.Rows.Steps(1 + rows/pick[int64](rng, 1, 1, 4)) {
			for tileCols := range whole.Cols.Steps(1 + cols/pick[int64](rng, 1, 1, 3)) {
				box := blocks.Box{Rows: tileRows, Cols: tileCols}
				if hole == (blocks.Box{}) && rng.IntN(8) == 0 {
					hole = box
					continue
				}
				tiles.tiles = append(tiles.tiles, formats.Tile{Row: box.Rows.From, Col: box.Cols.From, Values: filled(box, rng.IntN(2) == 0, pick(rng, 0, 1))})
			}
		}
		src = tiles
	}
	d, info, err := LoadDense[T](t.Context(), src, Resources{Threads: 3, Memory: 32 << 20, Scratch: newScratch(t, pick[int64](rng, 0, 8<<20))})
	require.NoError(t, err)
	require.Equal(t, base.info, info)

	var buf memory.Buffer[T]
	defer buf.Free()
	part := func(n int64) blocks.Range {
		a, b := rng.Int64N(n+1), rng.Int64N(n+1)
		return pick(rng, blocks.Range{To: n}, blocks.Range{From: min(a, b), To: max(a, b)})
	}
	for _, box := range []blocks.Box{whole, {Rows: part(rows), Cols: part(cols)}, {Rows: part(rows), Cols: part(cols)}} {
		got, err := d.Read(box, &buf)
		if rng.IntN(2) == 0 {
			got, err = d.T().Read(box.T(), &buf)
			got = got.T()
		}
		require.NoError(t, err)
		require.Equal(t, [2]int64{box.Rows.Len(), box.Cols.Len()}, [2]int64{int64(got.Rows), int64(got.Cols)})
		if got.Rows > 1 && got.Cols > 1 {
			require.Equal(t, info.ColMajor, !got.IsRowMajor())
		}
		for i := range got.Rows {
			for j := range got.Cols {
				row, col := box.Rows.From+int64(i), box.Cols.From+int64(j)
				want := T(valueAt(row, col))
				if hole.Rows.Contains(row) && hole.Cols.Contains(col) {
					want = 0
				}
				if got.At(i, j) != want {
					require.Equal(t, want, got.At(i, j), "cell (%d, %d)", row, col)
				}
			}
		}
	}
	_, err = d.Read(blocks.Whole(rows+1, cols+1), &buf)
	require.ErrorIs(t, err, errOutside)
	require.NoError(t, d.Close())
}

func TestDenseMatchesReference(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 4))
			pick(rng, testRandomDense[float32], testRandomDense[float64])(t, rng)
		})
	}
}

func TestDenseReadsAreFew(t *testing.T) {
	const rows, cols = 10_000, 10
	values := make(formats.Slice[float64], rows*cols)
	read := func(array formats.Array, box blocks.Box) blocks.Dense[float64] {
		d, _, err := LoadDense[float64](t.Context(), arraySource{shaped(rows, cols), array, cols}, Resources{})
		require.NoError(t, err)
		var buf memory.Buffer[float64]
		t.Cleanup(buf.Free)
		tile, err := d.Read(box, &buf)
		require.NoError(t, err)
		return tile
	}
	assert.Same(t, &values[12], &read(values, blocks.Box{Rows: blocks.Range{From: 1, To: 9}, Cols: blocks.Range{From: 2, To: 4}}).Data[0])
	counted := &countedArray{Array: values}
	read(counted, blocks.Whole(rows, cols))
	assert.Equal(t, int64(1), counted.reads.Load())
	read(counted, blocks.Whole(rows, 2))
	assert.Less(t, counted.reads.Load(), int64(10))
}

func TestDenseFailures(t *testing.T) {
	load := func(src formats.Source) error {
		_, _, err := LoadDense[float64](t.Context(), src, Resources{Scratch: newScratch(t, 0)})
		return err
	}
	tile := formats.Tile{Row: 999, Values: blocks.NewDense[float64](1, 1)}
	require.EqualError(t, load(arraySource{shaped(2, 3), make(formats.Slice[float64], 5), 3}),
		"fake is malformed: 5 values at a stride of 3 do not make a 2 × 3 matrix")
	require.ErrorIs(t, load(tileSource{fakeSource: shaped(1000, 1000), tiles: []formats.Tile{tile}, failure: errFull}), errFull)
	require.ErrorIs(t, load(tileSource{fakeSource: shaped(999, 1000), tiles: []formats.Tile{tile}}), errOutside)
	require.ErrorContains(t, load(tileSource{fakeSource: shaped(1<<62, 1<<62), tiles: []formats.Tile{tile}}), "more than 2^63 bytes")
	require.ErrorContains(t, load(tileSource{fakeSource: shaped(3, formats.Unknown)}), "does not tell its shape")
}
