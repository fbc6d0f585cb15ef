package systemds

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/spill"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

func write[T blocks.Float](t *testing.T, rng *rand.Rand, h formats.Header, opts formats.Options, entries []blocks.Cell[T]) string {
	path := filepath.Join(t.TempDir(), "x")
	h.Type = blocks.TypeOf[T]()
	sink, err := Create(path, h, opts, spill.NewStore(t.TempDir(), 0))
	require.NoError(t, err)
	texttest.Write(t, rng, sink, entries)
	return path
}

func readSorted(t *testing.T, path string, size int64) texttest.Matrix {
	m, err := texttest.Read(t, Open, path, nil, size)
	require.NoError(t, err)
	slices.SortFunc(m.Cells, func(a, b texttest.Cell) int { return cmp.Or(cmp.Compare(a.Row, b.Row), cmp.Compare(a.Col, b.Col)) })
	return m
}

func roundTrip[T blocks.Float](t *testing.T, rng *rand.Rand, rows, cols, side int64) {
	// Thinning at random gives blocks of every layout.
	keep := []float64{1, 0.3, 0.02}[rng.IntN(3)]
	var entries []blocks.Cell[T]
	for at := range rows * cols {
		if rng.Float64() < keep {
			entries = append(entries, blocks.Cell[T]{Row: at / cols, Col: at % cols, Val: texttest.Value[T](rng)})
		}
	}
	h := formats.Header{Rows: rows, Cols: cols, BlockSize: side, EmptyBlocks: new(rng.IntN(2) == 0)}
	path := write(t, rng, h, nil, entries)
	require.Equal(t, texttest.Content(t, path), texttest.Content(t, write(t, rng, h, nil, entries)), "where parts are cut shows")
	for _, size := range []int64{1000 + rng.Int64N(200_000), 1 << 30} {
		m := readSorted(t, path, size)
		require.Equal(t, []int64{rows, cols}, []int64{m.Rows, m.Cols})
		texttest.RequireEntries(t, entries, m)
	}
}

func TestRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		roundTrip[float64](t, rng, rng.Int64N(70), rng.Int64N(70), 1+rng.Int64N(40))
		roundTrip[float32](t, rng, rng.Int64N(200), rng.Int64N(3), 1+rng.Int64N(60))
	}
	// These have many sync markers, and bands that move to scratch.
	for range 3 {
		roundTrip[float64](t, rng, 90, 4000, 70)
		roundTrip[float64](t, rng, 20, 9000, 1)
	}
}

func TestDenseBlocksAreReadInPlace(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		rows, cols, side int64
		// gap is the first row of those that are empty.
		gap     int64
		inPlace bool
	}{{70, 9, 20, 70, true}, {300, 600, 256, 300, true}, {70, 9, 20, 60, false}, {70, 50, 20, 70, false}} {
		var entries []blocks.Cell[float64]
		for at := range c.gap * c.cols {
			if rng.IntN(20) > 0 {
				entries = append(entries, blocks.Cell[float64]{Row: at / c.cols, Col: at % c.cols, Val: rng.NormFloat64()})
			}
		}
		source, err := Open(texttest.Input(t, write(t, rng, formats.Header{Rows: c.rows, Cols: c.cols, BlockSize: c.side}, nil, entries)), nil)
		require.NoError(t, err)
		_, inPlace := source.(formats.CompressedSource)
		require.Equal(t, c.inPlace, inPlace, c)
		loaded, _, err := reblock.LoadSparse[float64](t.Context(), source, false, reblock.Resources{Threads: 1, Memory: 64 << 20, Scratch: spill.NewStore(t.TempDir(), 64<<20)})
		require.NoError(t, err)
		var got []blocks.Cell[float64]
		var buffer reblock.Buffer[float64]
		require.NoError(t, loaded.Scan(blocks.Whole(c.rows, c.cols), &buffer, func(page *blocks.Sparse[float64]) error {
			got = slices.AppendSeq(got, page.Cells())
			return nil
		}))
		buffer.Free()
		require.NoError(t, loaded.Close())
		assert.True(t, slices.Equal(entries, got), c)
	}
}

func TestHugeShapeCostsOnlyItsEntries(t *testing.T) {
	entries := []blocks.Cell[float64]{{Row: 5, Col: 1<<62 - 1, Val: 1}, {Row: 1<<62 - 1, Col: 0, Val: 2}}
	h := formats.Header{Rows: 1 << 62, Cols: 1 << 62, Sparse: true}
	path := write(t, rand.New(rand.NewPCG(1, 2)), h, nil, entries)
	texttest.RequireEntries(t, entries, readSorted(t, path, 50))

	_, err := Create(path, h, formats.Options{"empty": "true"}, nil)
	assert.ErrorContains(t, err, "its disk has")
}

func TestEmptyBlocks(t *testing.T) {
	filled := record(1, 2, 2, 1, dense, 3.0, 0.0)
	all := record(1, 1, 2, 2, empty) + filled + record(2, 1, 1, 2, empty) + record(2, 2, 1, 1, empty)
	for _, c := range []struct {
		asked *bool
		opts  formats.Options
		want  string
	}{
		{nil, nil, all}, {new(true), nil, all}, {new(false), nil, filled},
		{new(true), formats.Options{"empty": "false"}, filled}, {new(false), formats.Options{"empty": "true"}, all},
	} {
		h := formats.Header{Rows: 3, Cols: 3, Sparse: true, BlockSize: 2, EmptyBlocks: c.asked}
		path := write(t, rand.New(rand.NewPCG(1, 2)), h, c.opts, []blocks.Cell[float64]{{Row: 0, Col: 2, Val: 3}})
		assert.Equal(t, string(plainHeader())+c.want, texttest.Content(t, path))
	}
}

// TestSameBytesAsSystemDS writes what each sample holds, and gets the sample
// again but for its random sync marker, and the author and time in its metadata.
func TestSameBytesAsSystemDS(t *testing.T) {
	for _, name := range []string{"dense", "sparse", "ultra", "ultracol", "empty", "special", "mixed_b16", "rhs_b16", "big_b32"} {
		t.Run(name, func(t *testing.T) {
			sample := testenv.Shared(t, "systemds", "samples", name+".bin")
			meta, err := mtd.Read(storage.Local, sample)
			require.NoError(t, err)
			m := readSorted(t, sample, 1000)
			var entries []blocks.Cell[float64]
			for _, c := range m.Cells {
				entries = append(entries, blocks.Cell[float64]{Row: c.Row, Col: c.Col, Val: float64At([]byte(encode(c.Bits)))})
			}
			opts := formats.Options{"block": fmt.Sprint(meta.BlockSize)}
			path := write(t, rand.New(rand.NewPCG(1, 2)), formats.Header{Rows: m.Rows, Cols: m.Cols}, opts, entries)

			want, end := []byte(texttest.Content(t, sample)), len(plainHeader())
			assert.Equal(t, bytes.ReplaceAll(want, want[end-markerSize:end], []byte(marker)), []byte(texttest.Content(t, path)))
			wantMeta, _, _ := strings.Cut(texttest.Content(t, sample+".mtd"), ",\n    \"author\"")
			assert.Equal(t, wantMeta+"\n}", texttest.Content(t, path+".mtd"))
		})
	}
}
