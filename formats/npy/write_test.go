package npy_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/npy"
	"github.com/mapmm/mapmm/internal/testenv"
)

// writeRamp writes 0, 1, 2, ... in random tiles, concurrently and out of order.
func writeRamp[T blocks.Float](t *testing.T, path string, h formats.Header, random *rand.Rand) {
	t.Helper()
	h.Type = blocks.TypeOf[T]()
	sink, err := npy.Create(path, h, nil)
	require.NoError(t, err)
	defer sink.Abort()
	whole := blocks.NewDense[T](int(h.Rows), int(h.Cols))
	for i := range whole.Data {
		whole.Data[i] = T(i)
	}
	grid := blocks.Grid{Box: blocks.Whole(h.Rows, h.Cols), TileRows: 1 + random.Int64N(h.Rows+1), TileCols: 1 + random.Int64N(2*h.Cols+1)}
	down, across := grid.Dims()
	var group errgroup.Group
	for _, n := range random.Perm(int(down * across)) {
		box := grid.Tile(int64(n)/across, int64(n)%across)
		group.Go(func() error { return sink.(formats.GridSink[T]).Write(box.Rows.From, box.Cols.From, whole.Slice(box)) })
	}
	require.NoError(t, group.Wait())
	require.NoError(t, sink.Commit())
}

func TestRoundTrip(t *testing.T) {
	random, path := rand.New(rand.NewPCG(3, 4)), filepath.Join(t.TempDir(), "a.npy")
	for range 30 {
		h := formats.Header{Rows: random.Int64N(30), Cols: random.Int64N(30)}
		writeRamp[float32](t, path, h, random)
		m, err := format.Load(t, path, nil)
		require.NoError(t, err)
		require.Equal(t, []int64{h.Rows, h.Cols}, []int64{m.Rows, m.Cols})
		for i, v := range m.Values() {
			require.Equal(t, float64(i), v)
		}
	}
}

func TestBytesEqualNumPys(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(5, 6)), t.TempDir()
	script := bytes.NewBufferString("import sys, numpy as np\n")
	headers := []formats.Header{
		{}, {Rows: 3}, {Cols: 1 << 40}, {Rows: 1, Cols: 1}, {Rows: 12, Cols: 7}, {Rows: 1100, Cols: 900},
		{Rows: 9, Cols: 1, Vector: true}, {Rows: 1, Cols: 9, Vector: true}, {Cols: 1, Vector: true},
	}
	for i, h := range headers {
		writeRamp[float32](t, filepath.Join(dir, fmt.Sprint(i, "f4")), h, random)
		writeRamp[float64](t, filepath.Join(dir, fmt.Sprint(i, "f8")), h, random)
		shape := fmt.Sprint(h.Rows, ",", h.Cols)
		if h.Vector {
			shape = "-1"
		}
		fmt.Fprintf(script, "for t in 'f4', 'f8': np.save(sys.argv[1] + '/%d' + t, np.arange(%d, dtype=t).reshape(%s))\n", i, h.Rows*h.Cols, shape)
	}
	testenv.Python(t, script.String(), dir)
	for i := range headers {
		for _, kind := range []string{"f4", "f8"} {
			got, err := os.ReadFile(filepath.Join(dir, fmt.Sprint(i, kind)))
			require.NoError(t, err)
			want, err := os.ReadFile(filepath.Join(dir, fmt.Sprint(i, kind, ".npy")))
			require.NoError(t, err)
			assert.True(t, bytes.Equal(want, got), "%+v as %s", headers[i], kind)
		}
	}
}

func TestUnwrittenCellsAreZeroAndStrayTilesFail(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.npy")
	sink, err := npy.Create(path, formats.Header{Rows: 3, Cols: 2, Type: blocks.Float64}, nil)
	require.NoError(t, err)
	grid, tile := sink.(formats.GridSink[float64]), blocks.RowMajor(1, 1, []float64{7})
	require.NoError(t, grid.Write(1, 0, tile))
	require.Error(t, grid.Write(0, 2, tile))
	require.Error(t, grid.Write(3, 0, tile))
	require.Error(t, grid.Write(0, 0, blocks.NewDense[float64](2, 2).T()))
	require.NoError(t, sink.Commit())
	m, err := format.Load(t, path, nil)
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 0, 7, 0, 0, 0}, m.Values())
}

func TestHugeResultsAreRefusedAtOnce(t *testing.T) {
	dir := t.TempDir()
	for _, side := range []int64{1 << 29, 1 << 40} {
		_, err := npy.Create(filepath.Join(dir, "a.npy"), formats.Header{Rows: side, Cols: side, Type: blocks.Float64}, nil)
		require.ErrorContains(t, err, "cannot write")
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

// BenchmarkWrite writes 512 MiB to $TMPDIR from all cores, sync included.
func BenchmarkWrite(b *testing.B) {
	for _, c := range []struct {
		name                     string
		cols, tileRows, tileCols int64
	}{
		{"rows/16KiB", 16, 128, 16},
		{"rows/256KiB", 256, 128, 256},
		{"rows/8MiB", 8192, 128, 8192},
		{"strips/2KiB", 8192, 256, 256},
		{"strips/32KiB", 1 << 19, 128, 4096},
	} {
		b.Run(c.name, func(b *testing.B) {
			h := formats.Header{Rows: 64 << 20 / c.cols, Cols: c.cols, Type: blocks.Float64}
			path := filepath.Join(b.TempDir(), "a.npy")
			tile := blocks.NewDense[float64](int(c.tileRows), int(c.tileCols))
			for i := range tile.Data {
				tile.Data[i] = 1
			}
			grid := blocks.Grid{Box: blocks.Whole(h.Rows, h.Cols), TileRows: c.tileRows, TileCols: c.tileCols}
			down, across := grid.Dims()
			tiles := blocks.Range{To: down * across}
			b.SetBytes(8 * h.Rows * h.Cols)
			for b.Loop() {
				sink, err := npy.Create(path, h, nil)
				require.NoError(b, err)
				var group errgroup.Group
				group.SetLimit(runtime.GOMAXPROCS(0))
				for task := range tiles.Steps(tiles.Count(32)) {
					group.Go(func() (err error) {
						for n := task.From; n < task.To && err == nil; n++ {
							err = sink.(formats.GridSink[float64]).Write(n/across*c.tileRows, n%across*c.tileCols, tile)
						}
						return err
					})
				}
				require.NoError(b, group.Wait())
				require.NoError(b, sink.Commit())
				b.StopTimer()
				require.NoError(b, os.Remove(path))
				b.StartTimer()
			}
		})
	}
}
