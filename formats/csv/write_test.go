package csv

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

// write commits values to a new file, in parts that are cut at random.
func write[T blocks.Float](t *testing.T, name, query string, h formats.Header, values []T) (path string, err error) {
	t.Helper()
	path, h.Type = filepath.Join(t.TempDir(), name), blocks.TypeOf[T]()
	sink, err := Create(path, h, options(query), nil)
	require.NoError(t, err)
	defer sink.Abort()
	rng := rand.New(rand.NewPCG(1, 1))
	for at := 0; at < len(values); {
		var part formats.Part
		n := rng.IntN(min(len(values)-at, 9) + 1)
		sink.(formats.DenseSink[T]).Encode(&part, int64(at), values[at:at+n])
		if err := sink.(formats.StreamSink).Append(&part); err != nil {
			return path, err
		}
		at += n
	}
	return path, sink.Commit()
}

func roundTrip[T blocks.Float](t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, name := range []string{"x.csv", "x.tsv"} {
		for _, cols := range []int64{1, 2, 7} {
			var values []T
			var want []blocks.Cell[T]
			for at := range 1500 * cols {
				values = append(values, texttest.Value[T](rng))
				want = append(want, blocks.Cell[T]{Row: at / cols, Col: at % cols, Val: values[at]})
			}
			path, err := write(t, name, "", formats.Header{Rows: 1500, Cols: cols}, values)
			require.NoError(t, err)
			m, err := texttest.Read(t, Open, path, nil, 5000)
			require.NoError(t, err)
			got := make([]texttest.Cell, len(m.Cells))
			for _, c := range m.Cells {
				got[c.Row*cols+c.Col] = c
			}
			texttest.RequireEntries(t, want, texttest.Matrix{Cells: got})
		}
	}
}

func TestRoundTrip(t *testing.T) {
	t.Run("float32", roundTrip[float32])
	t.Run("float64", roundTrip[float64])
}

func TestWrittenLayouts(t *testing.T) {
	ab, xy := formats.ListNames([]string{"a", "b c"}), formats.ListNames([]string{"x", "y"})
	for want, c := range map[string]struct {
		name, query string
		labels      formats.Labels
		vector      bool
	}{
		"1,2\n3,4\n":                     {name: "x.csv", labels: formats.Labels{Cols: xy}},
		"1\t2\n3\t4\n":                   {name: "x.TXT"},
		"C1;C2\n1;2\n3;4\n":              {name: "x.tsv", query: "sep=;&header=true"},
		"x,y\n1,2\n3,4\n":                {name: "x.csv", labels: formats.Labels{Cols: xy, Carry: true}},
		",C1,C2\na,1,2\nb c,3,4\n":       {name: "x.csv", labels: formats.Labels{Rows: ab}},
		"a,1,2\nb c,3,4\n":               {name: "x.csv", query: "header=false", labels: formats.Labels{Rows: ab}},
		"\"\" x y\na 1 2\n\"b c\" 3 4\n": {name: "x.csv", query: "sep=space", labels: formats.Labels{Rows: ab, Cols: xy}},
		",C1\nx,1\ny,2\n":                {name: "x.csv", labels: formats.Labels{Cols: xy, Carry: true}, vector: true},
	} {
		h, values := formats.Header{Rows: 2, Cols: 2, Labels: c.labels}, []float64{1, 2, 3, 4}
		if c.vector {
			h.Rows, h.Vector, values = 1, true, values[:2]
		}
		path, err := write(t, c.name, c.query, h, values)
		require.NoError(t, err)
		assert.Equal(t, want, texttest.Content(t, path))
	}
}

func TestNamesStayText(t *testing.T) {
	for name, want := range map[string]string{
		"plain": "plain", "-5": "-5", "+1.5e3": "+1.5e3", "-": "-", "a=b": "a=b", "007": "007", "": "", "caf\xe9": "caf\xe9",
		"=1+1": `"'=1+1"`, "@x": `"'@x"`, "-2+3": `"'-2+3"`, "+cmd|' /C calc'!A0": `"'+cmd|' /C calc'!A0"`, "-inf": `"'-inf"`,
		"\t=1": "\"'\t=1\"", ` ="a"`: `"' =""a"""`, "a;=1": `"a;=1"`, "a\n=1": "\"a\n=1\"", "#a": `"#a"`, "a ": `"a "`,
	} {
		assert.Equal(t, want, string(style{sep: ','}.appendName(nil, []byte(name))))
	}
	assert.Equal(t, "-abc", string(style{sep: ',', verbatim: true}.appendName(nil, []byte("-abc"))))
}

func TestFailedIDsLeaveNoOutput(t *testing.T) {
	broken := errors.New("broken")
	for _, good := range []int{1, 2} {
		ids := &formats.Names{All: func(yield func([]byte, error) bool) {
			for range good {
				yield([]byte("a"), nil)
			}
			yield(nil, broken)
		}}
		path, err := write(t, "x.csv", "", formats.Header{Rows: 2, Cols: 1, Labels: formats.Labels{Rows: ids}}, []float64{1, 2})
		require.ErrorIs(t, err, broken)
		left, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}
