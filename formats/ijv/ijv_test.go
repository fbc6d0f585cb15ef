package ijv

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/npy"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

func file(t *testing.T, content, metadata string) string {
	path := texttest.File(t, "x.ijv", content)
	if metadata != "" {
		require.NoError(t, os.WriteFile(path+".mtd", []byte(metadata), 0o600))
	}
	return path
}

func TestShape(t *testing.T) {
	const content = "2 1 5\n1 3 7\n3 1 0\n"
	type shape struct {
		rows, cols                 int64
		inferredRows, inferredCols bool
	}
	for _, c := range []struct {
		content, metadata string
		opts              formats.Options
		want              shape
		note              string
	}{
		{content, "", nil, shape{3, 3, true, true}, "shape from the largest index"},
		{content, "", formats.Options{"cols": "9"}, shape{3, 9, true, false}, "columns from the options"},
		{content, `{"rows": 4, "cols": 5, "nnz": 8}`, nil, shape{4, 5, false, false}, "3 entries where .mtd counts 8"},
		{content, `{"rows": 4, "cols": -1, "format": "text"}`, nil, shape{4, 3, false, true}, "rows from .mtd"},
		{content, `{"rows": 4, "cols": 5}`, formats.Options{"rows": "6"}, shape{6, 5, false, false}, "rows from the options"},
		{content, `{"rows": 4, "cols": 5, "format": "csv"}`, nil, shape{3, 3, true, true}, "1-based"},
		{placeholder, "", nil, shape{0, 0, true, true}, "1-based"},
		{"", `{"rows": 4, "cols": 5}`, nil, shape{4, 5, false, false}, "shape from .mtd"},
	} {
		for _, stored := range texttest.Stored(t, c.content) {
			m, err := texttest.Read(t, Open, file(t, stored, c.metadata), c.opts, 4)
			require.NoError(t, err)
			assert.Equal(t, c.want, shape{m.Rows, m.Cols, m.InferredRows, m.InferredCols})
			assert.Contains(t, m.Notes, c.note)
			assert.True(t, m.Sparse)
		}
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		content, metadata string
		opts              formats.Options
		want              string
	}{
		{"", "", nil, "x.ijv is empty"},
		{"1 1 1\n1 6 1\n", `{"rows": 4, "cols": 5}`, nil, "x.ijv:2: column 6 is outside the declared 5 columns"},
		{"1 1 1\n", "", formats.Options{"rows": "0"}, "row 1 is outside the declared 0 rows"},
		{"0 0 1\n", "", nil, "indices start at 1"},
		{"1 1 1\n", "", formats.Options{"rows": "x"}, "x.ijv: option rows=x must be"},
		{"1 1 1\n", "", formats.Options{"sep": ","}, `no option "sep"`},
		{"1 1 1\n", `{"data_type": "frame", "format": "text"}`, nil, `is a "frame"`},
		{"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1\n", "", nil, "format=mtx"},
	} {
		_, err := texttest.Read(t, Open, file(t, c.content, c.metadata), c.opts, 4)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestEstimate(t *testing.T) {
	content := strings.Repeat("12 34 5.678\n", 10_000)
	for metadata, want := range map[string]float64{"": 10_000, `{"nnz": 7}`: 7, `{"nnz": 1000000000000}`: 20_000} {
		source, err := Open(texttest.Input(t, file(t, content, metadata)), nil)
		require.NoError(t, err)
		assert.InEpsilon(t, want, source.Info().Entries, 0.01)
	}
}

func write[T blocks.Float](t *testing.T, rng *rand.Rand, entries []blocks.Cell[T]) string {
	path := filepath.Join(t.TempDir(), "x.ijv")
	sink, err := Create(path, formats.Header{Rows: 30, Cols: 20, Type: blocks.TypeOf[T]()}, nil)
	require.NoError(t, err)
	texttest.Write(t, rng, sink, entries)
	return path
}

func roundTrip[T blocks.Float](t *testing.T, rng *rand.Rand, entries []blocks.Cell[T]) {
	path := write(t, rng, entries)
	require.Equal(t, texttest.Content(t, path), texttest.Content(t, write(t, rng, entries)), "other cuts gave other bytes")
	m, err := texttest.Read(t, Open, path, nil, 100)
	require.NoError(t, err)
	assert.Equal(t, [2]int64{30, 20}, [2]int64{m.Rows, m.Cols})
	texttest.RequireEntries(t, entries, m)
}

func TestRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	roundTrip(t, rng, texttest.Entries[float64](rng, 25, 20))
	roundTrip(t, rng, texttest.Entries[float32](rng, 25, 20))
	roundTrip[float64](t, rng, nil)
}

func TestWritesWhatSystemDSWrites(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	special := write(t, rng, []blocks.Cell[float64]{{Val: math.NaN()}, {Col: 1, Val: math.Inf(1)}, {Col: 2, Val: math.Inf(-1)}})
	assert.Equal(t, "1 1 NaN\n1 2 Infinity\n1 3 -Infinity\n", texttest.Content(t, special))

	ours, theirs := write[float64](t, rng, nil), testenv.Shared(t, "systemds", "samples", "empty.ijv")
	assert.Equal(t, texttest.Content(t, theirs), texttest.Content(t, ours))
	metadata, _, _ := strings.Cut(texttest.Content(t, theirs+".mtd"), ",\n    \"author\"")
	assert.Equal(t, metadata+"\n}", texttest.Content(t, ours+".mtd"))
}

func TestSystemDSSamplesEqualTheirReferences(t *testing.T) {
	for _, name := range []string{"small", "special", "empty"} {
		m, err := texttest.Read(t, Open, testenv.Shared(t, "systemds", "samples", name+".ijv"), nil, 50)
		require.NoError(t, err)
		reference, err := npy.Open(texttest.Input(t, testenv.Shared(t, "systemds", "samples", "npy", name+".npy")), nil)
		require.NoError(t, err)
		values, cols := reference.(formats.DenseSource).Dense()
		require.Equal(t, [2]int64{reference.Info().Rows, cols}, [2]int64{m.Rows, m.Cols})
		want := make([]float64, cols)
		for i, row := range m.Dense() {
			require.NoError(t, values.ReadFloat64(int64(i)*cols, want))
			assert.InDeltaSlice(t, want, row, 0)
		}
	}
}

// FuzzRead holds the one-pass parser to the one that takes lines apart, under any metadata.
func FuzzRead(f *testing.F) {
	f.Add("1 2 3.5\n0 0 0\r\n2 1 nan", `{"rows": 2, "cols": 2, "nnz": 3}`)
	f.Add("1 2 1 true\n", `{"data_type": "tensor", "value_type": "boolean", "rows": 2}`)
	f.Fuzz(func(t *testing.T, content, metadata string) {
		texttest.Case{Content: content, Metadata: metadata}.RequireSignsChangeNothing(t, Open, "x.ijv")
	})
}
