package mtx

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

const (
	tag         = "%%MatrixMarket "
	coordinates = tag + "matrix coordinate real "
	arrays      = tag + "matrix array real "
)

type rows = [][]float64

var (
	plain        = rows{{1.125, 0, 1000}, {0, -2, 0}}
	mirrored     = rows{{1, 2, 3}, {2, 4, 5}, {3, 5, 6}}
	skewed       = rows{{0, -1, -2}, {1, 0, -3}, {2, 3, 0}}
	plainEntries = "2 3 3\n1 1 1.125\n2 2 -2\n1 3 1e3\n"
)

var samples = map[string]struct {
	content string
	want    rows
}{
	"general":              {coordinates + "general\n" + plainEntries, plain},
	"integer banner":       {tag + "matrix coordinate integer general\n" + plainEntries, plain},
	"loose banner":         {"\n  %matrixmarket  MATRIX\tCoordinate Float General \n" + plainEntries, plain},
	"no symmetry":          {"% made by hand\n%% MatrixMarket matrix coordinate double\n" + plainEntries, plain},
	"comments":             {coordinates + "general\r\n\r\n % a\r\n2 3 3 % b\r\n%\r\n1 1 1.125D+00\r\n\r\n2 2 -2 % c\r\n1 3 1000.\r\n% d", plain},
	"duplicates":           {coordinates + "general\r1 1 2\r1 1 2\r1 1 3", rows{{5}}},
	"float indices":        {coordinates + "general\n1.0 2.0 1.0\n1.0e+00 2.0e+00 7\n", rows{{0, 7}}},
	"pattern":              {tag + "matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n", rows{{1, 1}, {1, 0}}},
	"lower":                {coordinates + "symmetric\n3 3 7\n1 1 1\n1 2 0\n2 1 2\n3 1 3\n2 2 4\n3 2 5\n3 3 6\n", mirrored},
	"upper":                {coordinates + "hermitian\n3 3 6\n1 1 1\n1 2 2\n1 3 3\n2 2 4\n2 3 5\n3 3 6\n", mirrored},
	"skew":                 {coordinates + "skew-symmetric\n3 3 4\n1 1 0\n2 1 1\n3 1 2\n3 2 3\n", skewed},
	"skew upper":           {coordinates + "skew-symmetric\n3 3 3\n1 2 -1\n1 3 -2\n2 3 -3\n", skewed},
	"empty":                {coordinates + "general\n1 2 0", rows{{0, 0}}},
	"empty from SystemDS":  {coordinates + "general\n1 2 0\n0 0 0\n", rows{{0, 0}}},
	"vector":               {tag + "vector coordinate real general\n3 2\n3 5\n1 4\n", rows{{4}, {0}, {5}}},
	"pattern vector":       {tag + "vector coordinate pattern general\n2 1\n2\n", rows{{0}, {1}}},
	"array":                {arrays + "general\n2 3\n1.125\n0\n% c\n\n 0 \n-2 % d\n1e3\r\n0", plain},
	"array vector":         {tag + "vector array real general\n2\n4\n5\n", rows{{4}, {5}}},
	"array with no rows":   {arrays + "general\n0 3\n", rows{}},
	"array symmetric":      {arrays + "symmetric\n3 3\n1\n2\n3\n4\n5\n6\n", mirrored},
	"array skew":           {arrays + "skew-symmetric\n3 3\n1\n2\n3\n", skewed},
	"array skew, diagonal": {arrays + "skew-symmetric\n3 3\n0\n1\n2\n0\n3\n0\n", skewed},
	"array skew, one cell": {arrays + "skew-symmetric\n1 1\n", rows{{0}}},
}

func TestSamplesInEveryStorageAndSplit(t *testing.T) {
	for name, sample := range samples {
		t.Run(name, func(t *testing.T) {
			for storage, content := range texttest.Stored(t, sample.content) {
				path := texttest.File(t, "x.mtx", content)
				for _, size := range []int64{1, 5, 1000} {
					m, err := texttest.Read(t, Open, path, nil, size)
					require.NoError(t, err, storage)
					require.Equal(t, sample.want, m.Dense(), storage)
					require.Equal(t, strings.Contains(name, "vector"), m.Vector)
					require.Equal(t, strings.HasPrefix(name, "array"), m.ColMajor)
					require.Equal(t, !m.ColMajor, m.Sparse)
					require.GreaterOrEqual(t, m.Entries, int64(len(m.Cells)))
				}
			}
		})
	}
}

var faults = map[string]string{
	"":                             "x.mtx is empty",
	"1 1 1\n":                      `x.mtx:1: expected a %%MatrixMarket banner, found "1 1 1"; for bare cells, add format=ijv`,
	coordinates + "general\n% c\n": "ends before its size line",
	tag + "matrix coord":           "x.mtx:1: expected a banner such as",
	tag + "matrix coordinate complex hermitian\n1 1 0\n":      "x.mtx:1: complex values are not supported",
	tag + "matrix coordinate text general\n":                  `in the banner, found "text"`,
	tag + "matrix array pattern general\n":                    "both array and pattern",
	tag + "matrix coordinate pattern general\n2 2 1\n1 1 5\n": "x.mtx:3: expected a row and a column alone",
	coordinates + "general\n2 2\n":                            "x.mtx:2: expected the numbers of rows and columns, then of entries",
	coordinates + "general\n2 -2 0\n":                         `expected a size from 0 to 2^62, found "-2"`,
	coordinates + "general\n4611686018427387905 1 0\n":        "expected a size from 0 to 2^62",
	coordinates + "general\n2 2 3\n1 1 1\n":                   "declares 3 entries and it lists 1, so it may be cut off",
	coordinates + "general\n2 2 1\n1 1 1\n2 2 2\n":            "declares 1 entries and it lists 2",
	coordinates + "general\n2 2 2\n1 1 1\n2 2":                `x.mtx:4: expected a row, a column and a value, separated by spaces, found "2 2"; the file ends there`,
	coordinates + "general\n2 2 1\n3 1 1\n":                   "x.mtx:3: row 3 is outside the declared 2 rows",
	coordinates + "general\n2 2 1\n0 0 0\n":                   "indices start at 1",
	coordinates + "symmetric\n2 3 0\n":                        "has to be square, and this one is 2 x 3",
	coordinates + "symmetric\n2 2 3\n1 1 1\n2 1 5\n1 2 5\n":   `x.mtx:5: "1 2 5" is across the diagonal from earlier entries`,
	coordinates + "skew-symmetric\n2 2 2\n1 2 1\n2 2 5\n":     `x.mtx:4: "2 2 5" is on the diagonal`,
	arrays + "general\n2 2\n1.0\n2.0\n3.0\n":                  "declares 4 values and it lists 3",
	arrays + "general\n1 2\n1\n2\n3\n":                        "declares 2 values and it lists 3",
	arrays + "general\n0 2\n1\n":                              "declares 0 values and it lists 1",
	arrays + "general\n2 1\n1\nx\n":                           `x.mtx:4: expected one number on each line, found "x"`,
	arrays + "general\n2 2\n1 2\n3 4\n":                       `x.mtx:3: expected one number on each line, found "1 2"`,
	arrays + "general\n4000000000 4000000000\n":               "above the limit of 2^62 values",
	arrays + "symmetric\n2 2\n1\n2\n2\n3\n":                   "declares 3 values and it lists 4",
	arrays + "skew-symmetric\n3 3\n1\n2\n3\n4\n":              "declares 3 values and it lists 4",
	arrays + "skew-symmetric\n3 3\n0\n1\n2\n9\n3\n0\n":        "declares 3 values and it lists 6; with a diagonal that would fit, but cell (2, 2) would be 9",
}

func TestFaults(t *testing.T) {
	for content, want := range faults {
		for _, size := range []int64{1, 1000} {
			_, err := texttest.Read(t, Open, texttest.File(t, "x.mtx", content), nil, size)
			require.ErrorContains(t, err, want, "%q in splits of %d", content, size)
		}
	}
}

func TestAHeaderHasALimit(t *testing.T) {
	content := coordinates + "general\n" + strings.Repeat("%"+strings.Repeat("-", 1<<16)+"\n", 257) + "1 1 0\n"
	_, err := Open(texttest.Input(t, texttest.File(t, "x.mtx", content)), nil)
	require.ErrorContains(t, err, "the header is longer than the limit of 16 MiB")
}

func TestTheSymmetryOptionSettlesBothTriangles(t *testing.T) {
	path := texttest.File(t, "x.mtx", coordinates+"symmetric\n3 3 2\n2 1 5\n1 3 7\n")
	for given, want := range map[string]rows{"general": {{0, 0, 7}, {5, 0, 0}, {0, 0, 0}}, "symmetric": {{0, 5, 7}, {5, 0, 0}, {7, 0, 0}}} {
		m, err := texttest.Read(t, Open, path, formats.Options{"symmetry": given}, 1)
		require.NoError(t, err)
		assert.Equal(t, want, m.Dense())
	}
	_, err := Open(texttest.Input(t, path), formats.Options{"symmetry": "yes"})
	require.ErrorContains(t, err, "symmetry=yes must be")
	_, err = Open(texttest.Input(t, path), formats.Options{"rows": "3"})
	require.ErrorContains(t, err, `no option "rows"`)
}

func TestADeclaredSizeIsNotTrusted(t *testing.T) {
	source, err := Open(texttest.Input(t, texttest.File(t, "x.mtx", coordinates+"symmetric\n9 9 1000000000000\n2 1 1\n")), nil)
	require.NoError(t, err)
	assert.EqualValues(t, 2, source.Info().Entries)
	for _, content := range texttest.Stored(t, arrays+"general\n1000000 1000000\n1\n") {
		_, err = Open(texttest.Input(t, texttest.File(t, "x.mtx", content)), nil)
		require.ErrorContains(t, err, "declares 1000000000000 values and it lists 1")
	}
}

// A cut inside the last number leaves a valid file, so that one gets a note.
func TestNoCutGoesUnremarked(t *testing.T) {
	for _, content := range []string{coordinates + "general\n" + plainEntries, arrays + "general\n2 1\n1.5\n2.25\n"} {
		for length := range len(content) {
			if m, err := texttest.Read(t, Open, texttest.File(t, "x.mtx", content[:length]), nil, 7); err == nil {
				assert.Contains(t, m.Notes, "no newline at the end")
				assert.GreaterOrEqual(t, length, len(content)-5)
			}
		}
	}
}

func TestLargeArraysPutEachValueInItsPlace(t *testing.T) {
	for _, c := range []struct {
		symmetry   symmetry
		rows, cols int
	}{{general, 7, 5000}, {general, 20_000, 2}, {general, 1, 20_000}, {symmetric, 200, 200}, {skew, 200, 200}} {
		content := fmt.Appendf(nil, "%s%s\n%d %d\n", strings.ReplaceAll(arrays, "real", "integer"), c.symmetry, c.rows, c.cols)
		want := texttest.Matrix{Info: formats.Info{Rows: int64(c.rows), Cols: int64(c.cols)}}.Dense()
		for j := range c.cols {
			for i := map[symmetry]int{symmetric: j, skew: j + 1}[c.symmetry]; i < c.rows; i++ {
				want[i][j] = float64(len(content))
				content = fmt.Appendln(content, len(content))
				if c.symmetry != general {
					want[j][i] = want[i][j] * map[symmetry]float64{symmetric: 1, skew: -1}[c.symmetry]
				}
			}
		}
		path := texttest.File(t, "x.mtx", string(content))
		for _, size := range []int64{1001, 1 << 30} {
			m, err := texttest.Read(t, Open, path, nil, size)
			require.NoError(t, err)
			require.Equal(t, want, m.Dense())
		}
	}
}

func TestSystemDSSamples(t *testing.T) {
	for name, want := range map[string][3]int64{"small": {12, 7, 29}, "special": {3, 4, 11}, "empty": {30, 20, 0}} {
		m, err := texttest.Read(t, Open, testenv.Shared(t, "systemds", "samples", name+".mtx"), nil, 50)
		require.NoError(t, err)
		assert.Equal(t, want, [3]int64{m.Rows, m.Cols, int64(len(m.Cells))})
	}
}

// FuzzRead asks that no file panics, and that splits change nothing.
func FuzzRead(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.content, uint8(3))
	}
	for content := range faults {
		f.Add(content, uint8(3))
	}
	f.Fuzz(func(t *testing.T, content string, size uint8) {
		path := texttest.File(t, "x.mtx", content)
		whole, wholeErr := texttest.Read(t, Open, path, nil, 1<<30)
		split, splitErr := texttest.Read(t, Open, path, nil, 1+int64(size))
		require.Equal(t, wholeErr == nil, splitErr == nil, "%v; %v", wholeErr, splitErr)
		if whole.Sparse {
			require.Equal(t, whole.Cells, split.Cells)
		} else {
			require.ElementsMatch(t, whole.Cells, split.Cells)
		}
	})
}
