package mtx

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

const height, width = 23, 31

func writeSparse[T blocks.Float](t *testing.T, rng *rand.Rand, entries []blocks.Cell[T]) string {
	path := filepath.Join(t.TempDir(), "x.mtx")
	sink, err := Create(path, formats.Header{Rows: height, Cols: width, Type: blocks.TypeOf[T](), Sparse: true}, nil)
	require.NoError(t, err)
	texttest.Write(t, rng, sink, entries)
	return path
}

// writeDense takes all cells, column after column.
func writeDense[T blocks.Float](t *testing.T, rng *rand.Rand, cells []blocks.Cell[T]) string {
	path := filepath.Join(t.TempDir(), "x.mtx")
	created, err := Create(path, formats.Header{Rows: height, Cols: width, Type: blocks.TypeOf[T]()}, nil)
	require.NoError(t, err)
	sink := created.(formats.DenseSink[T])
	require.True(t, sink.ColMajor())
	var part formats.Part
	for at, c := range cells {
		sink.Encode(&part, int64(at), []T{c.Val})
		if rng.IntN(20) == 0 || at == len(cells)-1 {
			require.NoError(t, sink.Append(&part))
			part.Reset()
		}
	}
	require.NoError(t, sink.Commit())
	return path
}

func denseCells[T blocks.Float](rng *rand.Rand) []blocks.Cell[T] {
	cells := make([]blocks.Cell[T], height*width)
	for at := range int64(len(cells)) {
		cells[at] = blocks.Cell[T]{Row: at % height, Col: at / height, Val: texttest.Value[T](rng)}
	}
	cells[1].Val, cells[2].Val, cells[3].Val = 0, T(math.Inf(1)), T(math.Inf(-1))
	return cells
}

func roundTrip[T blocks.Float](t *testing.T, write func(*testing.T, *rand.Rand, []blocks.Cell[T]) string, cells []blocks.Cell[T]) {
	rng := rand.New(rand.NewPCG(1, 1))
	path := write(t, rng, cells)
	require.Equal(t, texttest.Content(t, path), texttest.Content(t, write(t, rng, cells)), "other cuts gave other bytes")
	m, err := texttest.Read(t, Open, path, nil, 500)
	require.NoError(t, err)
	assert.Equal(t, [2]int64{height, width}, [2]int64{m.Rows, m.Cols})
	texttest.RequireEntries(t, cells, m)
	assert.NoFileExists(t, path+".mtd")
}

func TestRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	roundTrip(t, writeSparse, texttest.Entries[float64](rng, height, width))
	roundTrip(t, writeSparse, texttest.Entries[float32](rng, height, width))
	roundTrip[float64](t, writeSparse, nil)
	roundTrip(t, writeDense, denseCells[float64](rng))
	roundTrip(t, writeDense, denseCells[float32](rng))
}

func TestWrittenBytes(t *testing.T) {
	path := writeSparse(t, rand.New(rand.NewPCG(3, 3)), []blocks.Cell[float64]{{Col: 1, Val: 0.1}, {Row: 22, Col: 30, Val: -3}})
	assert.Equal(t, coordinates+"general\n%                  \n23 31 2\n1 2 0.1\n23 31 -3\n", texttest.Content(t, path))
	assert.Len(t, coordinateHeader(formats.Header{}, math.MaxInt64), len(coordinateHeader(formats.Header{}, 0)))
}

func TestAbortLeavesTheEarlierOutput(t *testing.T) {
	for _, sparse := range []bool{false, true} {
		path := texttest.File(t, "x.mtx", "earlier")
		sink, err := Create(path, formats.Header{Rows: 1, Cols: 1, Type: blocks.Float64, Sparse: sparse}, nil)
		require.NoError(t, err)
		sink.Abort()
		files, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		assert.Len(t, files, 1)
		assert.Equal(t, "earlier", texttest.Content(t, path))
	}
}

func TestAnArrayThatCannotFitIsRefused(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("free space is not known on Windows")
	}
	for _, side := range []int64{1 << 29, 1 << 62} {
		_, err := Create(filepath.Join(t.TempDir(), "x.mtx"), formats.Header{Rows: side, Cols: side, Type: blocks.Float64}, nil)
		require.ErrorContains(t, err, "it needs")
	}
}

// SciPy reads each of our files and writes it again, in its own spelling.
func TestThroughSciPy(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	matrices := [][]blocks.Cell[float64]{texttest.Entries[float64](rng, height, width), nil, denseCells[float64](rng)}
	paths := []string{writeSparse(t, rng, matrices[0]), writeSparse(t, rng, matrices[1]), writeDense(t, rng, matrices[2])}
	testenv.Python(t, `
import sys, scipy.io
for path in sys.argv[1:]:
    scipy.io.mmwrite(path + ".again.mtx", scipy.io.mmread(path), precision=17)
`, paths...)
	for i, path := range paths {
		m, err := texttest.Read(t, Open, path+".again.mtx", nil, 500)
		require.NoError(t, err)
		assert.Equal(t, [2]int64{height, width}, [2]int64{m.Rows, m.Cols})
		texttest.RequireEntries(t, matrices[i], m)
	}
}

func TestSymmetriesFromSciPy(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, `
import sys, numpy, scipy.io, scipy.sparse
a = numpy.random.default_rng(1).standard_normal((30, 30))
for name, m in ("symmetric", a + a.T), ("skew-symmetric", a - a.T):
    scipy.io.mmwrite(f"{sys.argv[1]}/{name}-whole.mtx", m, symmetry="general")
    scipy.io.mmwrite(f"{sys.argv[1]}/{name}-array.mtx", m, symmetry=name)
    scipy.io.mmwrite(f"{sys.argv[1]}/{name}-coordinate.mtx", scipy.sparse.coo_matrix(m), symmetry=name)
`, dir)
	for _, name := range []string{"symmetric", "skew-symmetric"} {
		want, err := texttest.Read(t, Open, filepath.Join(dir, name+"-whole.mtx"), nil, 500)
		require.NoError(t, err)
		for _, form := range []string{"array", "coordinate"} {
			m, err := texttest.Read(t, Open, filepath.Join(dir, name+"-"+form+".mtx"), nil, 500)
			require.NoError(t, err)
			assert.Equal(t, []string{form, name}, m.Notes)
			assert.Equal(t, want.Dense(), m.Dense())
		}
	}
}
