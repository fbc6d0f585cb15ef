// Package texttest owns what the tests of all text formats need: files made
// from strings, and whole matrices read from Scanners and written to Sinks.
package texttest

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
)

// File writes content to a file in a new folder, and returns its path.
func File(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Content returns what a file holds.
func Content(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// Input opens a file for the rest of the test.
func Input(t testing.TB, path string) *storage.Input {
	t.Helper()
	in, err := storage.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = in.Close() })
	return in
}

// Stored returns plain in each way that it may be stored in, by name.
func Stored(t testing.TB, plain string) map[string]string {
	t.Helper()
	little, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	big, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	return map[string]string{
		"plain": plain, "marked": "\ufeff" + plain, "utf16le": little, "utf16be": big,
		"gzip": Gzip(t, plain), "gzip+utf16": Gzip(t, little), "zstd": Zstd(t, plain, 1<<16),
		"gzip members": Gzip(t, plain[:len(plain)/2]) + Gzip(t, plain[len(plain)/2:]),
	}
}

// Gzip compresses plain.
func Gzip(t testing.TB, plain string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(plain))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

// Zstd compresses plain as a stream that declares the given window.
func Zstd(t testing.TB, plain string, window int) string {
	t.Helper()
	var packed bytes.Buffer
	w, err := zstd.NewWriter(&packed, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	_, err = w.Write([]byte(plain))
	require.NoError(t, err)
	require.NoError(t, w.Flush())
	require.NoError(t, w.Close())
	return packed.String()
}

// Cell is an entry whose value compares bit for bit.
type Cell struct {
	Row, Col int64
	Bits     uint64
}

// At returns the cell at 0-based (row, col).
func At(row, col int64, v float64) Cell { return Cell{row, col, math.Float64bits(v)} }

// Matrix is all that a Scanner yielded, in order.
type Matrix struct {
	formats.Info
	Cells []Cell
}

// Dense returns the rows of the matrix, with duplicates summed.
func (m Matrix) Dense() [][]float64 {
	rows := make([][]float64, m.Rows)
	for i := range rows {
		rows[i] = make([]float64, m.Cols)
	}
	for _, c := range m.Cells {
		rows[c.Row][c.Col] += math.Float64frombits(c.Bits)
	}
	return rows
}

// Open is the signature of a format's Open.
type Open func(*storage.Input, formats.Options) (formats.Source, error)

// Read scans a whole file in splits of the given size. As on a cluster, the
// source that scans is not the one that made the splits.
func Read(t testing.TB, open Open, path string, opts formats.Options, size int64) (Matrix, error) {
	t.Helper()
	var sources [2]formats.Scanner
	for i := range sources {
		source, err := open(Input(t, path), opts)
		if err != nil {
			return Matrix{}, err
		}
		sources[i] = source.(formats.Scanner)
	}
	splits, err := sources[0].Splits(t.Context(), size)
	if err != nil {
		return Matrix{}, err
	}
	var m Matrix
	var total formats.Tally
	for _, split := range splits {
		tally, err := sources[1].Scan(t.Context(), split, 1<<20, m.Add)
		if err != nil {
			return Matrix{}, err
		}
		total = total.Add(tally)
	}
	if m.Info, err = sources[0].Finish(total); err != nil {
		return Matrix{}, err
	}
	for _, c := range m.Cells {
		if c.Row < 0 || c.Row >= m.Rows || c.Col < 0 || c.Col >= m.Cols {
			t.Fatalf("cell %v is outside %d x %d", c, m.Rows, m.Cols)
		}
	}
	if banded, ok := sources[0].(formats.Banded); ok {
		requireBands(t, banded, size, m)
	}
	return m, nil
}

// Add appends the cells of a batch.
func (m *Matrix) Add(batch formats.Batch) error {
	switch batch := batch.(type) {
	case formats.Cells:
		for _, c := range batch {
			m.Cells = append(m.Cells, At(c.Row, c.Col, c.Val))
		}
	case formats.Tile:
		addTile(m, batch)
	case formats.TileOf[float32]:
		addTile(m, batch)
	}
	return nil
}

func addTile[T blocks.Float](m *Matrix, tile formats.TileOf[T]) {
	for j := range tile.Values.Cols {
		for i := range tile.Values.Rows {
			m.Cells = append(m.Cells, At(tile.Row+int64(i), tile.Col+int64(j), float64(tile.Values.At(i, j))))
		}
	}
}

// Value returns a random non-zero of any kind: whole, ordinary, any bits, infinite or NaN.
func Value[T blocks.Float](rng *rand.Rand) T {
	var v T
	switch rng.IntN(8) {
	case 0:
		v = T(rng.Int64() >> rng.IntN(64))
	case 1:
		v = T(math.Float32frombits(rng.Uint32()))
	case 2, 3:
		v = T(math.Float64frombits(rng.Uint64()))
	default:
		v = T(rng.NormFloat64())
	}
	if v == 0 || math.IsNaN(float64(v)) {
		return T(math.NaN())
	}
	return v
}

// Entries returns random entries of a matrix, in row-major order.
func Entries[T blocks.Float](rng *rand.Rand, rows, cols int64) (entries []blocks.Cell[T]) {
	for at := rng.Int64N(5); at < rows*cols; at += 1 + rng.Int64N(5) {
		entries = append(entries, blocks.Cell[T]{Row: at / cols, Col: at % cols, Val: Value[T](rng)})
	}
	return entries
}

// Write commits entries to a SparseSink, in parts that are cut at random.
func Write[T blocks.Float](t testing.TB, rng *rand.Rand, sink formats.Sink, entries []blocks.Cell[T]) {
	t.Helper()
	defer sink.Abort()
	stream := sink.(formats.SparseSink[T])
	for len(entries) > 0 {
		var part formats.Part
		for range 2 {
			var block blocks.Sparse[T]
			n := rng.IntN(min(len(entries), 40) + 1)
			for _, c := range entries[:n] {
				block.Append(c.Row, c.Col, c.Val)
			}
			entries = entries[n:]
			stream.Encode(&part, &block)
		}
		require.NoError(t, stream.Append(&part))
	}
	require.NoError(t, sink.Commit())
}

// RequireEntries checks that m holds exactly the given entries, once rounded to T.
func RequireEntries[T blocks.Float](t testing.TB, want []blocks.Cell[T], m Matrix) {
	t.Helper()
	require.Len(t, m.Cells, len(want))
	for i, c := range m.Cells {
		got := At(c.Row, c.Col, float64(T(math.Float64frombits(c.Bits))))
		require.Equal(t, At(want[i].Row, want[i].Col, float64(want[i].Val)), got)
	}
}
