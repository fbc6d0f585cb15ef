package csv

import (
	"bytes"
	stdcsv "encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

// awkward returns text that looks like the rows, quotes and comments of a table.
func awkward(rng *rand.Rand, pieces int) string {
	text := []string{"t"}
	for range rng.IntN(pieces) {
		text = append(text, []string{"\n", "\r\n", `"`, ",", ";", "\t", "a,1,2,b,3\n", "#", "é", " x"}[rng.IntN(10)])
	}
	return strings.Join(text, "") + "z"
}

func requireCells(t *testing.T, want [][]float64, m texttest.Matrix) {
	t.Helper()
	require.Equal(t, [2]int{len(want), len(want[0])}, [2]int{int(m.Rows), int(m.Cols)})
	require.Len(t, m.Cells, len(want)*len(want[0]))
	for _, c := range m.Cells {
		if c.Bits != math.Float64bits(want[c.Row][c.Col]) {
			t.Fatalf("cell (%d, %d) is %v, and not %v", c.Row, c.Col, math.Float64frombits(c.Bits), want[c.Row][c.Col])
		}
	}
}

// The files come from Go's own writer, and are longer than the sample and the window.
func TestAnySplitSizeReadsWhatWasWritten(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, sep := range ",;\t" {
		var (
			content bytes.Buffer
			want    [][]float64
			ids     []string
		)
		w := stdcsv.NewWriter(&content)
		w.Comma = sep
		require.NoError(t, w.Write([]string{"name", "x", "y", "note", "z"}))
		for range 6000 {
			record, values := []string{awkward(rng, 6), "", "", awkward(rng, 12), ""}, []float64{math.NaN(), math.NaN(), math.NaN()}
			for j, column := range []int{1, 2, 4} {
				if rng.IntN(10) > 0 {
					values[j] = texttest.Value[float64](rng)
					record[column] = strconv.FormatFloat(values[j], 'g', -1, 64)
				}
				if sep == ';' {
					record[column] = strings.ReplaceAll(record[column], ".", ",")
				}
			}
			require.NoError(t, w.Write(record))
			want, ids = append(want, values), append(ids, record[0])
		}
		w.Flush()
		for _, stored := range []string{content.String(), texttest.Gzip(t, content.String())} {
			path := texttest.File(t, "x.csv", stored)
			for _, size := range []int64{97, 1000 + rng.Int64N(9000), 300_000, 1 << 30} {
				m, err := texttest.Read(t, Open, path, nil, size)
				require.NoError(t, err)
				requireCells(t, want, m)
			}
			source, err := Open(texttest.Input(t, path), nil)
			require.NoError(t, err)
			labels := source.(formats.Labeled).Labels(t.Context())
			assert.Equal(t, ids, collect(t, labels.Rows))
			assert.Equal(t, []string{"x", "y", "z"}, collect(t, labels.Cols))
		}
	}
}

func TestRowsLongerThanAnyBuffer(t *testing.T) {
	const width = maxJudged + 5000
	rng := rand.New(rand.NewPCG(2, 2))
	for _, sep := range []string{",", "  "} {
		names := make([]string, width)
		for j := range names {
			names[j] = fmt.Sprint("c", j)
		}
		lines, want := []string{"name" + sep + strings.Join(names, sep)}, make([][]float64, 3)
		for i := range want {
			cells := []string{strings.Repeat("label", i*60_000+1)}
			for range width {
				v := float64(rng.IntN(20000)-10000) / 8
				want[i], cells = append(want[i], v), append(cells, fmt.Sprint(v))
			}
			lines = append(lines, strings.Join(cells, sep))
		}
		path := texttest.File(t, "x.csv", strings.Join(lines, "\r\n"))
		for _, size := range []int64{100_000, 1 << 30} {
			source, err := Open(texttest.Input(t, path), nil)
			require.NoError(t, err)
			assert.Equal(t, names, collect(t, source.(formats.Labeled).Labels(t.Context()).Cols))
			m, err := texttest.Read(t, Open, path, nil, size)
			require.NoError(t, err)
			requireCells(t, want, m)
		}
	}
}

func TestLineLimit(t *testing.T) {
	_, err := texttest.Read(t, Open, texttest.File(t, "x.csv", "a,1\n"+strings.Repeat("b", 2<<20)+",2\n"), nil, 1<<30)
	require.ErrorContains(t, err, "x.csv:2: the line is longer than the limit of 1.0 MiB")
}

func BenchmarkRead(b *testing.B) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, c := range []struct {
		name, label string
		cols        int
		cell        func() string
	}{
		{"17 digits", "", 100, func() string { return fmt.Sprintf("%.17g", rng.NormFloat64()) }},
		{"3 decimals", "", 100, func() string { return fmt.Sprintf("%.3f", rng.NormFloat64()*10) }},
		{"integers", "", 100, func() string { return fmt.Sprint(rng.IntN(1 << rng.IntN(12))) }},
		{"one column", "", 1, func() string { return fmt.Sprintf("%.3f", rng.NormFloat64()) }},
		{"labels", `"some, name",city,`, 6, func() string { return fmt.Sprintf("%.3f", rng.NormFloat64()) }},
		{"missing", "", 20, func() string { return []string{"", "NA", "1.5", "0.25", "17.5"}[rng.IntN(5)] }},
		{"aligned", "", 20, func() string { return fmt.Sprintf("%10.4f", rng.NormFloat64()) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			const cells = 600_000
			var content strings.Builder
			for range cells / c.cols {
				content.WriteString(c.label + c.cell())
				for range c.cols - 1 {
					content.WriteString("," + c.cell())
				}
				content.WriteString("\n")
			}
			in := texttest.Input(b, texttest.File(b, "x.csv", content.String()))
			b.SetBytes(in.Size())
			for b.Loop() {
				source, err := Open(in, nil)
				require.NoError(b, err)
				splits, err := source.(formats.Scanner).Splits(b.Context(), 2<<20)
				require.NoError(b, err)
				for _, split := range splits {
					_, err := source.(formats.Scanner).Scan(b.Context(), split, 1<<20, func(formats.Batch) error { return nil })
					require.NoError(b, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/cells, "ns/cell")
		})
	}
}
