package npz_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/npz"
	"github.com/mapmm/mapmm/internal/spill"
	"github.com/mapmm/mapmm/internal/testenv"
)

func randomCells(random *rand.Rand, h formats.Header, n int) (cells formats.Cells, byPlace map[[2]int64]float64) {
	byPlace = map[[2]int64]float64{}
	for range n {
		byPlace[[2]int64{random.Int64N(h.Rows), random.Int64N(h.Cols)}] = float64(1 + random.IntN(1000))
	}
	for _, at := range slices.SortedFunc(maps.Keys(byPlace), func(a, b [2]int64) int { return slices.Compare(a[:], b[:]) }) {
		cells = append(cells, blocks.Cell[float64]{Row: at[0], Col: at[1], Val: byPlace[at]})
	}
	return cells, byPlace
}

// write cuts the cells at random, inside rows too, and returns the file.
func write[T blocks.Float](t *testing.T, path string, h formats.Header, cells formats.Cells, random *rand.Rand) []byte {
	t.Helper()
	h.Type = blocks.TypeOf[T]()
	created, err := npz.Create(path, h, spill.NewStore(t.TempDir(), random.Int64N(8<<20)))
	require.NoError(t, err)
	defer created.Abort()
	sink := created.(formats.SparseSink[T])
	var part formats.Part
	for len(cells) > 0 {
		var entries blocks.Sparse[T]
		n := random.IntN(len(cells) + 1)
		for _, c := range cells[:n] {
			entries.Append(c.Row, c.Col, T(c.Val))
		}
		cells = cells[n:]
		cut := random.Int64N(h.Rows)
		for _, rows := range []blocks.Range{{To: cut}, {From: cut, To: h.Rows}} {
			view := entries.SliceRows(rows)
			sink.Encode(&part, &view)
		}
		if len(cells) == 0 || random.IntN(2) == 0 {
			require.NoError(t, sink.Append(&part))
			part.Reset()
		}
	}
	require.NoError(t, sink.Commit())
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	return file
}

var results = []struct {
	rows, cols int64
	entries    int
	// want is the layout, and the bytes in its row and column indices.
	want string
}{
	{0, 0, 0, "csr 4 4"},
	{5, 3, 0, "csr 4 4"},
	{1, 1, 1, "csr 4 4"},
	{3, 30000, 20000, "csr 4 4"},
	{100000, 50, 40000, "csr 4 4"},
	{20, 1 << 31, 100, "csr 4 8"},
	{1<<24 + 1, 7, 0, "coo 4 4"},
	{1e9, 1e9, 1000, "coo 4 4"},
	{1 << 62, 1 << 40, 100, "coo 8 8"},
}

func TestRoundTripWhereverPartsAreCut(t *testing.T) {
	random, path := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "a.npz")
	for _, c := range results {
		h := formats.Header{Rows: c.rows, Cols: c.cols}
		cells, want := randomCells(random, h, c.entries)
		for _, write := range []func(*testing.T, string, formats.Header, formats.Cells, *rand.Rand) []byte{write[float32], write[float64]} {
			file := write(t, path, h, cells, random)
			require.True(t, bytes.Equal(file, write(t, path, h, cells, random)), c)
			m, err := format.Load(t, path, nil)
			require.NoError(t, err)
			require.Equal(t, []int64{h.Rows, h.Cols}, []int64{m.Rows, m.Cols})
			require.True(t, maps.Equal(want, m.Cells), c)

			archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
			require.NoError(t, err)
			for _, member := range archive.File {
				offset, err := member.DataOffset()
				require.NoError(t, err)
				assert.Zero(t, offset%64, member.Name)
				r, err := member.Open()
				require.NoError(t, err)
				_, err = io.Copy(io.Discard, r)
				require.NoError(t, err, "checksum of %s", member.Name)
			}
		}
	}
}

func TestSciPyReadsWhatWeWrite(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(3, 4)), t.TempDir()
	var paths []string
	var want strings.Builder
	for i, c := range results {
		h := formats.Header{Rows: c.rows, Cols: c.cols}
		cells, _ := randomCells(random, h, c.entries)
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i, ".npz")))
		write[float32](t, paths[i], h, cells, random)
		fmt.Fprintln(&want, c.want, "float32", c.rows, c.cols)
		for _, cell := range cells {
			fmt.Fprintln(&want, cell.Row, cell.Col, cell.Val)
		}
	}
	got := testenv.Python(t, `
import sys, numpy as np, scipy.sparse as sp
for path in sys.argv[1:]:
    m, arrays = sp.load_npz(path), np.load(path)
    names = ("indptr", "indices") if m.format == "csr" else ("row", "col")
    print(m.format, *(arrays[name].itemsize for name in names), m.dtype, *m.shape)
    m = m.tocoo()
    sys.stdout.write("".join("%d %d %d\n" % cell for cell in zip(m.row, m.col, m.data)))`, paths...)
	assert.Equal(t, want.String(), strings.ReplaceAll(got, "\r", ""))
}

func TestFailedScratchLeavesTheEarlierOutput(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.npz")
	require.NoError(t, os.WriteFile(path, []byte("earlier"), 0o600))
	created, err := npz.Create(path, formats.Header{Rows: 1, Cols: 1, Type: blocks.Float64}, spill.NewStore(filepath.Join(path, "scratch"), 0))
	require.NoError(t, err)
	sink := created.(formats.SparseSink[float64])
	var entries blocks.Sparse[float64]
	var part formats.Part
	entries.Append(0, 0, 1)
	sink.Encode(&part, &entries)
	require.ErrorContains(t, sink.Append(&part), "scratch folder")
	sink.Abort()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "earlier", string(content))
}

// BenchmarkWrite times each phase of writing 30M entries to $TMPDIR.
func BenchmarkWrite(b *testing.B) {
	const parts, partRows, rowEntries = 300, 1000, 100
	var entries blocks.Sparse[float64]
	for e := range int64(partRows * rowEntries) {
		entries.Append(e/rowEntries, e%rowEntries*2000, float64(1+e))
	}
	path := filepath.Join(b.TempDir(), "a.npz")
	var part formats.Part
	phases := map[string]int64{}
	timed := func(phase string, step func() error) {
		start := b.Elapsed()
		require.NoError(b, step())
		phases[phase] += int64(b.Elapsed() - start)
	}
	for b.Loop() {
		created, err := npz.Create(path, formats.Header{Rows: parts * partRows, Cols: 250000, Type: blocks.Float64}, spill.NewStore("", 1<<30))
		require.NoError(b, err)
		sink := created.(formats.SparseSink[float64])
		for p := range parts {
			for r := range entries.Row {
				entries.Row[r] = int64(p*partRows + r)
			}
			part.Reset()
			timed("encode", func() error { sink.Encode(&part, &entries); return nil })
			timed("append", func() error { return sink.Append(&part) })
		}
		timed("commit", sink.Commit)
		b.StopTimer()
		require.NoError(b, os.Remove(path))
		b.StartTimer()
	}
	for phase, total := range phases {
		b.ReportMetric(float64(total)/float64(b.N), phase+"-ns/op")
	}
}
