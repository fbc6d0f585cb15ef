package parquet

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

// writeDense writes a matrix in tiles of a random size and order. As the engine does, it leaves out those of zeros.
func writeDense[T blocks.Float](t *testing.T, rng *rand.Rand, m blocks.Dense[T], labels formats.Labels, opts formats.Options) string {
	path, rows, cols := filepath.Join(t.TempDir(), "x.parquet"), int64(m.Rows), int64(m.Cols)
	sink, err := Create(path, formats.Header{Rows: rows, Cols: cols, Type: blocks.TypeOf[T](), Labels: labels}, opts, nil)
	require.NoError(t, err)
	defer sink.Abort()
	boxes := slices.Collect(blocks.Grid{Box: blocks.Whole(rows, cols), TileRows: 1 + rng.Int64N(rows/2+1), TileCols: 1 + rng.Int64N(2*cols+1)}.Tiles())
	rng.Shuffle(len(boxes), func(i, j int) { boxes[i], boxes[j] = boxes[j], boxes[i] })
	for _, box := range boxes {
		if tile := m.Slice(box); !tile.IsEmpty() {
			require.NoError(t, sink.(formats.GridSink[T]).Write(box.Rows.From, box.Cols.From, tile))
		}
	}
	require.NoError(t, sink.Commit())
	return path
}

func roundTripDense[T blocks.Float](t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{0, 0}, {0, 3}, {3, 0}, {1, 1}, {37, 9}, {2, usualColumns + 1}, {3, 270_000}, {1_100_000, 1}, {9000, 130}} {
		m := blocks.NewDense[T](shape[0], shape[1])
		for i := range m.Data[:len(m.Data)/2+len(m.Data)%2] {
			m.Data[i] = texttest.Value[T](rng)
		}
		for _, opts := range []formats.Options{nil, {"layout": "list"}} {
			if opts != nil && (m.Rows == 0 || m.Cols > usualColumns) {
				continue
			}
			path := writeDense(t, rng, m, formats.Labels{}, opts)
			require.Equal(t, texttest.Content(t, path), texttest.Content(t, writeDense(t, rng, m, formats.Labels{}, opts)))
			got, err := texttest.Read(t, Open, path, nil, 1<<20)
			require.NoError(t, err)
			require.Equal(t, [3]int{m.Rows, m.Cols, len(m.Data)}, [3]int{int(got.Rows), int(got.Cols), len(got.Cells)})
			require.Equal(t, blocks.TypeOf[T](), got.Type, shape)
			for _, c := range got.Cells {
				if want := float64(m.At(int(c.Row), int(c.Col))); c.Bits != math.Float64bits(want) {
					t.Fatalf("%v %v: cell %v is not %v", shape, opts, c, want)
				}
			}
		}
	}
}

func writeCells[T blocks.Float](t *testing.T, rng *rand.Rand, rows, cols int64, entries []blocks.Cell[T]) string {
	path := filepath.Join(t.TempDir(), "x.parquet")
	sink, err := Create(path, formats.Header{Rows: rows, Cols: cols, Type: blocks.TypeOf[T](), Sparse: true}, nil, nil)
	require.NoError(t, err)
	texttest.Write(t, rng, sink, entries)
	return path
}

func roundTripCells[T blocks.Float](t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	column := func(count int64) (entries []blocks.Cell[T]) {
		for i := range count {
			entries = append(entries, blocks.Cell[T]{Row: i, Col: i % 7, Val: T(i + 1)})
		}
		return entries
	}
	for shape, entries := range map[[2]int64][]blocks.Cell[T]{
		// The last group is full, or has two pages in each column.
		{cellsInGroup, 7}:  column(cellsInGroup),
		{1 << 40, 7}:       column(cellsInGroup*3/2 + 1),
		{5, 0}:             nil,
		{1000, 903}:        texttest.Entries[T](rng, 900, 900),
		{1 << 62, 1 << 31}: {{Row: 0, Col: 1<<31 - 1, Val: 1}, {Row: 1<<62 - 1, Col: 0, Val: 2}},
	} {
		path := writeCells(t, rng, shape[0], shape[1], entries)
		require.Equal(t, texttest.Content(t, path), texttest.Content(t, writeCells(t, rng, shape[0], shape[1], entries)))
		got, err := texttest.Read(t, Open, path, nil, 1<<19)
		require.NoError(t, err)
		assert.Equal(t, shape[0], got.Rows)
		assert.Equal(t, shape[1], got.Cols)
		assert.Equal(t, blocks.TypeOf[T](), got.Type)
		texttest.RequireEntries(t, entries, got)
	}
}

func TestRoundTrips(t *testing.T) {
	t.Run("dense float64", roundTripDense[float64])
	t.Run("dense float32", roundTripDense[float32])
	t.Run("cells float64", roundTripCells[float64])
	t.Run("cells float32", roundTripCells[float32])
}

func ids(title string, count int, name func(int) string) *formats.Names {
	list := make([]string, count)
	for i := range list {
		list[i] = name(i)
	}
	names := formats.ListNames(list)
	names.Title = title
	return names
}

func TestPeersReadOurs(t *testing.T) {
	const rows, cols = 20_000, 130
	rng, m := rand.New(rand.NewPCG(5, 6)), blocks.NewDense[float64](rows, cols)
	for i := range m.Data {
		m.Data[i] = float64(i) / 4
	}
	text := ids("name", rows, func(i int) string { return fmt.Sprint("é", i, strings.Repeat("x", i%400)) })
	numbers := ids("year", rows, func(i int) string { return fmt.Sprint(int64(i-5) << 45) })
	padded := ids("", 2, func(i int) string { return []string{"7", "007"}[i] })
	binary := ids("key", 2, func(i int) string { return []string{"a", "\xff"}[i] })
	small := blocks.RowMajor(2, 4, []float32{1, 2, 3, 4, 5, 6, 7, 8})
	withNumbers := writeDense(t, rng, m, formats.Labels{Rows: numbers, Cols: ids("", cols, strconv.Itoa), Carry: true}, formats.Options{"layout": "list"})
	testenv.Python(t, `
import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq, polars as pl
want = np.arange(20000 * 130).reshape(-1, 130) / 4
for read in pq.read_table, lambda path: pl.read_parquet(path).to_arrow():
    columns, lists, named, binary, cells, empty = map(read, sys.argv[1:])
    assert columns.column_names == ["name"] + [f"c{j + 1}" for j in range(130)]
    assert columns["name"].to_pylist() == [f"é{i}" + "x" * (i % 400) for i in range(20000)]
    assert (np.transpose([c.to_numpy() for c in columns.columns[1:]]) == want).all()
    assert lists["year"].to_pylist() == [(i - 5) << 45 for i in range(20000)]
    assert (np.stack(lists["values"].to_numpy()) == want).all()
    assert named.to_pydict() == {"id": ["7", "007"], "id.1": [1, 5], "a": [2, 6], "a.1": [3, 7], "c4": [4, 8]}
    assert named["a"].type == pa.float32()
    assert binary["key"].to_pylist() == [b"a", b"\xff"]
    assert cells.to_pydict() == {"i": [1, 3], "j": [2, 1], "v": [0.5, -2]}
    assert empty.shape == (0, 2)
`,
		writeDense(t, rng, m, formats.Labels{Rows: text}, nil),
		withNumbers,
		writeDense(t, rng, small, formats.Labels{Rows: padded, Cols: formats.ListNames([]string{"id", "a", "a", ""})}, nil),
		writeDense(t, rng, small, formats.Labels{Rows: binary}, nil),
		writeCells(t, rng, 3, 2, []blocks.Cell[float64]{{Row: 0, Col: 1, Val: 0.5}, {Row: 2, Col: 0, Val: -2}}),
		writeDense(t, rng, blocks.NewDense[float64](0, 2), formats.Labels{}, nil),
	)
}

func TestNumericIDsStayOutOfTheMatrix(t *testing.T) {
	labels := formats.Labels{Rows: ids("year", 2, func(i int) string { return fmt.Sprint(2020 + i) })}
	got, err := texttest.Read(t, Open, writeDense(t, rand.New(rand.NewPCG(7, 8)), blocks.RowMajor(2, 1, []float64{1, 2}), labels, nil), nil, 1)
	require.NoError(t, err)
	assert.Equal(t, [][]float64{{1}, {2}}, got.Dense())
}

func TestRefusedOutputs(t *testing.T) {
	dir := t.TempDir()
	for message, c := range map[string]struct {
		header formats.Header
		layout string
	}{
		"layout=rows must be columns, list or cells": {formats.Header{}, "rows"},
		"layout=cells has no place for those ids":    {formats.Header{Labels: formats.Labels{Rows: formats.ListNames(nil)}}, "cells"},
		"70000 columns, above the limit of 65536":    {formats.Header{Rows: 1, Cols: 70_000}, "columns"},
		"more than 2^61 bytes":                       {formats.Header{Rows: 1 << 62, Cols: 2}, "columns"},
		"and its disk has":                           {formats.Header{Rows: 1 << 50, Cols: 2}, "list"},
	} {
		c.header.Type = blocks.Float64
		_, err := Create(filepath.Join(dir, "x.parquet"), c.header, formats.Options{"layout": c.layout}, nil)
		require.ErrorContains(t, err, message)
	}
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	assert.Empty(t, left)
}
