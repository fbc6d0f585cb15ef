package columnar_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/arrow"
	"github.com/mapmm/mapmm/formats/parquet"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

func opener(path string) texttest.Open {
	if strings.HasSuffix(path, ".arrow") {
		return arrow.Open
	}
	return parquet.Open
}

func scan(t *testing.T, path string, opts formats.Options, size int64) texttest.Matrix {
	t.Helper()
	m, err := texttest.Read(t, opener(path), path, opts, size)
	require.NoError(t, err)
	return m
}

func open(t *testing.T, descriptor string) formats.Source {
	t.Helper()
	source, err := all.Opener{}.Open(t.Context(), descriptor)
	require.NoError(t, err)
	t.Cleanup(func() { _ = source.Close() })
	return source
}

// bits keeps all but the pattern of a NaN.
func bits(v float64) uint64 {
	if math.IsNaN(v) {
		return math.Float64bits(math.NaN())
	}
	return math.Float64bits(v)
}

// rowMajor returns the cells of a dense matrix, each of which must have come once.
func rowMajor(t *testing.T, m texttest.Matrix) []uint64 {
	t.Helper()
	cells, seen := make([]uint64, m.Rows*m.Cols), make([]bool, m.Rows*m.Cols)
	for _, c := range m.Cells {
		cells[c.Row*m.Cols+c.Col], seen[c.Row*m.Cols+c.Col] = bits(math.Float64frombits(c.Bits)), true
	}
	require.Equal(t, [2]int{len(cells), -1}, [2]int{len(m.Cells), slices.Index(seen, false)})
	return cells
}

// inPlace is rowMajor for a formats.DenseSource, which it reads in uneven steps.
func inPlace(t *testing.T, source formats.DenseSource) []uint64 {
	info := source.Info()
	array, stride := source.Dense()
	stored, cells := make([]float64, array.Len()), make([]uint64, array.Len())
	for step := range (blocks.Range{To: array.Len()}).Steps(1237) {
		require.NoError(t, array.ReadFloat64(step.From, stored[step.From:step.To]))
	}
	for at, v := range stored {
		if info.ColMajor {
			at = at%int(stride)*int(info.Cols) + at/int(stride)
		}
		cells[at] = bits(v)
	}
	return cells
}

func requireCells(t *testing.T, want, got []uint64) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("cell %d is %v, not %v", i, math.Float64frombits(got[i]), math.Float64frombits(want[i]))
		}
	}
}

func rowNames(t *testing.T, source formats.Source) (names []string) {
	for name, err := range source.(formats.Labeled).Labels(t.Context()).Rows.All {
		require.NoError(t, err)
		names = append(names, string(name))
	}
	return names
}

// python runs a script in a fresh folder, with the usual imports.
func python(t *testing.T, script string) (dir string) {
	dir = t.TempDir()
	testenv.Python(t, "import os, sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq\nos.chdir(sys.argv[1])\n"+`
def save(name, table, **how):
    table = pa.table(table)
    pq.write_table(table, name + ".parquet", **how)
    with pa.ipc.new_file(name + ".arrow", table.schema) as file:
        file.write_table(table, max_chunksize=how.get("row_group_size"))
`+script, dir)
	return dir
}

func TestFilesOfPyarrowPandasAndPolars(t *testing.T) {
	script, err := os.ReadFile("testdata/peers.py")
	require.NoError(t, err)
	dir := t.TempDir()
	testenv.Python(t, string(script), dir, "2100")
	checkFolder(t, dir, 200)
}

// TestFixtures needs no Python. They are a few of what peers.py writes for 12 rows.
func TestFixtures(t *testing.T) { checkFolder(t, "testdata", 8) }

func checkFolder(t *testing.T, dir string, least int) {
	paths, err := filepath.Glob(filepath.Join(dir, "*-*"))
	require.NoError(t, err)
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasPrefix(filepath.Base(path), "spark-") })
	require.GreaterOrEqual(t, len(paths), least)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			table := path[:strings.LastIndexByte(path, '-')]
			reference := open(t, table+".npy").(formats.DenseSource)
			want, nulls := inPlace(t, reference), 0
			for _, cell := range want {
				if cell == bits(math.NaN()) {
					nulls++
				}
			}
			for _, size := range []int64{3000, 1 << 30} {
				m := scan(t, path, nil, size)
				require.Equal(t, [2]int64{reference.Info().Rows, reference.Info().Cols}, [2]int64{m.Rows, m.Cols})
				requireCells(t, want, rowMajor(t, m))
				assert.Equal(t, nulls > 0, slices.Contains(m.Notes, humanize.Comma(int64(nulls))+" missing cells read as NaN"), m.Notes)
			}
			source := open(t, path)
			dense, isDense := source.(formats.DenseSource)
			if isDense {
				requireCells(t, want, inPlace(t, dense))
			} else if strings.HasSuffix(path, "-none.arrow") && nulls == 0 {
				t.Error("it is not read in place")
			}
			assert.Equal(t, texttest.Content(t, table+".ids"), strings.Join(rowNames(t, source), "\n")+"\n")
		})
	}
}

func TestFilesOfSpark(t *testing.T) {
	var columns, lists []uint64
	var names []string
	for id := range 150 {
		x := float64(id)
		row := []float64{x - 75, x / 4, (x - 75) / 8, 0, x / 4}
		if id%7 == 0 {
			row[1] = -1
		}
		if id%3 == 0 {
			row[3] = 1
		}
		for k, v := range row {
			element := x + float64(k)/8
			if id == 100 {
				element = -1
			}
			columns, lists = append(columns, bits(v)), append(lists, bits(element))
		}
		names = append(names, fmt.Sprint("row ", id))
	}
	filled := formats.Options{"missing": "-1"}
	for _, way := range []string{"", "-v2", "-legacy"} {
		for _, size := range []int64{1, 1 << 20} {
			requireCells(t, columns, rowMajor(t, scan(t, "testdata/spark-columns"+way+".parquet", filled, size)))
			m := scan(t, "testdata/spark-lists"+way+".parquet", filled, size)
			requireCells(t, lists, rowMajor(t, m))
			assert.Equal(t, blocks.Float32, m.Type)
			assert.Equal(t, []string{`rows from the lists of column "embedding"`, `skipped column "id"`, "5 missing cells read as -1"}, m.Notes)
		}
		assert.Equal(t, names, rowNames(t, open(t, "testdata/spark-columns"+way+".parquet")))
	}
	assert.Equal(t, "1970-01-01 00:02:29", rowNames(t, open(t, "testdata/spark-columns.parquet?id=seen"))[149])

	_, err := all.Opener{}.Open(t.Context(), "testdata/spark-vectors.parquet")
	require.ErrorContains(t, err, `column "features" holds Spark ML vectors: save it through pyspark.ml.functions.vector_to_array`)
	assert.Equal(t, [][]float64{{0}, {1}, {2}}, scan(t, "testdata/spark-vectors.parquet", formats.Options{"columns": "label"}, 1).Dense())
}

func TestOneRowGroupMakesManySplitsAndHugePagesStream(t *testing.T) {
	dir := python(t, `
values = np.random.default_rng(0).random(1_200_000).round(2) + np.arange(1_200_000) // 5000
values[::3] = np.random.default_rng(1).random(400_000)
np.save("want.npy", values)
table = {"e": pa.FixedSizeListArray.from_arrays(values, 400)}
save("paged", table)
for codec in "none", "snappy", "zstd", "gzip", "lz4":
    pq.write_table(pa.table(table), codec + ".parquet", compression=codec, use_dictionary=False, data_page_size=1 << 30, write_page_checksum=True)
`)
	want := inPlace(t, open(t, filepath.Join(dir, "want.npy")).(formats.DenseSource))
	for _, name := range []string{"paged.parquet", "paged.arrow"} {
		splits, err := open(t, filepath.Join(dir, name)).(formats.Scanner).Splits(t.Context(), 1<<20)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, len(splits), 5, name)
	}
	// A page has 9.6 MB, and texttest allows 1 MiB.
	for _, name := range []string{"paged.parquet", "paged.arrow", "none.parquet", "snappy.parquet", "zstd.parquet", "gzip.parquet"} {
		requireCells(t, want, rowMajor(t, scan(t, filepath.Join(dir, name), nil, 1<<20)))
	}
	_, err := texttest.Read(t, parquet.Open, filepath.Join(dir, "lz4.parquet"), nil, 1<<20)
	require.ErrorContains(t, err, "above the limit of 1.0 MiB, which is a quarter of the memory cap")
}

func TestArrowColumnsAreFoundAfterThoseOfEveryType(t *testing.T) {
	dir := python(t, `
import datetime, decimal
one, tags = pa.array([1, 2]), pa.array([0, 1], pa.int8())
typed = lambda values, *types: [pa.array(values, t) for t in types]
others = [
    pa.nulls(2), pa.array([{"a": 1, "b": "x"}, None]), pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
    pa.UnionArray.from_sparse(tags, [one, pa.array(["a", "b"])]), pa.UnionArray.from_dense(tags, pa.array([0, 0], pa.int32()), [one, one]),
    pa.RunEndEncodedArray.from_arrays([2], [5]), pa.array([(1, 2, 3)] * 2, pa.month_day_nano_interval()),
    pa.ListArray.from_arrays([0, 1, 2], pa.array(["a", "b"]).dictionary_encode()), pa.DictionaryArray.from_arrays(tags, pa.array([[1], [2]])),
    *typed([1, 2], pa.time32("s"), pa.time64("ns"), pa.duration("s")),
    *typed([["a" * 20], ["b"]], *(of(pa.string_view()) for of in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)), pa.list_(pa.string(), 1)),
]
ids = typed([datetime.date(2001, 2, 3)] * 2, pa.date32(), pa.date64()) + typed([datetime.datetime(2001, 2, 3)] * 2, *map(pa.timestamp, ("s", "ms", "us", "ns")))
ids += typed([b"2001-02-03"] * 2, pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(10), pa.large_string())
numbers = typed([decimal.Decimal("1.5"), decimal.Decimal("-2")], pa.decimal32(5, 1), pa.decimal64(12, 2))
table = pa.table({f"{name}{i}": c for name, group in zip("oin", (others, ids, numbers)) for i, c in enumerate(group)})
with pa.ipc.new_file("x.arrow", table.schema) as file:
    file.write_table(table)
`)
	path := filepath.Join(dir, "x.arrow")
	assert.Equal(t, [][]float64{{1.5, 1.5}, {-2, -2}}, scan(t, path, formats.Options{"columns": "n0,n1"}, 1<<20).Dense())
	for i := range 11 {
		assert.Regexp(t, "^2001-02-03( 00:00:00)?$", rowNames(t, open(t, fmt.Sprint(path, "?columns=n0&id=i", i)))[1])
	}
}
