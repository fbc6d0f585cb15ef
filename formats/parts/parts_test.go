package parts_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/formats/parts"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/text/texttest"
	"github.com/mapmm/mapmm/mapmm"
)

type files map[string]string

// enter makes the files in a new working folder.
func (f files) enter(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range f {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func open(t *testing.T, descriptor string) (formats.Source, error) {
	source, err := all.Opener{}.Open(t.Context(), descriptor)
	if err == nil {
		t.Cleanup(func() { assert.NoError(t, source.Close()) })
	}
	return source, err
}

func travel[T any](t *testing.T, value T) (arrived T) {
	wire, err := msgpack.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, msgpack.Unmarshal(wire, &arrived))
	return arrived
}

// scan reads a matrix as a cluster does: one source cuts it, another scans the
// splits in any order, and a third finishes.
func scan(t *testing.T, descriptor string, size int64) ([][]float64, formats.Info, error) {
	var sources [3]formats.Scanner
	for i := range sources {
		source, err := open(t, descriptor)
		if err != nil {
			return nil, formats.Info{}, err
		}
		sources[i], err = reblock.AsScanner(source)
		require.NoError(t, err)
	}
	splits, err := sources[0].Splits(t.Context(), size)
	if err != nil {
		return nil, formats.Info{}, err
	}
	var m texttest.Matrix
	var total formats.Tally
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(splits)) {
		tally, err := sources[1].Scan(t.Context(), travel(t, splits[i]), 1<<20, m.Add)
		if err != nil {
			return nil, formats.Info{}, err
		}
		total = total.Add(travel(t, tally))
	}
	if m.Info, err = sources[2].Finish(total); err != nil {
		return nil, formats.Info{}, err
	}
	return m.Dense(), m.Info, nil
}

// requireMatrix checks what any split size and the engine read, and returns the Info.
func requireMatrix(t *testing.T, descriptor string, want [][]float64) (info formats.Info) {
	t.Helper()
	for _, size := range []int64{1, 7, 100, 1 << 20} {
		got, settled, err := scan(t, descriptor, size)
		require.NoError(t, err)
		require.Equal(t, want, got, "splits of %d bytes", size)
		info = settled
	}
	source, err := open(t, descriptor)
	require.NoError(t, err)
	var result mem.DenseResult[float64]
	_, err = mapmm.Convert(t.Context(), mapmm.From(source), &result, mapmm.Options{Type: blocks.Float64})
	require.NoError(t, err)
	require.Equal(t, len(want), result.Cells.Rows)
	for i, row := range want {
		require.Equal(t, row, result.Cells.Row(i))
	}
	return info
}

const banner = "%%MatrixMarket matrix coordinate real general\n"

func TestCellsAreAddedTogether(t *testing.T) {
	want := [][]float64{{1, 0, 0}, {0, 5, 0}, {0, 0, 4}}
	files{
		"spark/part-00000": "1 1 1\n2 2 2\n", "spark/part-00001": "", "spark/part-00003.gz": texttest.Gzip(t, "2 2 3\n3 3 4\n"),
		"spark/part-00004.gz": texttest.Gzip(t, ""), "spark/_SUCCESS": "", "spark/.part-00000.crc": "crc",
		"spark.mtd": `{"rows": 3, "cols": 3, "nnz": 4, "format": "text"}`,

		"bare.ijv/a": "3 3 4", "bare.ijv/b": "1 1 1\n2 2 5\n",
		"own/a.ijv": "3 3 4\n", "own/a.ijv.mtd": `{"rows": 3, "cols": 3}`, "own/b.ijv": "1 1 1\n2 2 5\n", "own/b.ijv.mtd": `{"rows": 3, "cols": 3}`,
		"days/1/a.mtx": banner + "3 3 1\n3 3 4\n", "days/2/a.mtx": banner + "3 3 0\n", "days/2/b.mtx": banner + "3 3 2\n1 1 1\n2 2 5\n",
		"days/2/notes": "not a part", "days/_old/a.mtx": "not a part",
		"hive/_SUCCESS": "", "hive/a=1/b=1/part-00003.ijv": "3 3 4\n", "hive/a=2/b=1/part-00007.ijv": "1 1 1\n2 2 5\n",
		"zeros/part-00000": "", "zeros.mtd": `{"rows": 2, "cols": 1, "format": "text"}`,
	}.enter(t)
	for _, descriptor := range []string{"spark", "spark/", "spark/part-*", "bare.ijv", "bare.ijv?rows=3", "own", "own/*", "days/*/?.mtx", "hive/*/*/*"} {
		assert.True(t, requireMatrix(t, descriptor, want).Indexed, descriptor)
	}
	assert.Equal(t, []string{"2 parts, added together", "1-based", "shape from .mtd"}, requireMatrix(t, "spark", want).Notes)
	assert.True(t, requireMatrix(t, "bare.ijv", want).InferredCols)
	requireMatrix(t, "zeros", [][]float64{{0}, {0}})

	require.NoError(t, os.Remove("spark/part-00003.gz"))
	assert.Contains(t, requireMatrix(t, "spark", [][]float64{{1, 0, 0}, {0, 2, 0}, {0, 0, 0}}).Notes, "2 entries where .mtd counts 4")
}

func TestDuplicatesAreSummedInNaturalOrder(t *testing.T) {
	files{"x/2.ijv": "1 1 1e16\n", "x/9.ijv": "1 1 -1e16\n", "x/10.ijv": "1 1 1\n"}.enter(t)
	source, err := open(t, "x")
	require.NoError(t, err)
	found, err := mapmm.Inspect(t.Context(), mapmm.From(source), mapmm.Options{})
	require.NoError(t, err)
	assert.Equal(t, 1.0, found.Sum)
}

// save writes rows in the format that the name asks for.
func save(t *testing.T, name string, rows [][]float64, cols int) {
	cells := blocks.NewDense[float64](len(rows), cols)
	for i, row := range rows {
		copy(cells.Row(i), row)
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	target, err := all.Target(name)
	require.NoError(t, err)
	source, err := mem.Dense(cells)
	require.NoError(t, err)
	_, err = mapmm.Convert(t.Context(), mapmm.From(source), target, mapmm.Options{})
	require.NoError(t, err)
}

// saveFortran writes rows as NumPy does for an array in Fortran order.
func saveFortran(t *testing.T, name string, rows [][]float64, cols int) {
	turned := make([][]float64, cols)
	for j := range turned {
		for _, row := range rows {
			turned[j] = append(turned[j], row[j])
		}
	}
	save(t, name, turned, len(rows))
	content := []byte(texttest.Content(t, name))
	copy(content[10:], fmt.Sprintf("{'descr': '<f8', 'fortran_order': True , 'shape': (%d, %d), }", len(rows), cols))
	require.NoError(t, os.WriteFile(name, content, 0o600))
}

func randomRows(rng *rand.Rand, rows, cols int) [][]float64 {
	matrix := make([][]float64, rows)
	for i := range matrix {
		matrix[i] = make([]float64, cols)
		for j := range matrix[i] {
			matrix[i][j] = float64(rng.IntN(3)) * (1 + rng.Float64())
		}
	}
	return matrix
}

func TestRowsAreStacked(t *testing.T) {
	const cols = 5
	type saver func(t *testing.T, name string, rows [][]float64, cols int)
	gzipped := func(t *testing.T, name string, rows [][]float64, cols int) {
		save(t, name, rows, cols)
		require.NoError(t, os.WriteFile(name+".gz", []byte(texttest.Gzip(t, texttest.Content(t, name))), 0o600))
		require.NoError(t, os.Remove(name))
	}
	for name, c := range map[string]struct {
		extension string
		savers    []saver
		parts     int
		inPlace   bool
	}{
		"C order":                 {".npy", []saver{save}, 23, true},
		"Fortran order":           {".npy", []saver{saveFortran}, 8, true},
		"many small ones in that": {".npy", []saver{saveFortran}, 23, false},
		"both orders":             {".npy", []saver{save, saveFortran}, 23, false},
		"compressed":              {".npy", []saver{gzipped, save}, 23, true},
		"CSR":                     {".npz", []saver{save}, 23, false},
		"text arrays":             {".mtx", []saver{gzipped, save}, 23, false},
	} {
		t.Run(name, func(t *testing.T) {
			files{}.enter(t)
			rng := rand.New(rand.NewPCG(3, 4))
			var want [][]float64
			for i := range c.parts {
				rows := randomRows(rng, i%6, cols)
				c.savers[i%len(c.savers)](t, fmt.Sprintf("x/part-%d%s", i, c.extension), rows, cols)
				want = append(want, rows...)
			}
			assert.Equal(t, fmt.Sprint(c.parts, " parts, stacked"), requireMatrix(t, "x", want).Notes[0])
			source, err := open(t, "x")
			require.NoError(t, err)
			_, inPlace := source.(formats.DenseSource)
			assert.Equal(t, c.inPlace, inPlace)
		})
	}
}

// The layout picks the order of additions, and a cluster may have only Combine to go by.
func TestPartsOfOneRowDoNotDecideTheLayout(t *testing.T) {
	for name, c := range map[string]struct {
		heights  []int
		first    func(t *testing.T, name string, rows [][]float64, cols int)
		colMajor bool
	}{
		"a row above columns":      {[]int{1, 3}, save, true},
		"a row above many of them": {[]int{1, 3, 3, 3, 3, 3, 3, 3, 3, 3}, save, true},
		"only single rows":         {[]int{1, 1}, saveFortran, false},
		"rows above columns":       {[]int{2, 3}, save, false},
	} {
		t.Run(name, func(t *testing.T) {
			const cols = 5
			files{}.enter(t)
			rng, write := rand.New(rand.NewPCG(3, 4)), c.first
			var infos []formats.Info
			for i, height := range c.heights {
				path := fmt.Sprintf("x/part-%d.npy", i)
				write(t, path, randomRows(rng, height, cols), cols)
				part, err := open(t, path)
				require.NoError(t, err)
				infos, write = append(infos, part.Info()), saveFortran
			}
			whole, err := parts.Combine("x", infos)
			require.NoError(t, err)
			assert.Equal(t, c.colMajor, whole.ColMajor, "combined")
			folder, err := open(t, "x")
			require.NoError(t, err)
			assert.Equal(t, c.colMajor, folder.Info().ColMajor, "opened")
		})
	}
}

func TestRefusals(t *testing.T) {
	const array = "%%MatrixMarket matrix array real general\n"
	files{
		"none/_SUCCESS": "", "running/part-00000.ijv": "1 1 1\n", "running/_temporary/0/x": "", "begun/_temporary/0/x": "",
		"gap/part-00000.ijv": "1 1 1\n", "gap/part-00002.ijv": "1 1 1\n",
		"hive/year=1/a.ijv": "1 1 1\n", "mixed/README": "words\n", "mixed/a.ijv": "1 1 1\n",
		"bad/a.ijv": "1 1 1\n", "bad/b.ijv": "1 1 1\n1 x 1\n",
		"shapes/a.mtx": banner + "3 3 0\n", "shapes/b.mtx": banner + "4 3 0\n",
		"half/a.ijv": "1 1 1\n", "half/a.ijv.mtd": `{"rows": 3, "cols": 3}`, "half/b.ijv": "9 9 1\n",
		"kinds/a.mtx": banner + "1 1 0\n", "kinds/b.mtx": array + "1 1\n1\n",
		"widths/a.mtx": array + "1 2\n1\n2\n", "widths/b.mtx": array + "1 1\n1\n",
		"short/a.mtx": array + "1 1\n1\n", "short/b.mtx": array + "1 1\n1\n", "short.mtd": `{"rows": 3}`,
		"counts/a.mtx": banner + "3 3 3\n1 1 1\n2 2 2\n", "counts/b.mtx": banner + "3 3 1\n1 1 1\n2 2 2\n",
		"bodiless/a.mtx": banner + "3 3 1\n1 1 1\n", "bodiless/b.mtx": banner + "3 3 1\n",
		"failed/a.mtx": array + "1 1\n1\n", "failed/b.mtx": "",
		"outside/part-0": "1 1 1\n", "outside/part-1": "4 1 1\n", "outside.mtd": `{"rows": 3, "cols": 3, "format": "text"}`,
	}.enter(t)
	for descriptor, want := range map[string]string{
		"none":         "the folder has no parts",
		"gap/*.npy":    "no file matches the pattern",
		"gap/[":        "cannot read gap/[: ",
		"running":      "running has a _temporary folder",
		"running/*":    "running has a _temporary folder",
		"begun":        "begun has a _temporary folder",
		"begun/*/*":    "begun has a _temporary folder",
		"gap":          "gap lacks part 1",
		"gap/part-*":   "gap lacks part 1",
		"hive":         "such as 'hive/*/*'",
		"mixed":        "mixed/README and mixed/a.ijv are not in one format; choose the parts with a pattern, such as 'mixed/*.ijv'",
		"bad":          "bad/b.ijv:2: ",
		"shapes":       "shapes/a.mtx has 3 rows, and shapes/b.mtx has 4 rows",
		"half":         "half/a.ijv has 3 columns, and half/b.ijv does not declare its columns",
		"kinds":        "kinds/a.mtx is a list of cells, and kinds/b.mtx is dense",
		"widths":       "widths/a.mtx has 2 columns, and widths/b.mtx has 1 column",
		"short":        "the parts of short have 2 rows, but short.mtd says 3",
		"short?rows=1": "the parts of short have 2 rows, but rows= says 1",
		"counts":       "its header declares",
		"bodiless":     "bodiless/b.mtx: its header declares 1 entries and it lists 0",
		"failed":       "failed/b.mtx",
		"outside":      "outside/part-1:1: ",
	} {
		for _, size := range []int64{3, 1 << 20} {
			_, _, err := scan(t, descriptor, size)
			assert.ErrorContains(t, err, filepath.FromSlash(want), descriptor)
		}
	}
}

func TestChangesAreNoticed(t *testing.T) {
	for name, change := range map[string]func() error{
		"a part grows":         func() error { return os.WriteFile("x/b.ijv", []byte("2 2 2\n3 3 3\n"), 0o600) },
		"an empty part fills":  func() error { return os.WriteFile("x/c.ijv", []byte("3 3 3\n"), 0o600) },
		"a part comes":         func() error { return os.WriteFile("x/d.ijv", []byte("3 3 3\n"), 0o600) },
		"a part goes":          func() error { return os.Remove("x/b.ijv") },
		"a job starts writing": func() error { return os.Mkdir("x/_temporary", 0o700) },
	} {
		t.Run(name, func(t *testing.T) {
			files{"x/a.ijv": "1 1 1\n", "x/b.ijv": "2 2 2\n", "x/c.ijv": ""}.enter(t)
			source, err := open(t, "x")
			require.NoError(t, err)
			require.NoError(t, source.Verify())
			require.NoError(t, change())
			_, err = mapmm.Inspect(t.Context(), mapmm.From(source), mapmm.Options{})
			assert.ErrorContains(t, err, "changed while")
		})
	}
}
