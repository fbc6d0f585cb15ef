package csv

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

var queries = []string{
	"", "missing=0", "header=true", "header=2&missing=0", "skip=1", "columns=2,1", "id=1&blank=keep", "sep=::",
	"decimal=comma", "totals=skip&header=false", "quote=none&rows=2", "sep=space&missing=0",
}

// checkAny holds any text to what must be true of all: splits and the fast path
// change nothing, an error names the file, and each row has one label.
func checkAny(t *testing.T, path, query string) {
	m, err := read(t, path, query)
	// A number among the missing words turns the fast path off.
	slow, errSlow := texttest.Read(t, Open, path, options(query+"&na=4242424242424242"), 1<<20)
	require.Equal(t, err, errSlow)
	if err != nil {
		require.ErrorContains(t, err, "x.csv")
		return
	}
	require.Equal(t, m.Info, slow.Info)
	require.Equal(t, m.Cells, slow.Cells)
	require.Len(t, m.Cells, int(m.Rows*m.Cols))
	source, err := Open(texttest.Input(t, path), options(query))
	require.NoError(t, err)
	if rows := source.(formats.Labeled).Labels(t.Context()).Rows; rows != nil {
		require.Len(t, collect(t, rows), int(m.Rows))
	}
	if part, err := source.(formats.Leader).OpenPart(texttest.Input(t, path)); err == nil {
		_, _, _ = part.(formats.Counter).CountedSplits(t.Context(), 5)
	}
}

func TestRandomTables(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	numbers := strings.Fields(`0 -0 7 -12 1.5 .5 5. -.25 +3 0.123456 -0.123456 12345678 -12345678 123456789 1234.5678 1e3 nan NA "2" "-1.5"`)
	others := []string{"", "", " ", " 4 ", "-", ".", "1,5", "1.2.3", "NAB", "nano", "a", "#b", "Total", `""`, "\"c\n,\"", `"`, `"d"e`, "\r", "\n"}
	for range 200 {
		var content strings.Builder
		sep, end, width := []string{",", ";", "\t", " "}[rng.IntN(4)], []string{"\n", "\r\n"}[rng.IntN(2)], 1+rng.IntN(4)
		for cell := range width * (1 + rng.IntN(6)) {
			if rng.IntN(8) == 0 {
				content.WriteString(others[rng.IntN(len(others))])
			} else {
				content.WriteString(numbers[rng.IntN(len(numbers))])
			}
			if (cell+1)%width == 0 {
				content.WriteString(end)
			} else {
				content.WriteString(sep)
			}
		}
		query := queries[rng.IntN(len(queries))*rng.IntN(2)]
		t.Run("", func(t *testing.T) {
			t.Logf("%q with %s", content.String(), query)
			checkAny(t, texttest.File(t, "x.csv", content.String()), query)
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, content := range []string{
		"name,x,y\n\"a\n\"\"b\",1.5,\nc,NA,2\n,,\n", "T\n\nx;y\r\n1,5;2\r\n#c\r\n3;4", "\"x\" \"y\"\n\"1\" 1 2\n# 3 4\n", "1\n\n2\n\n",
		",0,1\n0,1,2\n1,3,4\n", "a\t1\nb\t2\nTotal\t3\n", "sep=|\n\"a\\\"b\"|1\n#f|2\n",
	} {
		f.Add(content, uint8(0))
	}
	f.Fuzz(func(t *testing.T, content string, query uint8) {
		// Splits of one byte are slow.
		if len(content) <= 200 {
			checkAny(t, texttest.File(t, "x.csv", content), queries[int(query)%len(queries)])
		}
	})
}

func collect(t testing.TB, names *formats.Names) (list []string) {
	t.Helper()
	for name, err := range names.All {
		require.NoError(t, err)
		list = append(list, string(name))
	}
	return list
}
