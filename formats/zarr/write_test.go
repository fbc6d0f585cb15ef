package zarr

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/spill"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/testenv"
)

func create(t *testing.T, path string, h formats.Header, opts formats.Options) (formats.Sink, error) {
	target, err := Target(path, opts)
	if err != nil {
		return nil, err
	}
	sink, err := target.Create(h, spill.NewStore("", 4<<20))
	if err == nil {
		t.Cleanup(sink.Abort)
	}
	return sink, err
}

// sample has zeros in its top left quarter, and the values that a format might lose.
func sample[T blocks.Float](rng *rand.Rand, h formats.Header) blocks.Dense[T] {
	cells := blocks.NewDense[T](int(h.Rows), int(h.Cols))
	for i := range cells.Data {
		cells.Data[i] = T([]float64{rng.NormFloat64(), math.Copysign(0, -1), math.Inf(-1), math.NaN()}[max(0, rng.IntN(20)-16)])
	}
	cells.Slice(blocks.Whole(h.Rows/2, h.Cols/2)).Clear()
	return cells
}

func shuffledTiles(rng *rand.Rand, h formats.Header) []blocks.Box {
	side := func(n int64) int64 { return 1 + n/8 + rng.Int64N(1+n) }
	tiles := slices.Collect(blocks.Grid{Box: blocks.Whole(h.Rows, h.Cols), TileRows: side(h.Rows), TileCols: side(h.Cols)}.Tiles())
	rng.Shuffle(len(tiles), func(i, j int) { tiles[i], tiles[j] = tiles[j], tiles[i] })
	return tiles
}

// writeSample leaves out empty tiles, as the engine does, and returns the cells.
func writeSample[T blocks.Float](t *testing.T, rng *rand.Rand, path string, h formats.Header, opts formats.Options) []T {
	sink, err := create(t, path, h, opts)
	require.NoError(t, err)
	cells, tiles := sample[T](rng, h), shuffledTiles(rng, h)
	require.NoError(t, parallel.For(t.Context(), 3, len(tiles), func(_ context.Context, _, i int) error {
		if tile := cells.Slice(tiles[i]); !tile.IsEmpty() {
			return sink.(formats.GridSink[T]).Write(tiles[i].Rows.From, tiles[i].Cols.From, tile)
		}
		return nil
	}))
	require.NoError(t, sink.Commit())
	return cells.Data
}

func TestZarrPythonAndDaskReadOurs(t *testing.T) {
	t.Parallel()
	testenv.Long(t)
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(5, 6))
	var args []string
	for i, c := range []struct {
		formats.Header
		chunks, codec, want string
	}{
		{formats.Header{Rows: 600, Cols: 1100}, "", "none", "(600, 1100) (600, 367)"},
		{formats.Header{Rows: 3000, Cols: 100}, "", "zstd", "(3000, 100) (1500, 100)"},
		{formats.Header{Rows: 20, Cols: 30}, "7x8", "gzip", "(20, 30) (7, 8)"},
		{formats.Header{Rows: 20, Cols: 30}, "3", "zstd", "(20, 30) (3, 30)"},
		{formats.Header{Rows: 50, Cols: 1, Vector: true}, "20", "none", "(50,) (20,)"},
		{formats.Header{Rows: 1, Cols: 50, Vector: true}, "20", "none", "(50,) (20,)"},
		{formats.Header{Rows: 0, Cols: 5}, "", "none", "(0, 5) (1, 5)"},
	} {
		opts := formats.Options{"codec": c.codec}
		if c.chunks != "" {
			opts["chunks"] = c.chunks
		}
		for _, c.Type = range []blocks.Type{blocks.Float32, blocks.Float64} {
			path := filepath.Join(dir, fmt.Sprint(i, c.Type))
			var raw []byte
			if c.Type == blocks.Float32 {
				raw = memory.Bytes(writeSample[float32](t, rng, path, c.Header, opts))
			} else {
				raw = memory.Bytes(writeSample[float64](t, rng, path, c.Header, opts))
			}
			require.NoError(t, os.WriteFile(path+".raw", raw, 0o600))
			args = append(args, path, fmt.Sprint(c.want, " ", c.Type))
		}
	}
	assert.Equal(t, "14\n", testenv.Python(t, `
import sys, dask.array, zarr
for count, (path, want) in enumerate(zip(sys.argv[1::2], sys.argv[2::2]), 1):
    array, raw = zarr.open_array(path, mode="r"), open(path + ".raw", "rb").read()
    assert f"{array.shape} {array.chunks} {array.dtype}" == want, (want, array.chunks)
    assert array[...].tobytes() == raw == dask.array.from_zarr(path).compute().tobytes(), path
print(count)
`, args...))
}

func TestSharesStoreEachChunkOnce(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(7, 8))
	for range 30 {
		h := formats.Header{Rows: 1 + rng.Int64N(40), Cols: 1 + rng.Int64N(40), Type: blocks.Float64}
		path := filepath.Join(t.TempDir(), "c.zarr")
		sink, err := create(t, path, h, formats.Options{"chunks": fmt.Sprint(4+rng.IntN(9), "x", 4+rng.IntN(9)), "codec": []string{"none", "zstd"}[rng.IntN(2)]})
		require.NoError(t, err)
		_, layout, token := sink.(Shared).Invitation()
		cells, stored := sample[float64](rng, h), map[string]os.FileInfo{}
		put := func(ctx context.Context, name string, content io.ReaderAt, size int64) error {
			require.NotContains(t, stored, name)
			require.NoError(t, storage.FolderStore(token).Put(ctx, name, content, size))
			stored[name], err = os.Stat(filepath.Join(token, name))
			return err
		}
		for tiles := range slices.Chunk(shuffledTiles(rng, h), 3) {
			share, err := NewShare[float64](layout, h, put, spill.NewStore("", 1<<20))
			require.NoError(t, err)
			for _, box := range tiles {
				byColumns := blocks.NewDense[float64](int(box.Cols.Len()), int(box.Rows.Len())).T()
				byColumns.CopyFrom(cells.Slice(box))
				require.NoError(t, share.Write(t.Context(), box, byColumns))
			}
			require.NoError(t, share.Rest(func(box blocks.Box, rest blocks.Dense[float64]) error {
				return sink.(formats.GridSink[float64]).Write(box.Rows.From, box.Cols.From, rest)
			}))
			share.Close()
		}
		require.NoError(t, sink.Commit())
		requireCells(t, cells.Data, open(t, path, nil))
		for name, then := range stored {
			now, err := os.Stat(filepath.Join(path, name))
			require.NoError(t, err)
			assert.True(t, os.SameFile(then, now), "the creator has written %s again", name)
		}
	}
}

func TestOnlyAnArrayIsReplaced(t *testing.T) {
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(9, 10))
	path, h := filepath.Join(dir, "c.zarr"), formats.Header{Rows: 8, Cols: 8, Type: blocks.Float64}
	writeSample[float64](t, rng, path, h, formats.Options{"chunks": "2x2"})
	assert.NoFileExists(t, filepath.Join(path, "c/0/0"), "a chunk of zeros is left out")
	want := writeSample[float64](t, rng, path+"/", h, nil)
	assert.NoDirExists(t, filepath.Join(path, "c/3"))

	sink, err := create(t, path, h, nil)
	require.NoError(t, err)
	require.NoError(t, sink.(formats.GridSink[float64]).Write(0, 0, sample[float64](rng, h)))
	require.NoError(t, os.WriteFile(filepath.Join(path, "notes.txt"), nil, 0o600))
	require.ErrorContains(t, sink.Commit(), "it is a folder that holds notes.txt")
	requireCells(t, want, open(t, path, nil))
	names, err := storage.Local.List(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"c.zarr"}, names)

	for _, files := range []map[string]string{{metadataName: `{"zarr_format":3,"node_type":"group"}`, "0": ""}, {"2024": ""}, {metadataName: "{", "c": ""}} {
		_, err = create(t, writeFiles(t, files), h, nil)
		require.ErrorContains(t, err, "only a Zarr array is replaced")
	}
}

func TestImpossibleOutputsAreRefused(t *testing.T) {
	for _, c := range []struct {
		side int64
		opts formats.Options
		want string
	}{
		{10, formats.Options{"chunks": "0x5"}, "option chunks=0x5 must be ROWSxCOLS"},
		{10, formats.Options{"codec": "blosc"}, "option codec=blosc must be none, gzip or zstd"},
		{10_000, formats.Options{"chunks": "1x1"}, "would make 100000000 files"},
		{20_000, formats.Options{"chunks": "20000"}, "takes 3.0 GiB"},
		{5_000_000, nil, "it needs 182 TiB"},
		{1 << 28, nil, "take more than 256 TiB"},
		{1 << 40, nil, "use a sparse format"},
	} {
		dir := t.TempDir()
		_, err := create(t, filepath.Join(dir, "c.zarr"), formats.Header{Rows: c.side, Cols: c.side, Type: blocks.Float64}, c.opts)
		require.ErrorContains(t, err, c.want)
		names, _ := storage.Local.List(dir)
		assert.Empty(t, names)
	}
}
