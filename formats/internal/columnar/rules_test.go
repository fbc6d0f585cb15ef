package columnar_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/text/texttest"
	"github.com/mapmm/mapmm/mapmm"
)

// both runs a test on the Parquet and on the Arrow copy of what save wrote.
func both(t *testing.T, dir string, test func(t *testing.T, path func(name string) string)) {
	for _, extension := range []string{".parquet", ".arrow"} {
		t.Run(extension, func(t *testing.T) {
			test(t, func(name string) string { return filepath.Join(dir, name+extension) })
		})
	}
}

func options(query string) formats.Options {
	opts := formats.Options{}
	for option := range strings.FieldsSeq(query) {
		name, value, _ := strings.Cut(option, "=")
		opts[name] = value
	}
	return opts
}

func refuses(t *testing.T, path, query, message string) {
	t.Helper()
	for _, size := range []int64{1, 500, 1 << 20} {
		_, err := texttest.Read(t, opener(path), path, options(query), size)
		require.ErrorContains(t, err, path+": ")
		require.ErrorContains(t, err, message)
	}
}

func TestRaggedListsNameTheRow(t *testing.T) {
	dir := python(t, `
for name, odd in {
    "short": {700: [1.0] * 2}, "long": {700: [1.0] * 4}, "empty": {700: []}, "last": {999: [1.0] * 4}, "first": {0: []},
    "balanced": {700: [1.0] * 2, 900: [1.0] * 4}, "null": {600: None, 700: [1.0] * 5},
}.items():
    save(name, {"e": [odd.get(i, [0.5, i, 2.0]) for i in range(1000)]}, row_group_size=550, data_page_size=100, write_batch_size=10)
save("absent", {"e": pa.nulls(3, pa.list_(pa.float32()))})
`)
	both(t, dir, func(t *testing.T, path func(string) string) {
		for name, message := range map[string]string{
			"short":    `row 701 of column "e" has a list of 2, where others have 3`,
			"long":     `row 701 of column "e" has a list of 4,`,
			"empty":    `row 701 of column "e" has a list of 0,`,
			"last":     `row 1000 of column "e" has a list of 4,`,
			"first":    `row 1 of column "e" has a list of 0,`,
			"balanced": `row 701 of column "e" has a list of 2,`,
			"null":     `row 701 of column "e" has a list of 5,`,
			"absent":   `every list of column "e" is null`,
		} {
			refuses(t, path(name), "", message)
		}
	})
}

func TestChoiceOfColumns(t *testing.T) {
	dir := python(t, `
f32 = lambda *values: pa.array(values, pa.float32())
save("table", {"id": [7, 8], "name": ["a", None], "x": f32(1, 2), "y": f32(3, None), "counts": [[1, 2], [3]], "point": [{"x": 1}, {"x": 2}]})
save("two", {"x": [1, 2], "title": [[1.0], [2.0]], "body": [[3.0, 4.0], [5.0, 6.0]]})
save("quantized", {"doc_id": [1, 2], "q": pa.array([[-1, 2], [3, 4]], pa.list_(pa.int8()))})
save("words", {"w": ["a"]})
save("norows", {"x": pa.array([], pa.float64()), "y": pa.array([], pa.int8())})
`)
	both(t, dir, func(t *testing.T, path func(string) string) {
		for query, want := range map[string][][]float64{
			"table missing=0":                 {{1, 3}, {2, 0}},
			"table missing=9 columns=numeric": {{7, 1, 3}, {8, 2, 9}},
			"table columns=x,id":              {{1, 7}, {2, 8}},
			"table id=y":                      {{1}, {2}},
			"two columns=body":                {{3, 4}, {5, 6}},
			"two columns=numeric":             {{1}, {2}},
			"quantized ":                      {{-1, 2}, {3, 4}},
			"norows ":                         {},
		} {
			name, query, _ := strings.Cut(query, " ")
			assert.Equal(t, want, scan(t, path(name), options(query), 1).Dense(), query)
		}
		m := scan(t, path("table"), nil, 1)
		assert.Equal(t, blocks.Float32, m.Type)
		assert.Equal(t, []string{`skipped columns "id", "name", "counts", "point"`, "1 missing cell read as NaN"}, m.Notes)
		assert.Equal(t, []string{"a", ""}, rowNames(t, open(t, path("table")+"?id=name")))

		refuses(t, path("two"), "", `pick one of "title", "body" with columns=`)
		refuses(t, path("table"), "columns=name", `column "name" holds neither numbers nor lists of numbers`)
		refuses(t, path("table"), "id=point", `column "point" cannot be ids`)
		refuses(t, path("table"), "layout=rows", "layout=rows must be columns or cells")
		refuses(t, path("table"), "rows=2", `has no option "rows"`)
		refuses(t, path("words"), "", "no column holds the numbers of a matrix")
	})
}

func TestCells(t *testing.T) {
	dir := python(t, `
save("one", {"v": [0.5, 2.0, None, 1.0], "j": [1, 3, 2, 1], "i": pa.array([2, 1, 1, 2], pa.uint8()), "note": list("abcd")})
save("zero", {"user_id": [1.0, 2.0], "item_id": [2, 0], "stars": [4, 5]}, row_group_size=1)
save("far", {"i": [2**62], "j": [2**53 + 1], "v": [True]})
save("gap", {"i": [1, None], "j": [1, 1], "v": [1, 1]})
save("half", {"i": [1, 1], "j": [1, 1.5], "v": [1, 1]})
save("negative", {"i": [1, -1], "j": [1, 1], "v": [1, 1]})
save("four", dict.fromkeys("abcd", [1]))
n = np.arange(30000)
save("many", {"i": n // 7 + 1, "j": (n % 7 + 1).astype(np.int8), "v": n / 2}, row_group_size=20000, data_page_size=999, write_batch_size=33)
`)
	both(t, dir, func(t *testing.T, path func(string) string) {
		m := scan(t, path("one"), options("layout=cells missing=7"), 1)
		assert.Equal(t, [][]float64{{0, 7, 2}, {1.5, 0, 0}}, m.Dense())
		assert.Equal(t, []string{`cells from columns "i", "j" and "v"`, "1-based", "1 missing cell read as 7"}, m.Notes)
		assert.True(t, m.Sparse && m.InferredRows && m.InferredCols)
		assert.True(t, math.IsNaN(scan(t, path("one"), options("layout=cells"), 1).Dense()[0][1]))
		assert.Contains(t, scan(t, path("one"), nil, 1).ShapeHint, "layout=cells")

		m = scan(t, path("one"), options("layout=cells missing=0 base=0 rows=4 columns=j,i,v"), 1)
		assert.Equal(t, [][]float64{{0, 0, 0}, {0, 0, 1.5}, {0, 0, 0}, {0, 2, 0}}, m.Dense())
		assert.Equal(t, [][]float64{{0, 0, 0}, {0, 0, 4}, {5, 0, 0}}, scan(t, path("zero"), options("layout=cells"), 1).Dense())
		assert.Equal(t, []texttest.Cell{texttest.At(1<<62-1, 1<<53, 1)}, scan(t, path("far"), options("layout=cells"), 1).Cells)

		var many []texttest.Cell
		for n := range int64(30000) {
			many = append(many, texttest.At(n/7, n%7, float64(n)/2))
		}
		for _, size := range []int64{5000, 1 << 30} {
			assert.Equal(t, many, scan(t, path("many"), options("layout=cells"), size).Cells)
		}

		refuses(t, path("one"), "layout=cells cols=2", `row 2 of column "j" has the index 3, outside 1 to 2`)
		refuses(t, path("zero"), "layout=cells base=1", `row 2 of column "item_id" has the index 0, outside 1 to`)
		refuses(t, path("negative"), "layout=cells", `row 2 of column "i" has the index -1`)
		refuses(t, path("gap"), "layout=cells", `column "i" in rows 1 to 2: row 2 has no index`)
		refuses(t, path("half"), "layout=cells", "row 2 has the index 1.5, which is not a whole number")
		refuses(t, path("four"), "layout=cells", "name them in that order with columns=")
		refuses(t, path("one"), "layout=cells columns=i,j,note", `column "note" of the cells does not hold numbers`)
	})
}

func TestFoldersOfParts(t *testing.T) {
	dir := python(t, `
lists = lambda *rows: {"id": pa.array(range(len(rows)), pa.int64()), "e": pa.array(rows, pa.list_(pa.float64()))}
for folder, parts in {
    "lists": [lists(), lists([1, 2], [3, 4]), lists(), lists(None), lists([5, 6])],
    "columns": [{"x": [1, 2], "y": [3, 4]}, {"x": [5.5], "y": [6], "note": ["a"]}],
    "cells": [{"i": [1], "j": [1], "v": [3]}, {"i": [0], "j": [1], "v": [4]}],
    "swapped": [{"x": [1], "y": [2]}, {"y": [2], "x": [1]}],
    "ragged": [lists([1, 2]), lists([1, 2, 3])],
}.items():
    for n, part in enumerate(parts):
        save("part", part)
        for extension in ".parquet", ".arrow":
            os.renames("part" + extension, f"{folder}{extension}/part-{n:05}{extension}")
`)
	both(t, dir, func(t *testing.T, path func(string) string) {
		for descriptor, want := range map[string][][]float64{
			path("lists") + "?missing=0":     {{1, 2}, {3, 4}, {0, 0}, {5, 6}},
			path("columns"):                  {{1, 3}, {2, 4}, {5.5, 6}},
			path("cells") + "?layout=cells":  {{0, 4}, {0, 3}},
			path("swapped") + "?columns=x,y": {{1, 2}, {1, 2}},
		} {
			got, err := load(t, descriptor)
			require.NoError(t, err)
			assert.Equal(t, want, got, descriptor)
		}
		assert.Equal(t, []string{"0", "1", "0", "0"}, rowNames(t, open(t, path("lists"))))
		_, err := load(t, path("swapped"))
		require.ErrorContains(t, err, `has the columns "y", "x", but`)
		_, err = load(t, path("ragged"))
		require.ErrorContains(t, err, "has a list of 3, where others have 2")
	})
}

func TestDictionariesOfAStreamChange(t *testing.T) {
	dir := python(t, `
batch = lambda indices, words: pa.record_batch({"id": pa.DictionaryArray.from_arrays(indices, words), "x": indices})
batches = batch([1, 0], ["a", "b"]), batch([2, 0], ["a", "b", "c"]), batch([0], ["z"])
with pa.ipc.new_stream("x.arrow", batches[0].schema, options=pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)) as stream:
    for b in batches:
        stream.write(b)
`)
	assert.Equal(t, []string{"b", "a", "c", "a", "z"}, rowNames(t, open(t, filepath.Join(dir, "x.arrow"))))
}

// load reads a descriptor through the engine.
func load(t *testing.T, descriptor string) ([][]float64, error) {
	copied := filepath.Join(t.TempDir(), "copy.npy")
	if err := convert(t, descriptor, copied); err != nil {
		return nil, err
	}
	source := open(t, copied).(formats.DenseSource)
	rows := make([][]float64, source.Info().Rows)
	for at, cell := range inPlace(t, source) {
		row := &rows[int64(at)/source.Info().Cols]
		*row = append(*row, math.Float64frombits(cell))
	}
	return rows, nil
}

func convert(t *testing.T, from, to string) error {
	target, err := all.Target(to)
	require.NoError(t, err)
	operand, err := mapmm.Open(t.Context(), all.Opener{}, from)
	if err != nil {
		return err
	}
	defer func() { require.NoError(t, operand.Close()) }()
	_, err = mapmm.Convert(t.Context(), operand, target, mapmm.Options{Scratch: t.TempDir()})
	return err
}
